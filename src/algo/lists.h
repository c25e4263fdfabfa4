#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "algo/node_numbers.h"
#include "base/scheduler.h"

namespace sheaf::algo {

/// A list of neighbours for each node, as compressed sparse rows. Copies share the arrays.
struct Lists {
  Row nodes = 0;
  const Row* offsets = nullptr;     ///< `nodes + 1` of them, from 0.
  const Node* neighbors = nullptr;  ///< May be read, to no meaning, up to 64 bytes past its end.
  std::vector<std::shared_ptr<const void>> owners;

  [[nodiscard]] Row size() const { return offsets[nodes]; }
  [[nodiscard]] Row begin(Node node) const { return offsets[node]; }
  [[nodiscard]] Row end(Node node) const { return offsets[node + 1]; }
  [[nodiscard]] Row degree(Node node) const { return offsets[node + 1] - offsets[node]; }
  [[nodiscard]] std::span<const Node> of(Node node) const { return {neighbors + offsets[node], degree(node)}; }
};

struct WeightedLists : Lists {
  const double* weights = nullptr;  ///< By position. Null if each is 1.
};

/// Lists that own these arrays of rows.
Lists make_lists(Row nodes, const Buffer& offsets, const Buffer& neighbors);

/// For each node, those that are in its sorted list in `first` or in `second`, once each and without the node itself.
/// `second` may be null.
Lists unite(const WorkContext& work, const Lists& first, const Lists* second);

/// The length of the longest list.
Row largest_degree(const Lists& lists);

/// Numbers the groups that `labels` name from 0, in the order of their first members, and returns how many there are.
/// Each label is below the number of labels.
Row renumber(std::span<Row> labels);

/// For each of `groups` labels, the nodes that have it, in order.
Lists members_of(std::span<const Row> labels, Row groups);

/// Asks for what a loop over the lists of `nodes` will read soon after the one at `index`.
SHEAF_INLINE void prefetch_lists(const Lists& lists, std::span<const Node> nodes, std::size_t index) {
  constexpr std::size_t distance = 6;
  if (index + (2 * distance) < nodes.size()) __builtin_prefetch(lists.offsets + nodes[index + (2 * distance)]);
  if (index + distance < nodes.size()) __builtin_prefetch(lists.neighbors + lists.begin(nodes[index + distance]));
}

/// Checks for cancellation now and then in a loop on one thread.
class Pacer {
 public:
  explicit Pacer(const WorkContext& work) : cancellation_(work.cancellation) {}
  /// Counts one node and its neighbours.
  void advance(std::size_t neighbors) {
    done_ += neighbors + 1;
    if (done_ < steps_per_check) return;
    done_ = 0;
    cancellation_.check();
  }

 private:
  static constexpr std::size_t steps_per_check = 1U << 18U;
  Cancellation& cancellation_;
  std::size_t done_ = 0;
};

/// Scratch space for each lane of a parallel loop, made when the lane first asks for it.
template <class T>
class PerLane {
 public:
  explicit PerLane(const WorkContext& work) : lanes_(work.threads()) {}
  template <class... Arguments>
  T& get(unsigned lane, Arguments&&... arguments) {
    if (!lanes_[lane].value) lanes_[lane].value.emplace(std::forward<Arguments>(arguments)...);
    return *lanes_[lane].value;
  }
  template <class Body>
  void for_each(Body&& body) const {
    for (const Entry& entry : lanes_) {
      if (entry.value) body(*entry.value);
    }
  }

 private:
  struct alignas(64) Entry {
    std::optional<T> value;
  };
  std::vector<Entry> lanes_;
};

/// The bounds of ranges of nodes that have about `step` nodes and neighbours together, from 0 to the last node's end.
Array<Node> cut_evenly(std::span<const Lists* const> lists, std::uint64_t step);

using RangeBody = std::function<void(Row begin, Row end, unsigned lane)>;

/// Covers the numbers below `count` with ranges of `step`, in parallel, and checks for cancellation between them.
void for_ranges(const WorkContext& work, Row count, const RangeBody& body, Row step = 16384);
/// The same for the nodes of `lists`, in ranges that have about `step` nodes and neighbours together. The ranges do not
/// depend on the number of threads.
void for_ranges(const WorkContext& work, const Lists& lists, const RangeBody& body, Row step = 65536);

/// Turns the sizes in `offsets[1]` to `offsets[nodes]` into offsets, and returns their sum. Throws if that is too
/// large.
Row sum_sizes(Row* offsets, Row nodes);

}  // namespace sheaf::algo
