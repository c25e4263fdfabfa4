#include "store/insert.h"

#include <fmt/ranges.h>

#include "graph/table_groups.h"
#include "store/assignments.h"
#include "vector/exact_value.h"

namespace sheaf {
namespace {

/// What the inserts of nodes and of edges have in common.
class Insert {
 protected:
  Insert(LayerEditor& editor, TypeId kind, std::span<const std::string> labels, const InsertRows& input)
      : editor_(editor), kind_(kind), labels_(labels), input_(input), bad_(input, result_) {
    Row size = input.rows.end_row();
    for (const PropertyValues& property : input.properties) size = std::max(size, property.values->size);
    elements_ = make_flat(kind, size);
    result_.outcomes.resize(size, RowOutcome::Unchanged);
  }

  [[nodiscard]] const GraphSchema& schema() const { return editor_.state().definitions(); }
  [[nodiscard]] bool has_labels(const ElementTable& table) const { return std::ranges::equal(table.labels, labels_); }
  [[nodiscard]] bool overwrites() const { return input_.on_conflict >= OnConflict::Replace; }
  [[nodiscard]] bool replaces() const { return input_.on_conflict == OnConflict::Replace; }

  /// Nothing, and `rows` are bad, if a closed graph lacks the table. The end points are those of edges.
  std::optional<TableId> find_or_make_table(TableId source, TableId destination, const Selection& rows) {
    const auto count = static_cast<TableId>(kind_ == TypeId::Node ? schema().nodes.size() : schema().edges.size());
    for (TableId id = 0; id < count; ++id) {
      if (kind_ == TypeId::Edge) {
        const EdgeTable& edges = schema().edges[id];
        if (edges.source != source || edges.destination != destination || edges.undirected != input_.undirected)
          continue;
      }
      if (has_labels(schema().table(kind_, id))) return id;
    }
    if (!schema().closed) {
      editor_.define({.kind = kind_,
                      .table = count,
                      .labels = {labels_.begin(), labels_.end()},
                      .source = source,
                      .destination = destination,
                      .undirected = input_.undirected});
      return count;
    }
    std::string elements = describe_elements(kind_, labels_);
    if (kind_ == TypeId::Edge) {
      const std::string from = schema().nodes[source].name();
      const std::string to = schema().nodes[destination].name();
      elements = input_.undirected ? fmt::format("undirected {} between {} and {}", elements, from, to)
                                   : fmt::format("{} from {} to {}", elements, from, to);
    }
    const Error error(status::graph_type_violation, fmt::format("the graph's type has no {}", elements));
    rows.for_each([&](std::size_t row) { bad_.add(row, error); });
    return std::nullopt;
  }

  void set_element(std::size_t input, TableId table, Row row) {
    elements_->data<ElementId>()[input] = element_id(table, row);
  }

  void apply(Assignments& assignments, Updates& updates) {
    assignments.update(std::exchange(updates, {}),
                       replaces() ? Assignments::Others::Default : Assignments::Others::Keep, result_.outcomes.data());
  }

  InsertResult finish() {
    std::ranges::sort(result_.rejected, {}, &RejectedRow::row);
    for (const RejectedRow& rejected : result_.rejected) elements_->set_null(rejected.row);
    result_.elements = std::move(elements_);
    return std::move(result_);
  }

  LayerEditor& editor_;
  TypeId kind_;
  std::span<const std::string> labels_;
  const InsertRows& input_;
  InsertResult result_;
  BadRows bad_;
  MutableVectorPtr elements_;
};

class NodeInsert : Insert {
 public:
  NodeInsert(LayerEditor& editor, std::span<const std::string> labels, const InsertRows& input)
      : Insert(editor, TypeId::Node, labels, input) {}

  InsertResult run() {
    const std::optional<TableId> table = input_.rows.empty() ? std::nullopt : find_or_make_table(0, 0, input_.rows);
    if (table) insert_into(*table);
    return finish();
  }

