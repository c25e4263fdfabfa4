#pragma once

#include <span>

#include "exec/traversal.h"

namespace sheaf {

/// The neighbours, in one node table, of one node after another, as a multiset to list or to probe.
///
/// Probes search the sorted lists. Once a node has been probed often enough to pay for it, its neighbours are counted
/// into an array over the whole table, and a probe is one load.
class NeighborSet {
 public:
  /// A byte keeps the array in the processor's cache. A node with more parallel edges than that is only searched.
  using Mark = std::uint8_t;
  using Lists = boost::container::small_vector<std::span<const Row>, 4>;

  NeighborSet(TableId table, Row table_rows) : table_(table), table_rows_(table_rows) {}

  /// Turns to the node at `row`. Free if that is the current one.
  void seek(const PinnedTraversal& traversal, std::size_t row) {
    const ElementId node = traversal.nodes->is_null(row) ? no_node : traversal.ids()[row];
    repeated_ = node == node_;
    if (!repeated_) load(traversal, node);
  }

  /// Each is sorted.
  [[nodiscard]] const Lists& lists() const { return lists_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Whether the last `seek` stayed on the same node.
  [[nodiscard]] bool repeated() const { return repeated_; }

  /// Announces some probes. Returns the count of each row of the table, or null if they are to use `count`.
  /// The caller restores any that it changes.
  Mark* counts_for(std::size_t probes) { return marked_ ? marks_.data() : consider_marking(probes); }

  [[nodiscard]] SHEAF_INLINE Row count(Row neighbor) const {
    Row total = 0;
    for (const auto list : lists_) total += count_neighbor(list.data(), static_cast<Row>(list.size()), neighbor);
    return total;
  }

 private:
  static constexpr ElementId no_node = ~ElementId{0};
  void clear_marks();
  void load(const PinnedTraversal& traversal, ElementId node);
  Mark* consider_marking(std::size_t probes);

  TableId table_;
  Row table_rows_;
  ElementId node_ = no_node;
  Lists lists_;
  // The lists outlast the batch that pinned them.
  boost::container::small_vector<std::shared_ptr<const void>, 2> owners_;
  std::size_t size_ = 0;
  bool repeated_ = false;
  bool marked_ = false;
  bool too_many_ = false;
  std::size_t node_probes_ = 0;
  std::size_t all_probes_ = 0;
  Array<Mark> marks_;  // All zero unless `marked_`.
};

}  // namespace sheaf
