#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "vector/vector.h"

namespace sheaf {

using ColumnId = std::uint32_t;
/// Tables of one kind, node or edge, sorted and without repeats.
using TableSet = std::vector<TableId>;

/// As of the last bulk load or checkpoint, so good for estimates only.
struct ColumnStatistics {
  std::uint64_t nulls = 0;
  std::uint64_t distinct = 0;  ///< An estimate.
  Value min;                   ///< Null if unknown. Numbers and temporal values only.
  Value max;
};

struct PropertyColumn {
  std::string name;
  Type type;
  ColumnStatistics statistics;
  bool not_null = false;
  Value default_value;  ///< For an insert that does not name the property. Null, or of the column's type.
  /// Not a property, but a hidden BOOL column that says whether an element has the label `name`. Where it is null, the
  /// table's labels say so.
  bool is_label = false;
};

/// What CREATE INDEX declares. Every table that has the properties, and whose elements may have the label, gets an
/// IndexDescription of the same name.
struct IndexDefinition {
  std::string name;
  TypeId kind = TypeId::Node;
  std::string label;
  std::vector<std::string> properties;
  bool unique = false;  ///< Among the elements of all tables that have the label and all of the properties.
  bool operator==(const IndexDefinition&) const = default;
};

/// One table's part of a secondary index, ordered by its columns. A label column may come last; it orders nothing.
struct IndexDescription {
  std::string name;
  std::vector<ColumnId> columns;
  bool unique = false;  ///< Among the rows that have no null in `columns`.
  bool operator==(const IndexDescription&) const = default;
};

struct ElementTable {
  std::vector<std::string> labels;  ///< Sorted.
  std::vector<PropertyColumn> columns;
  Row rows = 0;   ///< Every element's row is below this.
  Row holes = 0;  ///< Rows whose element was deleted.
  std::vector<IndexDescription> indexes;

  [[nodiscard]] Row live_rows() const { return rows - holes; }
  /// A property, never a label column.
  [[nodiscard]] std::optional<ColumnId> find_column(std::string_view name) const;
  [[nodiscard]] std::optional<ColumnId> find_label_column(std::string_view label) const;
  [[nodiscard]] bool has_label_columns() const;
  /// Whether elements have the label unless a label column says otherwise.
  [[nodiscard]] bool has_label(std::string_view label) const;
  /// The labels joined by `&`.
  [[nodiscard]] std::string name() const;
};

/// The nodes that have one set of labels.
struct NodeTable : ElementTable {
  std::vector<ColumnId> key;  ///< Unique and never null. Empty if the table has none.
};

/// Forward follows an edge from its source to its destination.
enum class Direction : std::uint8_t { Forward, Backward };

/// The degrees of one end's nodes in one edge table.
struct DegreeStatistics {
  Row connected = 0;  ///< Nodes with at least one edge. An estimate.
  Row max = 0;        ///< No node has more.
  double sum_of_squares = 0;
  bool covers_nodes = false;  ///< Every node is known to have an edge. Worked out by the snapshot, and not stored.
};

/// The edges that have one set of labels and join one pair of node tables.
struct EdgeTable : ElementTable {
  /// Each edge is still stored once, with one end as its source, and every pattern that takes it does so both ways.
  bool undirected = false;
  TableId source = 0;
  TableId destination = 0;
  Row self_loops = 0;  ///< There are no more than this.
  DegreeStatistics out_degrees;
  DegreeStatistics in_degrees;

  [[nodiscard]] TableId from(Direction way) const { return way == Direction::Forward ? source : destination; }
  [[nodiscard]] TableId to(Direction way) const { return way == Direction::Forward ? destination : source; }
  [[nodiscard]] const DegreeStatistics& degrees(Direction way) const {
    return way == Direction::Forward ? out_degrees : in_degrees;
  }
};

class GraphSnapshot;
class Pushdown;

/// The tables of one graph at one moment. A TableId is an index into `nodes` or into `edges`.
struct GraphSchema {
  /// A closed graph has a table for each type of its graph type from the start, and never any other table or column.
  bool closed = false;
  std::vector<NodeTable> nodes;
  std::vector<EdgeTable> edges;
  std::vector<IndexDefinition> indexes;
  /// The snapshot that has this schema, if it made it without reading data. Then `holes` count nothing, the `rows` of
  /// edges are estimates that are 0 only if there are none, and keys are checked only as they are used.
  const GraphSnapshot* lazy_provider = nullptr;
  /// `pushdown()` of the snapshot that has this schema.
  const Pushdown* pushdown = nullptr;

  /// `kind` is TypeId::Node or TypeId::Edge.
  [[nodiscard]] const ElementTable& table(TypeId kind, TableId id) const {
    if (kind == TypeId::Node) return nodes[id];
    return edges[id];
  }
  [[nodiscard]] ElementTable& table(TypeId kind, TableId id) {
    if (kind == TypeId::Node) return nodes[id];
    return edges[id];
  }
  [[nodiscard]] TableSet all_tables(TypeId kind) const;
};

TableSet intersect(const TableSet& left, const TableSet& right);
bool contains(const TableSet& tables, TableId table);

}  // namespace sheaf