 private:
  void insert_into(TableId table) {
    const Selection& rows = input_.rows;
    Assignments assignments(editor_, {TypeId::Node, table}, input_.properties, rows, bad_);
    KeyCells key(schema().nodes[table].key.size());
    const auto key_cell = [&](std::size_t part, Row index) {
      const NodeTable& nodes = schema().nodes[table];
      return assignments.cell(nodes.columns[nodes.key[part]].name, rows[index]);
    };
    const Array<Row> stored = find_stored_cells(editor_.state(), table, rows.size(), std::cref(key_cell));

    Updates updates;
    for (Row index = 0; index < rows.size(); ++index) {
      const Row input = rows[index];
      if (bad_.has(input)) continue;
      for (std::size_t part = 0; part < key.size(); ++part) key[part] = key_cell(part, index);
      Row row = stored[index];
      if (row == no_row) row = editor_.state().find_layer_key(table, {key.data(), key.size()});
      if ((row == no_row || replaces()) && !assignments.is_complete(input)) continue;
      if (row == no_row) {
        row = editor_.free_row({TypeId::Node, table});
        editor_.add_node(table, row);
        assignments.fill(input, row);
        if (!key.empty()) editor_.add_key(table, row);
        result_.outcomes[input] = RowOutcome::Inserted;
      } else if (overwrites()) {
        updates.add(input, row);
      } else if (input_.on_conflict == OnConflict::Error) {
        bad_.add(input, {status::key_violation,
                         describe_key(schema().nodes[table], {key.data(), key.size()}) + " is already stored"});
      }
      set_element(input, table, row);
    }
    apply(assignments, updates);
  }
};

class EdgeInsert : Insert {
 public:
  EdgeInsert(LayerEditor& editor, std::span<const std::string> labels, const VectorPtr& sources,
             const VectorPtr& destinations, const EdgeKey& key, const InsertRows& input, EdgesByKey* by_key)
      : Insert(editor, TypeId::Edge, labels, input),
        ends_{flatten(sources, input.rows), flatten(destinations, input.rows)},
        key_(key),
        by_key_(by_key) {
    if (sources->size > elements_->size) elements_ = make_flat(TypeId::Edge, sources->size);
  }

  InsertResult run() {
    const Selection rows = with_end_points();
    if (input_.undirected) order_end_points(rows);
    target_of_.resize(rows.end_row());
    for (const TableGroup& from : group_by_table(ends_[0], rows)) {
      for (const TableGroup& to : group_by_table(ends_[1], from.rows)) {
        const std::optional<TableId> table = find_or_make_table(from.table, to.table, to.rows);
        if (!table) continue;
        to.rows.for_each([&](std::size_t row) { target_of_[row] = static_cast<std::uint32_t>(targets_.size()); });
        targets_.push_back(std::make_unique<Target>(
            *table, Assignments(editor_, {TypeId::Edge, *table}, input_.properties, to.rows, bad_)));
      }
    }
    for (TableId id = 0; !key_.empty() && id < schema().edges.size(); ++id) {
      if (has_labels(schema().edges[id]) && schema().edges[id].undirected == input_.undirected) {
        same_labels_.push_back(id);
      }
    }
    rows.for_each([&](std::size_t input) {
      if (!bad_.has(input)) insert(input, *targets_[target_of_[input]]);
    });
    apply_updates();
    if (!moved_.empty()) follow_moves(rows);
    return finish();
  }

 private:
  struct Target {
    TableId table;
    Assignments assignments;
    Updates updates = {};
  };
  struct Match {
    TableId table;
    Link link;
  };

  [[nodiscard]] ElementId end(std::size_t side, std::size_t input) const {
    return ends_[side]->data<ElementId>()[input];
  }

  Selection with_end_points() {
    return input_.rows.filter([&](std::size_t input) {
      for (const std::size_t side : {0, 1}) {
        const bool is_null = ends_[side]->is_null(input);
        if (!is_null && editor_.layer({TypeId::Node, table_of(end(side, input))}).is_live(row_of(end(side, input)))) {
          continue;
        }
        bad_.add(input, {is_null ? status::null_not_allowed : status::end_point_deleted,
                         fmt::format("the {} of one of the new {} is {}", side == 0 ? "source" : "destination",
                                     describe_elements(TypeId::Edge, labels_), is_null ? "null" : "deleted")});
        return false;
      }
      return true;
    });
  }

  /// An undirected edge is stored from its lesser end, so nothing after this can tell how it was written.
  void order_end_points(const Selection& rows) {
    const MutableVectorPtr lesser = make_flat(TypeId::Node, ends_[0]->size);
    const MutableVectorPtr greater = make_flat(TypeId::Node, ends_[0]->size);
    rows.for_each([&](std::size_t input) {
      lesser->data<ElementId>()[input] = std::min(end(0, input), end(1, input));
      greater->data<ElementId>()[input] = std::max(end(0, input), end(1, input));
    });
    ends_ = {lesser, greater};
  }

  void follow_moves(const Selection& rows) {
    rows.for_each([&, ids = elements_->data<ElementId>()](std::size_t input) {
      while (!bad_.has(input) && moved_.contains(ids[input])) ids[input] = moved_.at(ids[input]);
    });
  }

