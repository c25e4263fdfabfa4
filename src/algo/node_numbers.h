#pragma once

#include <span>
#include <vector>

#include "graph/snapshot.h"

namespace sheaf::algo {

/// A node's number in a projection, or `no_row` for none.
using Node = Row;

/// Numbers some of a graph's nodes from 0, without gaps, in the order of their identities.
class NodeNumbers {
 public:
  /// The part of one node table that is numbered. Its nodes have the numbers from `first` up to `first + count`.
  struct Table {
    Node first = 0;
    Row count = 0;
    Row rows = 0;         ///< The table's row limit.
    Array<Node> numbers;  ///< By row. Empty if all rows or none are numbered.
    Array<Row> kept;      ///< The reverse, by number less `first`. Empty when `numbers` is.

    [[nodiscard]] bool is_whole() const { return count == rows; }
    [[nodiscard]] Node number(Row row) const {
      if (is_whole()) return first + row;
      return count == 0 ? no_row : numbers[row];
    }
    [[nodiscard]] Row row(Node node) const { return is_whole() ? node - first : kept[node - first]; }
  };

  NodeNumbers() = default;
  /// `tables` has an entry for each node table of the schema.
  explicit NodeNumbers(std::vector<Table> tables) : tables_(std::move(tables)) {}

  [[nodiscard]] Row size() const { return tables_.empty() ? 0 : tables_.back().first + tables_.back().count; }
  /// By TableId.
  [[nodiscard]] std::span<const Table> tables() const { return tables_; }

  /// `no_row` for a node that is left out.
  [[nodiscard]] Node number(ElementId id) const {
    const TableId table = table_of(id);
    return table < tables_.size() && row_of(id) < tables_[table].rows ? tables_[table].number(row_of(id)) : no_row;
  }
  [[nodiscard]] TableId table(Node node) const;
  [[nodiscard]] ElementId id(Node node) const;

  /// The identities of the nodes from `begin` up to `end`.
  void ids(Node begin, Node end, ElementId* out) const;
  void ids(std::span<const Node> nodes, ElementId* out) const;
  /// The same as flat vectors of type NODE.
  [[nodiscard]] VectorPtr vector(Node begin, Node end) const;
  [[nodiscard]] VectorPtr vector(std::span<const Node> nodes) const;

 private:
  std::vector<Table> tables_;
};

}  // namespace sheaf::algo
