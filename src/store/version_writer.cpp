#include <fmt/format.h>

#include <numeric>

#include "graph/table_groups.h"
#include "store/assignments.h"
#include "store/insert.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

class LayerWriter final : public VersionWriter {
 public:
  LayerWriter(GraphVersionPtr start, const WorkContext& work) : editor_(std::move(start), false), work_(work) {}

  [[nodiscard]] const GraphSchema& definitions() const override { return editor_.state().definitions(); }
  [[nodiscard]] std::shared_ptr<const GraphSnapshot> snapshot() override { return editor_.version(); }
  [[nodiscard]] GraphVersionPtr version() override { return editor_.version(); }
  [[nodiscard]] std::string take_records() override { return editor_.take_records(); }
  [[nodiscard]] bool wrote_segments() const override { return wrote_segments_; }

  void continue_from(std::shared_ptr<const StoredGraph> stored) override {
    editor_ = LayerEditor(GraphVersion::of(std::move(stored)), false);
    edges_by_key_ = nullptr;
    wrote_segments_ = true;
  }

  InsertResult insert_nodes(std::span<const std::string> labels, const InsertRows& input) override {
    InsertResult result = sheaf::insert_nodes(editor_, labels, input);
    editor_.update_indexes();
    return result;
  }

  InsertResult insert_edges(std::span<const std::string> labels, const VectorPtr& sources,
                            const VectorPtr& destinations, const EdgeKey& key, const InsertRows& input) override {
    InsertResult result = sheaf::insert_edges(editor_, labels, sources, destinations, key, input, edges_by_key_);
    editor_.update_indexes();
    return result;
  }

  std::uint64_t set_properties(const VectorPtr& elements, const Selection& rows,
                               std::span<const PropertyValues> properties, bool clear_others) override {
    std::uint64_t changed = 0;
    for_each_table(elements, rows, [&](TableRef table, const ElementRows& own) {
      changed += Assignments(editor_, table, properties, own.selected, {})
                     .update(live_updates(table, own),
                             clear_others ? Assignments::Others::Clear : Assignments::Others::Keep, nullptr);
    });
    return changed;
  }

  std::uint64_t set_label(const VectorPtr& elements, const Selection& rows, const std::string& label,
                          bool present) override {
    std::uint64_t changed = 0;
    for_each_table(elements, rows, [&](TableRef table, const ElementRows& own) {
      changed += sheaf::set_label(editor_, table, live_updates(table, own).elements, label, present);
    });
    return changed;
  }

  Deleted remove(const VectorPtr& elements, const Selection& rows, bool detach) override {
    Deleted deleted;
    for_each_table(elements, rows, [&](TableRef table, const ElementRows& own) {
      if (table.kind == TypeId::Node) return remove_nodes(table.id, own, detach, deleted);
      remove_edges(table.id, own, deleted);
    });
    return deleted;
  }

  void change_table(const TableChange& change) override {
    edges_by_key_ = nullptr;
    check_change(change);
    editor_.version();
    editor_.define(change);
    editor_.version();
  }

 private:
  template <class Body>
  void for_each_table(const VectorPtr& elements, const Selection& rows, Body body) {
    edges_by_key_ = nullptr;
    if (rows.empty() || elements->type.id() == TypeId::Null) return;
    check(elements->type.is_element(), "only nodes and edges can be changed");
    const VectorPtr flat = flatten(elements, rows);
    for (const TableGroup& group : group_by_table(flat, rows)) {
      body(TableRef{flat->type.id(), group.table}, ElementRows{.ids = flat->data<ElementId>(),
                                                               .selected = group.rows,
                                                               .size = flat->size,
                                                               .consecutive = group.consecutive});
    }
    editor_.update_indexes();
  }

  [[nodiscard]] Updates live_updates(TableRef table, const ElementRows& rows) const {
    if (editor_.layer(table).holes().others(rows).size() < rows.selected.size()) {
      throw Error(status::deleted_element,
                  fmt::format("one of the {} is deleted, so it cannot be changed",
                              describe_elements(table.kind, editor_.definition(table).labels)));
    }
    Updates updates;
    rows.selected.for_each([&](std::size_t at) { updates.add(at, rows.ids[at]); });
    return updates;
  }