  void apply_updates() {
    for (const auto& target : targets_) apply(target->assignments, target->updates);
  }

  void insert(std::size_t input, Target& target) {
    matches_.clear();
    EdgesByKey::Edges* known = by_key_ != nullptr ? &find_by_properties(input, target) : nullptr;
    if (known == nullptr && !key_.empty()) find_by_ends(input);
    if ((matches_.empty() || replaces()) && !target.assignments.is_complete(input)) return;

    if (matches_.empty()) {
      const Row row = add_edge(input, target.table);
      target.assignments.fill(input, row);
      result_.outcomes[input] = RowOutcome::Inserted;
      matches_.push_back({.table = target.table, .link = {.from = 0, .to = 0, .edge = row}});
    } else if (overwrites()) {
      for (Match& match : matches_) {
        move(input, match, target);
        target.updates.add(input, match.link.edge);
      }
    } else if (input_.on_conflict == OnConflict::Error) {
      return refuse_conflict(input, target);
    }
    set_element(input, matches_[0].table, matches_[0].link.edge);
    if (known == nullptr) return;
    known->clear();
    for (const Match& match : matches_) known->push_back(element_id(match.table, match.link.edge));
  }

  Row add_edge(std::size_t input, TableId table) {
    const Row row = editor_.free_row({TypeId::Edge, table});
    editor_.add_edge(table, {.from = row_of(end(0, input)), .to = row_of(end(1, input)), .edge = row});
    return row;
  }

  void refuse_conflict(std::size_t input, const Target& target) const {
    std::vector<std::string> parts;
    if (key_.source) parts.emplace_back("this source");
    if (key_.destination) parts.emplace_back("this destination");
    for (const std::string& name : key_.properties) {
      parts.push_back(fmt::format("{} = {}", name, show_value(target.assignments.cell(name, input).value())));
    }
    bad_.add(input,
             {status::key_violation, fmt::format("one of the {} already has {}",
                                                 describe_elements(TypeId::Edge, labels_), fmt::join(parts, " and "))});
  }

  /// Gives an edge the end points of the input row.
  void move(std::size_t input, Match& match, Target& target) {
    const Row source = row_of(end(0, input));
    const Row destination = row_of(end(1, input));
    if (match.table == target.table && match.link.from == source && match.link.to == destination) return;
    result_.outcomes[input] = RowOutcome::Updated;
    if (match.table == target.table) return editor_.move_edge(match.table, match.link, source, destination);

    // An end point of another table puts the edge in another table, under a new identity.
    apply_updates();
    const ElementId old = element_id(match.table, match.link.edge);
    const Row row = add_edge(input, target.table);
    carry_over(old, target.table, row);
    editor_.remove_edge(match.table, match.link);
    moved_.emplace(old, element_id(target.table, row));
    match = {.table = target.table, .link = {.from = source, .to = destination, .edge = row}};
  }

  void carry_over(ElementId old, TableId table, Row row) {
    const std::vector<PropertyColumn> columns = schema().edges[table_of(old)].columns;
    const Selection one = Selection::all(1);
    std::vector<PropertyValues> properties;
    for (ColumnId column = 0; column < columns.size(); ++column) {
      const std::string& name = columns[column].name;
      VectorPtr value =
          editor_.state().read_column(TypeId::Edge, table_of(old), column, {.ids = &old, .selected = one, .size = 1});
      if (not_null(value, one).empty()) continue;
      if (columns[column].is_label) {
        set_label(editor_, {TypeId::Edge, table}, std::array{ElementId{row}}, name, value_at(*value, 0).as<bool>());
      } else if (!replaces() && !std::ranges::contains(input_.properties, name, &PropertyValues::name)) {
        properties.push_back({.name = name, .values = std::move(value)});
      }
    }
    Assignments(editor_, {TypeId::Edge, table}, properties, one, {}).fill(0, row);
    for (const PropertyColumn& column : schema().edges[table].columns) {
      const auto names = [&](const PropertyValues& property) { return property.name == column.name; };
      if (column.not_null && column.default_value.is_null() && std::ranges::none_of(properties, names) &&
          std::ranges::none_of(input_.properties, names)) {
        throw not_null_error(column, describe_elements(TypeId::Edge, labels_));
      }
    }
  }

