#include "store/copy_graph.h"

#include <algorithm>
#include <map>

#include "graph/row_block.h"
#include "store/catalog.h"
#include "store/copy_tables.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

using Labels = std::vector<std::string>;

bool declare_the_same(const ElementTable& one, const ElementTable& other) {
  const auto same = [](const PropertyColumn& a, const PropertyColumn& b) {
    return a.name == b.name && a.type == b.type;
  };
  return one.labels == other.labels && std::ranges::is_permutation(one.columns, other.columns, same);
}

/// Whether they differ only in order, keys, defaults and NOT NULL.
bool are_equivalent(const GraphSchema& one, const GraphSchema& other) {
  const auto has_node = [&](const NodeTable& table) {
    return std::ranges::any_of(other.nodes, [&](const NodeTable& twin) { return declare_the_same(table, twin); });
  };
  const auto ends = [](const GraphSchema& schema, const EdgeTable& table) {
    std::array labels{schema.nodes[table.source].labels, schema.nodes[table.destination].labels};
    if (table.undirected && labels[1] < labels[0]) std::swap(labels[0], labels[1]);
    return labels;
  };
  const auto has_edge = [&](const EdgeTable& table) {
    return std::ranges::any_of(other.edges, [&](const EdgeTable& twin) {
      return table.undirected == twin.undirected && declare_the_same(table, twin) &&
             ends(one, table) == ends(other, twin);
    });
  };
  return one.nodes.size() == other.nodes.size() && one.edges.size() == other.edges.size() &&
         std::ranges::all_of(one.nodes, has_node) && std::ranges::all_of(one.edges, has_edge);
}

GraphVersionPtr share_segments(const GraphVersion& source, bool closed, const std::string& directory,
                               const WorkContext& work) {
  GraphData data = fold(source, directory, work)->data();
  data.stamp = random_file_id();
  data.schema.closed = closed;
  data.schema.indexes.clear();
  for (const TypeId kind : {TypeId::Node, TypeId::Edge}) {
    for (const TableId id : data.schema.all_tables(kind)) {
      ElementTable& table = data.schema.table(kind, id);
      table.indexes.clear();
      data.table(kind, id).indexes.clear();
      if (closed) continue;
      for (PropertyColumn& column : table.columns) {
        column.not_null = false;
        column.default_value = {};
      }
    }
  }
  return GraphVersion::of(std::make_shared<StoredGraph>(std::move(data)));
}

/// Inserts every element of one graph into another, whose type decides whether it may.
class ElementCopy {
 public:
  ElementCopy(const GraphSnapshot& source, GraphWriter& target) : source_(source), target_(target) {}

  void run(const WorkContext& work) {
    constexpr std::size_t block_rows = std::size_t{1} << 16U;
    const GraphSchema& schema = source_.schema();
    for (const NodeTable& table : schema.nodes) copies_.emplace_back(table.rows);
    for (const TypeId kind : {TypeId::Node, TypeId::Edge}) {
      for (const TableId id : schema.all_tables(kind)) {
        const std::size_t rows = source_.row_limit(kind, id);
        for (std::size_t first = 0; first < rows; first += block_rows) {
          work.cancellation.check();
          const RowBlock block(source_, kind, id, static_cast<Row>(first),
                               static_cast<Row>(std::min(block_rows, rows - first)));
          if (!block.live().empty()) copy(kind, id, block.rows());
        }
      }
    }
  }

 private:
  void copy(TypeId kind, TableId id, const ElementRows& rows) {
    const ElementTable& table = source_.schema().table(kind, id);
    std::vector<VectorPtr> columns;
    for (ColumnId column = 0; column < table.columns.size(); ++column) {
      columns.push_back(source_.read_column(kind, id, column, rows));
    }
    for (const auto& [labels, own] : by_labels(table, columns, rows.selected)) {
      std::vector<PropertyValues> properties;
      for (ColumnId column = 0; column < table.columns.size(); ++column) {
        const PropertyColumn& definition = table.columns[column];
        if (definition.is_label) continue;
        if (is_declared(kind, labels, definition.name) || !not_null(columns[column], own).empty()) {
          properties.push_back({.name = definition.name, .values = columns[column]});
        }
      }
      const InsertRows input{.rows = own, .properties = properties};
      if (kind == TypeId::Node) {
        copy_nodes(id, labels, rows, input);
      } else {
        copy_edges(id, labels, rows, input);
      }
    }
  }

