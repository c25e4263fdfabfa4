#include "exec/neighbor_set.h"

#include <algorithm>

namespace sheaf {

void NeighborSet::clear_marks() {
  Mark* marks = marks_.data();
  for (const auto list : lists_) {
    for (const Row neighbor : list) marks[neighbor] = 0;
  }
}

void NeighborSet::load(const PinnedTraversal& traversal, ElementId node) {
  if (std::exchange(marked_, false)) clear_marks();
  too_many_ = false;
  node_ = node;
  node_probes_ = 0;
  size_ = 0;
  lists_.clear();
  owners_.clear();
  const auto add = [&](std::span<const Row> list) {
    lists_.push_back(list);
    size_ += list.size();
  };
  for (const PinnedHop& pinned : traversal.hops) {
    if (pinned.hop.from != table_of(node) || pinned.hop.to != table_) continue;
    if (pinned.adjacency.owner) owners_.push_back(pinned.adjacency.owner);
    const auto list = pinned.adjacency.neighbors_of(row_of(node));
    if (pinned.hop.skip_loops) {
      const auto loops = std::ranges::equal_range(list, row_of(node));
      add({list.begin(), loops.begin()});
      add({loops.end(), list.end()});
    } else {
      add(list);
    }
  }
}

NeighborSet::Mark* NeighborSet::consider_marking(std::size_t probes) {
  // What one search costs, in neighbours marked and unmarked, and in table rows zeroed.
  constexpr std::size_t marks_per_search = 8;
  constexpr std::size_t zeros_per_search = 256;
  node_probes_ += probes;
  all_probes_ += probes;
  if (too_many_ || node_probes_ * marks_per_search < size_ || all_probes_ * zeros_per_search < table_rows_)
    return nullptr;
  if (marks_.empty()) marks_.resize(table_rows_, 0);
  Mark* marks = marks_.data();
  bool wrapped = false;
  for (const auto list : lists_) {
    for (const Row neighbor : list) wrapped |= ++marks[neighbor] == 0;
  }
  if (wrapped) clear_marks();
  too_many_ = wrapped;
  marked_ = !wrapped;
  return marked_ ? marks : nullptr;
}

}  // namespace sheaf
