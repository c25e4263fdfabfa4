#pragma once

#include <algorithm>
#include <vector>

#include "procedure/kernel/variables.h"

namespace sheaf::procedure {

/// Some nodes of one table.
struct NodeBatch {
  TableId table = 0;
  Cells cells;
  Row size = 0;
  Selection rows;
};

/// Cuts the nodes of some tables, or those of them that are in a set, into morsels.
class NodeScan {
 public:
  explicit NodeScan(const Variables& variables) : variables_(variables) {}

  /// `among` may be null, and must not change while the scan is in use. `work` is that of all nodes together, in edges.
  void plan(const TableSet& tables, ActiveSet* among, std::uint64_t work);

  [[nodiscard]] std::size_t morsels() const { return morsels_.size(); }
  /// Each morsel is a range of cells that shares no word of a bitmap with another.
  [[nodiscard]] bool is_dense() const { return dense_; }

  template <class Visit>
  void run(std::size_t index, Visit&& visit) const {
    const Morsel& morsel = morsels_[index];
    for (Row begin = morsel.begin, size = 0; begin < morsel.end; begin += size) {
      size = std::min(variables_.batch_size(), morsel.end - begin);
      const NodeBatch nodes = batch(morsel.table, begin, size);
      if (!nodes.rows.empty()) visit(nodes);
    }
  }

 private:
  /// Rows of the table, or places in the list.
  struct Morsel {
    TableId table;
    Row begin;
    Row end;
  };
  [[nodiscard]] NodeBatch batch(TableId table, Row begin, Row size) const;
  void add_morsels(TableId table, Row begin, Row end, Row step);

  const Variables& variables_;
  const ActiveSet* among_ = nullptr;
  bool dense_ = true;
  const Cell* list_ = nullptr;
  Array<Cell> by_table_;
  Array<Morsel> morsels_;
};

/// About how many nodes of the tables are in `among`, which may be null.
std::uint64_t count_nodes(const Topology& topology, const TableSet& tables, const ActiveSet* among);
/// Whether the set has every row of the tables.
bool holds_all(const Topology& topology, const TableSet& tables, const ActiveSet& set);

}  // namespace sheaf::procedure