  /// Appends to `matches_` the edges that have the row's end points where the key names them.
  void find_by_ends(std::size_t input) {
    const ElementId source = end(0, input);
    const ElementId destination = end(1, input);
    for (const TableId id : same_labels_) {
      const EdgeTable& table = schema().edges[id];
      if (key_.source && table.source != table_of(source)) continue;
      if (key_.destination && table.destination != table_of(destination)) continue;
      links_.clear();
      const VersionState& state = editor_.state();
      if (key_.source) {
        state.find_links(id, Direction::Forward, row_of(source), key_.destination ? row_of(destination) : no_row,
                         links_);
      } else if (key_.destination) {
        state.find_links(id, Direction::Backward, row_of(destination), no_row, links_);
        for (Link& link : links_) std::swap(link.from, link.to);
      } else {
        for (Row node = 0; node < state.table(TypeId::Node, table.source).rows; ++node) {
          state.find_links(id, Direction::Forward, node, no_row, links_);
        }
      }
      for (const Link& link : links_) matches_.push_back({.table = id, .link = link});
    }
  }

  template <class CellOf>
  EdgesByKey::Edges& edges_with(const EdgesByKey::Ends& ends, CellOf cell_of) {
    encoded_.clear();
    ByteWriter out(encoded_);
    out.number(ends.first);
    out.number(ends.second);
    for (std::size_t part = 0; part < key_.properties.size(); ++part) out.cell(cell_of(part).canonical());
    return by_key_->edges[EdgesByKey::Bytes(encoded_)];
  }

  void learn_edges(std::size_t input, const EdgesByKey::Ends& ends) {
    find_by_ends(input);
    for (auto match = matches_.begin(); match != matches_.end();) {
      const TableId table = match->table;
      Array<ElementId> ids;
      for (; match != matches_.end() && match->table == table; ++match)
        ids.push_back(element_id(table, match->link.edge));
      std::vector<std::optional<Cells>> columns;
      for (const std::string& name : key_.properties) {
        std::optional<Cells>& cells = columns.emplace_back();
        if (const auto column = schema().edges[table].find_column(name)) {
          cells = editor_.state().read_cells(TypeId::Edge, table, *column, ids);
        }
      }
      for (std::size_t at = 0; at < ids.size(); ++at) {
        edges_with(ends, [&](std::size_t part) {
          return columns[part] ? (*columns[part])[at] : Cell{};
        }).push_back(ids[at]);
      }
    }
    matches_.clear();
  }

  /// Fills `matches_`, and returns where they are remembered.
  EdgesByKey::Edges& find_by_properties(std::size_t input, Target& target) {
    const EdgesByKey::Ends ends{key_.source ? end(0, input) : 0, key_.destination ? end(1, input) : 0};
    if (by_key_->known_ends.insert(ends).second) learn_edges(input, ends);
    EdgesByKey::Edges& edges = edges_with(
        ends, [&](std::size_t part) { return target.assignments.cell_as_read(key_.properties[part], input); });
    const Selection one = Selection::all(1);
    for (const ElementId& edge : edges) {
      Link link{.from = row_of(ends.first), .to = row_of(ends.second), .edge = row_of(edge)};
      if (overwrites() && !(key_.source && key_.destination)) {
        editor_.state().read_end_points(table_of(edge), {.ids = &edge, .selected = one, .size = 1}, &link.from,
                                        &link.to);
      }
      matches_.push_back({.table = table_of(edge), .link = link});
    }
    return edges;
  }

  std::array<VectorPtr, 2> ends_;
  const EdgeKey& key_;
  EdgesByKey* by_key_;
  boost::container::small_vector<std::unique_ptr<Target>, 2> targets_;
  Array<std::uint32_t> target_of_;
  boost::container::small_vector<TableId, 4> same_labels_;
  Array<Link> links_;
  Array<Match> matches_;
  std::string encoded_;
  boost::unordered_flat_map<ElementId, ElementId> moved_;  // To another table.
};

}  // namespace

InsertResult insert_nodes(LayerEditor& editor, std::span<const std::string> labels, const InsertRows& input) {
  return NodeInsert(editor, labels, input).run();
}

InsertResult insert_edges(LayerEditor& editor, std::span<const std::string> labels, const VectorPtr& sources,
                          const VectorPtr& destinations, const EdgeKey& key, const InsertRows& input,
                          std::unique_ptr<EdgesByKey>& by_key) {
  if (by_key &&
      (by_key->key != key || by_key->undirected != input.undirected || !std::ranges::equal(by_key->labels, labels)))
    by_key = nullptr;
  if (!by_key && !key.properties.empty()) {
    by_key = std::make_unique<EdgesByKey>(std::vector(labels.begin(), labels.end()), key, input.undirected);
  }
  return EdgeInsert(editor, labels, sources, destinations, key, input, by_key.get()).run();
}

}  // namespace sheaf
