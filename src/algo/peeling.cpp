// Core numbers and topological order. Both take out, round by round, the nodes that have few enough neighbours left.

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <numeric>

#include "algo/kernels.h"

namespace sheaf::algo {
namespace {

class Peeling {
 public:
  /// A node starts with the count of its list in `counted`. Taking it out lowers the counts of its list in `lists`.
  Peeling(const WorkContext& work, const Lists& lists, const Lists& counted)
      : work_(work), lists_(lists), pacer_(work), counts_(lists.nodes), order_(std::size_t{lists.nodes} + 1) {
    std::transform(counted.offsets + 1, counted.offsets + lists.nodes + 1, counted.offsets, counts_.data(),
                   std::minus());
  }

  [[nodiscard]] Row count(Node node) const { return counts_[node]; }
  [[nodiscard]] bool is_complete() const { return tail_ == lists_.nodes; }
  /// The nodes of the next round, in no set order.
  [[nodiscard]] std::span<const Node> due() const { return {order_.data() + head_, tail_ - head_}; }

  void add_if(Node node, bool is_due) {
    order_[tail_] = node;
    tail_ += static_cast<Row>(is_due);
  }

  /// Takes out the nodes that are due. Those whose count falls to `floor` are due next.
  void run_round(Row floor) {
    const std::span<const Node> nodes = due();
    head_ = tail_;
    if (work_.threads() >= threads_worth_atomics && nodes.size() > 2 * nodes_per_task) return share_round(nodes, floor);
    Row* const counts = counts_.data();
    Node* const order = order_.data();
    std::size_t tail = tail_;
    for (std::size_t i = head_ - nodes.size(); i < head_; ++i) {
      prefetch_lists(lists_, {order, tail}, i);
      const std::span<const Node> list = lists_.of(order[i]);
      for (const Node node : list) {
        order[tail] = node;
        tail += static_cast<std::size_t>(--counts[node] == floor);
      }
      pacer_.advance(list.size());
    }
    tail_ = static_cast<Row>(tail);
  }

 private:
  /// An atomic decrement costs as much as several plain ones.
  static constexpr unsigned threads_worth_atomics = 4;
  static constexpr Row nodes_per_task = 512;

  void share_round(std::span<const Node> nodes, Row floor) {
    const auto take_out = [&](Row begin, Row end, unsigned /*lane*/) {
      Array<Node> found;
      for (Row i = begin; i < end; ++i) {
        prefetch_lists(lists_, nodes, i);
        for (const Node node : lists_.of(nodes[i])) {
          const std::atomic_ref count(counts_[node]);
          if (count.load(std::memory_order_relaxed) > floor && --count == floor) found.push_back(node);
        }
      }
      std::ranges::copy(found, order_.data() + std::atomic_ref(tail_).fetch_add(static_cast<Row>(found.size())));
    };
    for_ranges(work_, static_cast<Row>(nodes.size()), take_out, nodes_per_task);
  }

  const WorkContext& work_;
  const Lists& lists_;
  Pacer pacer_;
  Array<Row> counts_;
  Array<Node> order_;
  Row head_ = 0;
  Row tail_ = 0;
};

/// Each node without a depth has an edge from another such node, so going back from one must come round.
[[noreturn]] void refuse_cycle(const Lists& in, const Array<Row>& depths) {
  Array<Row> steps(in.nodes, no_row);
  auto node = static_cast<Node>(std::ranges::find(depths, no_row) - depths.begin());
  Row step = 0;
  for (; steps[node] == no_row; ++step) {
    steps[node] = step;
    node = *std::ranges::find_if(in.of(node), [&](Node before) { return depths[before] == no_row; });
  }
  const Row length = step - steps[node];
  throw Error(status::data_exception,
              fmt::format("the graph has no topological order, because it has a cycle of {}",
                          length == 1 ? "one edge" : fmt::format("{} edges", length)),
              std::nullopt,
              length == 1 ? "MATCH (n)-(n) finds the loops"
                          : "algo.scc() finds the nodes on cycles; an undirected edge is a cycle too");
}

}  // namespace

Array<Row> core_numbers(const WorkContext& work, const Lists& simple) {
  Peeling peeling(work, simple, simple);
  Array<Row> cores(simple.nodes);
  // A node stays in this list for no more passes than it has neighbours.
  Array<Node> left(simple.nodes);
  std::ranges::iota(left, 0);
  for (Row core = 0; !peeling.is_complete(); ++core) {
    work.cancellation.check();
    std::size_t kept = 0;
    for (const Node node : left) {
      const Row count = peeling.count(node);
      peeling.add_if(node, count == core);
      left[kept] = node;
      kept += static_cast<std::size_t>(count > core);
    }
    left.resize(kept);
    for (; !peeling.due().empty(); peeling.run_round(core)) {
      for (const Node node : peeling.due()) cores[node] = core;
    }
  }
  return cores;
}

Array<Row> topological_depths(const WorkContext& work, const Lists& out, const Lists& in) {
  Peeling peeling(work, out, in);
  Array<Row> depths(out.nodes, no_row);
  for (Node node = 0; node < out.nodes; ++node) peeling.add_if(node, peeling.count(node) == 0);
  for (Row depth = 0; !peeling.due().empty(); peeling.run_round(0), ++depth) {
    for (const Node node : peeling.due()) depths[node] = depth;
  }
  if (!peeling.is_complete()) refuse_cycle(in, depths);
  return depths;
}

}  // namespace sheaf::algo