  /// Labels that were set or removed move an element to the type that they name.
  static std::map<Labels, Selection> by_labels(const ElementTable& table, std::span<const VectorPtr> columns,
                                               const Selection& rows) {
    std::map<Labels, Selection> groups{{table.labels, rows}};
    for (ColumnId column = 0; column < table.columns.size(); ++column) {
      if (!table.columns[column].is_label) continue;
      const std::string& label = table.columns[column].name;
      const bool usual = table.has_label(label);
      const VectorPtr flags = flatten(columns[column], rows);
      for (const auto& [before, own] : std::exchange(groups, {})) {
        Labels labels = before;
        const Selection changed = own.filter(
            [&](std::size_t row) { return !flags->is_null(row) && (flags->data<std::uint8_t>()[row] != 0) != usual; });
        if (changed.size() < own.size()) groups.emplace(labels, own.without(changed));
        if (changed.empty()) continue;
        if (std::erase(labels, label) == 0) labels.insert(std::ranges::lower_bound(labels, label), label);
        groups.emplace(labels, changed);
      }
    }
    return groups;
  }

  /// A null is copied only where there is a place for it, and there it keeps the default away.
  [[nodiscard]] bool is_declared(TypeId kind, const Labels& labels, const std::string& property) const {
    const GraphSchema& schema = target_.definitions();
    return std::ranges::all_of(schema.all_tables(kind), [&](TableId id) {
      return schema.table(kind, id).labels != labels || schema.table(kind, id).find_column(property);
    });
  }

  void copy_nodes(TableId table, const Labels& labels, const ElementRows& rows, const InsertRows& input) {
    const VectorPtr made = target_.insert_nodes(labels, input).elements;
    input.rows.for_each([&](std::size_t at) { copies_[table][row_of(rows.ids[at])] = made->data<ElementId>()[at]; });
  }

  void copy_edges(TableId id, const Labels& labels, const ElementRows& rows, InsertRows input) {
    const EdgeTable& table = source_.schema().edges[id];
    Array<Row> from(rows.size);
    Array<Row> to(rows.size);
    source_.read_end_points(id, {.ids = rows.ids, .selected = input.rows, .size = rows.size}, from.data(), to.data());
    const auto copies_of = [&](TableId nodes, const Array<Row>& ends) -> VectorPtr {
      const MutableVectorPtr copies = make_flat(TypeId::Node, rows.size);
      input.rows.for_each([&](std::size_t at) { copies->data<ElementId>()[at] = copies_[nodes][ends[at]]; });
      return copies;
    };
    input.undirected = table.undirected;
    target_.insert_edges(labels, copies_of(table.source, from), copies_of(table.destination, to), {}, input);
  }

  const GraphSnapshot& source_;
  GraphWriter& target_;
  std::vector<Array<ElementId>> copies_;  // Of each node, by table and row.
};

}  // namespace

GraphVersionPtr copy_of(const GraphVersion& source, const GraphType* type, const std::string& directory,
                        const WorkContext& work) {
  if (type == nullptr) return share_segments(source, false, directory, work);
  const GraphVersionPtr empty = GraphVersion::of(empty_graph(type));
  if (source.schema().closed) {
    if (type_of(source.schema()) == type_of(empty->schema())) return share_segments(source, true, directory, work);
    if (!are_equivalent(source.schema(), empty->schema())) {
      throw Error(status::graph_type_violation, "the graph to copy has another type", std::nullopt,
                  "copy it with LIKE, then ALTER the copy");
    }
  }
  return copy_of_elements(source, type, directory, work);
}

GraphVersionPtr copy_of_elements(const GraphSnapshot& source, const GraphType* type, const std::string& directory,
                                 const WorkContext& work) {
  const auto writer = VersionWriter::create(GraphVersion::of(empty_graph(type)), work);
  if (type == nullptr && has_distinct_tables(source.schema())) {
    copy_tables(source, *writer, directory, work);
  } else {
    ElementCopy(source, *writer).run(work);
  }
  return writer->version();
}

}  // namespace sheaf