  void remove_edges(TableId table, const ElementRows& edges, Deleted& deleted) {
    const Selection live = editor_.layer({TypeId::Edge, table}).holes().others(edges);
    Array<Row> sources(edges.size);
    Array<Row> destinations(edges.size);
    editor_.state().read_end_points(table, {.ids = edges.ids, .selected = live, .size = edges.size}, sources.data(),
                                    destinations.data());
    live.for_each([&](std::size_t at) {
      if (!editor_.layer({TypeId::Edge, table}).is_live(row_of(edges.ids[at]))) return;
      editor_.remove_edge(table, {.from = sources[at], .to = destinations[at], .edge = row_of(edges.ids[at])});
      ++deleted.edges;
    });
  }

  void remove_nodes(TableId table, const ElementRows& nodes, bool detach, Deleted& deleted) {
    const std::vector<EdgeTable>& edges = definitions().edges;
    for (TableId id = 0; id < edges.size(); ++id) {
      for (const Direction way : {Direction::Forward, Direction::Backward}) {
        if (edges[id].from(way) == table) detach_nodes(id, way, nodes, detach, deleted);
      }
    }
    nodes.selected.for_each([&](std::size_t at) {
      if (!editor_.layer({TypeId::Node, table}).is_live(row_of(nodes.ids[at]))) return;
      editor_.remove_node(table, row_of(nodes.ids[at]));
      ++deleted.nodes;
    });
  }

  void detach_nodes(TableId edge_table, Direction way, const ElementRows& nodes, bool allowed, Deleted& deleted) {
    constexpr std::uint64_t between_checks = 4096;
    Array<Link> links;
    nodes.selected.for_each([&](std::size_t at) {
      links.clear();
      editor_.state().find_links(edge_table, way, row_of(nodes.ids[at]), no_row, links);
      if (!allowed && !links.empty()) {
        const EdgeTable& edges = definitions().edges[edge_table];
        throw Error(status::edges_still_exist,
                    fmt::format("one of the {} to delete still has {}",
                                describe_elements(TypeId::Node, definitions().nodes[edges.from(way)].labels),
                                describe_elements(TypeId::Edge, edges.labels)),
                    std::nullopt, "write DETACH DELETE to delete its edges too");
      }
      for (Link link : links) {
        if (way == Direction::Backward) std::swap(link.from, link.to);
        editor_.remove_edge(edge_table, link);
        if (++deleted.edges % between_checks == 0) work_.cancellation.check();
      }
    });
  }

  void check_change(const TableChange& change) const {
    const std::size_t tables = definitions().all_tables(change.kind).size();
    check(change.table <= tables, "a table is added out of turn");
    const TableRef table{change.kind, change.table};
    const std::string elements = describe_elements(change.kind, change.labels);
    for (const ColumnId column : change.key) {
      const PropertyColumn& own = change.columns[column].definition;
      if (can_be_key(own.type)) continue;
      throw Error(status::semantic_error, fmt::format("the key '{}' of {} must have a scalar type, not {}", own.name,
                                                      elements, own.type.to_string()));
    }
    if (change.table == tables) return;
    for (const auto& [definition, from] : change.columns) {
      const PropertyColumn* old = from ? &editor_.definition(table).columns[*from] : nullptr;
      check(old == nullptr || common_type(definition.type, old->type) == definition.type, "a column's type shrinks");
      if (!definition.not_null || (old != nullptr && old->not_null)) continue;
      if (from ? has_null(table, *from) : editor_.layer(table).live_rows() > 0) {
        throw Error(status::graph_type_violation,
                    fmt::format("the property '{}' cannot be NOT NULL, as some {} lack it", definition.name, elements));
      }
    }
  }

  [[nodiscard]] bool has_null(TableRef table, ColumnId column) const {
    const TableLayer& layer = editor_.layer(table);
    std::atomic<bool> found = false;
    for_each_range(work_, layer.rows, [&](std::size_t begin, std::size_t end) {
      Array<ElementId> ids(end - begin);
      std::iota(ids.begin(), ids.end(), begin);
      const Selection all = Selection::all(static_cast<Row>(ids.size()));
      const ElementRows range{.ids = ids.data(), .selected = all, .size = all.size(), .consecutive = true};
      const Selection live = layer.holes().others(range);
      if (not_null(editor_.state().read_column(table.kind, table.id, column, range), live).size() < live.size()) {
        found = true;
      }
    });
    return found;
  }

  LayerEditor editor_;
  const WorkContext& work_;
  std::unique_ptr<EdgesByKey> edges_by_key_;
  bool wrote_segments_ = false;
};

}  // namespace

std::unique_ptr<VersionWriter> VersionWriter::create(GraphVersionPtr start, const WorkContext& work) {
  return std::make_unique<LayerWriter>(std::move(start), work);
}

}  // namespace sheaf
