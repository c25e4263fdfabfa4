#pragma once

#include <functional>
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

using RangeBody = std::function<void(Row begin, Row end, unsigned lane)>;

/// Covers the numbers below `count` with ranges of `step`, in parallel, and checks for cancellation between them.
void for_ranges(const WorkContext& work, Row count, const RangeBody& body, Row step = 16384);
/// The same for the nodes of `lists`, in ranges that have about `step` nodes and neighbours together. The ranges do not
/// depend on the number of threads.
void for_ranges(const WorkContext& work, const Lists& lists, const RangeBody& body, Row step = 65536);

/// Turns the sizes in `offsets[1]` to `offsets[nodes]` into offsets, and returns their sum. Throws if that is too large.
Row sum_sizes(Row* offsets, Row nodes);

}  // namespace sheaf::algo
