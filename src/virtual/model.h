#pragma once

#include <optional>
#include <string>
#include <vector>

#include "expr/expr.h"
#include "lake/table.h"

/// Graphs over tables that stay where they are. `CREATE VIRTUAL GRAPH { }` and R2RML both lower to this model.
///
/// An expression here is about one row of one table: its slots are that table's ColumnIds. It is deterministic and has
/// no parameters. Two that are the same by `same_expr`, over the same version of a table, share their indexes.
namespace sheaf::virt {

/// The expression for one column as it is. Only such columns have statistics, and only they let a scan skip blocks.
ExprPtr column_of(const lake::Table& table, ColumnId column);

/// The live rows of a table for which `filter`, if there is one, is true. The others are holes.
struct Relation {
  lake::TablePtr table;
  ExprPtr filter;
};

struct Property {
  std::string name;
  ExprPtr value;
  bool is_label = false;  ///< As in PropertyColumn.
};

/// A node is a row, and has that row's number.
struct NodeModel {
  std::vector<std::string> labels;  ///< Sorted.
  Relation rows;
  std::vector<Property> properties;
  /// Places in `properties`; may be empty. A key that is null or repeats fails the statement that relies on the key.
  std::vector<ColumnId> key;
  /// If not empty, keys may repeat: of the rows that share one, only the first in this order is a node.
  std::vector<ExprPtr> keep_min;
};

/// How the row of an edge finds the nodes at one of its ends. A row for which an end finds none makes no edge.
struct EndModel {
  enum class Match : std::uint8_t {
    SameRow,  ///< The node table is over the same table as the edges, and the node is the edge's own row.
    Key,      ///< `child` equals the node's key.
    Every,    ///< An edge for each node whose `parent` equals `child`. If both are empty, that is every node.
    Least,    ///< Of those nodes, only the first in `order`.
  };
  Match match = Match::SameRow;
  TableId nodes = 0;
  /// Over the edges' table. Each is of the same family as its counterpart, or is converted to that one's type. A null
  /// equals nothing.
  std::vector<ExprPtr> child;
  std::vector<ExprPtr> parent;  ///< Over the nodes' table. For Every and Least.
  std::vector<ExprPtr> order;   ///< Over the nodes' table; ascending, nulls last, ties to the earlier row. For Least.
  /// For Key: other node tables in which the same key is an error, because it would be ambiguous.
  std::vector<TableId> rivals;
};

/// Equal rows make equal edges, which stay apart.
struct EdgeModel {
  std::vector<std::string> labels;  ///< Sorted.
  Relation rows;
  std::vector<Property> properties;
  EndModel source;
  EndModel destination;
  bool undirected = false;
};

/// The graph's tables have the same numbers, and their columns the same places, as here. Labels may repeat.
struct GraphModel {
  std::vector<NodeModel> nodes;
  std::vector<EdgeModel> edges;
};

}  // namespace sheaf::virt
