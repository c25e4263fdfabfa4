// Brandes' algorithm, with one source to a thread at a time.

#include <algorithm>
#include <cmath>
#include <limits>

#include "algo/kernels.h"

namespace sheaf::algo {
namespace {

/// The number `value * 2^exponent`. A grid of 600 by 600 nodes has more shortest paths than a double can count.
struct Scaled {
  double value;
  std::int64_t exponent;

  static double shifted(double value, std::int64_t by) {
    if (by == 0) [[likely]] {
      return value;
    }
    constexpr std::int64_t beyond_doubles = 4096;
    return std::ldexp(value, static_cast<int>(std::clamp(by, -beyond_doubles, beyond_doubles)));
  }

  void add(const Scaled& other) {
    if (other.exponent > exponent) [[unlikely]] {
      *this = {shifted(value, exponent - other.exponent), other.exponent};
    }
    value += shifted(other.value, other.exponent - exponent);
  }

  void normalize() {
    if (value > 0x1p512) [[unlikely]] {
      *this = {value * 0x1p-512, exponent + 512};
    }
  }
};

/// Scores are summed with 63 binary places, so that the order of the sources, and thus the threads, cannot change them.
using Fixed = __uint128_t;
Fixed to_fixed(double value) {
  const auto whole = static_cast<std::int64_t>(value);
  const auto part = static_cast<std::int64_t>((value - static_cast<double>(whole)) * 0x1p63);
  return (static_cast<Fixed>(whole) << 63U) + static_cast<std::uint64_t>(part);
}

/// One thread's searches and sums.
class Searcher {
 public:
  Searcher(const WorkContext& work, const WeightedLists& arcs)
      : arcs_(arcs),
        pacer_(work),
        steps_(arcs.nodes, 0),
        paths_(arcs.nodes),
        order_(std::size_t{arcs.nodes} + 1),
        ends_(std::size_t{arcs.nodes} + 1),
        successors_(std::size_t{arcs.size()} / 8),
        distances_(arcs.weights != nullptr ? arcs.nodes : 0, unreached),
        scores_(arcs.nodes, 0) {}

  [[nodiscard]] Fixed score(Node node) const { return scores_[node]; }

  void add_source(Node source) {
    const Row reached = arcs_.weights != nullptr ? search_by_weight(source) : search_by_hops(source);
    count_paths(reached);
    share_out(reached);
  }

 private:
  static constexpr double unreached = std::numeric_limits<double>::infinity();

  struct Candidate {
    double distance;
    Node node;
    bool operator>(const Candidate& other) const { return distance > other.distance; }
  };

  // A search lists the nodes that it reaches in `order_`, and returns their number. The successors of the one at i,
  // to which it is the last step of a shortest path, stand from `ends_[i]` up to `ends_[i + 1]`.

  Node* room_for_successors(Row index, std::size_t count) {
    const std::size_t needed = ends_[index] + count;
    if (needed > successors_.size()) successors_.resize(std::min<std::size_t>(2 * needed, arcs_.size()));
    return successors_.data() + ends_[index];
  }

  Row search_by_hops(Node source) {
    Row* const is_reached = steps_.data();
    Node* const order = order_.data();
    is_reached[source] = 1;
    order[0] = source;
    ends_[0] = 0;
    Row tail = 1;
    for (Row head = 0; head < tail;) {
      const Row level_begin = head;
      for (; head < tail; ++head) {
        prefetch_lists(arcs_, {order, tail}, head);
        const std::span<const Node> list = arcs_.of(order[head]);
        Node* const successors = room_for_successors(head, list.size());
        std::size_t count = 0;
        Node last = no_row;
        for (const Node node : list) {
          successors[count] = node;
          count += static_cast<Row>(node != last) & ~is_reached[node];
          last = node;
        }
        ends_[head + 1] = ends_[head] + static_cast<Row>(count);
        pacer_.advance(list.size());
      }
      for (const Node node : std::span(successors_.data() + ends_[level_begin], ends_[head] - ends_[level_begin])) {
        order[tail] = node;
        tail += 1 - std::exchange(is_reached[node], 1);
      }
    }
    return tail;
  }

  Row search_by_weight(Node source) {
    Row reached = 0;
    distances_[source] = 0;
    heap_.push_back({0, source});
    while (!heap_.empty()) {
      std::ranges::pop_heap(heap_, std::greater());
      const auto [distance, node] = heap_.back();
      heap_.pop_back();
      if (distance != distances_[node]) continue;
      steps_[node] = reached;
      order_[reached++] = node;
      for (Row at = arcs_.begin(node), end = arcs_.end(node); at < end; ++at) {
        const double further = distance + arcs_.weights[at];
        if (further == unreached) throw Error(status::numeric_out_of_range, "the weight of a path is too large");
        if (further >= distances_[arcs_.neighbors[at]]) continue;
        distances_[arcs_.neighbors[at]] = further;
        heap_.push_back({further, arcs_.neighbors[at]});
        std::ranges::push_heap(heap_, std::greater());
      }
      pacer_.advance(arcs_.degree(node));
    }
    ends_[0] = 0;
    for (Row i = 0; i < reached; ++i) list_successors(i, reached);
    for (Row i = 0; i < reached; ++i) distances_[order_[i]] = unreached;
    return reached;
  }

  void list_successors(Row index, Row reached) {
    prefetch_lists(arcs_, {order_.data(), reached}, index);
    const Node node = order_[index];
    Node* const successors = room_for_successors(index, arcs_.degree(node));
    const double distance = distances_[node];
    Row count = 0;
    for (Row at = arcs_.begin(node), end = arcs_.end(node); at < end; ++at) {
      const Node other = arcs_.neighbors[at];
      // A weight may be too small to change a distance, so the order of settling breaks cycles.
      if (distance + arcs_.weights[at] != distances_[other] || steps_[other] <= index) continue;
      if (count == 0 || successors[count - 1] != other) successors[count++] = other;
    }
    ends_[index + 1] = ends_[index] + count;
  }

  [[nodiscard]] std::span<const Node> successors(Row index) const {
    return {successors_.data() + ends_[index], ends_[index + 1] - ends_[index]};
  }

  void count_paths(Row reached) {
    for (Row i = 0; i < reached; ++i) {
      paths_[order_[i]] = {i == 0 ? 1.0 : 0.0, 0};
      steps_[order_[i]] = 0;
    }
    for (Row i = 0; i < reached; ++i) {
      paths_[order_[i]].normalize();
      const Scaled own = paths_[order_[i]];
      for (const Node next : successors(i)) paths_[next].add(own);
    }
  }

  /// Replaces each count of paths by what one of those paths carries: 1 plus the node's dependency, over their number.
  void share_out(Row reached) {
    for (Row i = reached - 1; i > 0; --i) {
      Scaled& own = paths_[order_[i]];
      double carried = 0;
      for (const Node next : successors(i)) {
        carried += Scaled::shifted(paths_[next].value, own.exponent - paths_[next].exponent);
      }
      scores_[order_[i]] += to_fixed(own.value * carried);
      own.value = (1 / own.value) + carried;
    }
  }

  const WeightedLists& arcs_;
  Pacer pacer_;
  Array<Row> steps_;  // 0 for a node that is not reached. Otherwise 1, or with weights its place in `order_`.
  Array<Scaled> paths_;
  Array<Node> order_;
  Array<Row> ends_;
  Array<Node> successors_;
  Array<double> distances_;
  Array<Candidate> heap_;
  Array<Fixed> scores_;
};

}  // namespace

Array<double> betweenness(const WorkContext& work, const WeightedLists& arcs, std::span<const Node> sources) {
  PerLane<Searcher> searchers(work);
  work.parallel_for(sources.size(), [&](std::size_t index, unsigned lane) {
    work.cancellation.report_progress(index, sources.size());
    searchers.get(lane, work, arcs).add_source(sources[index]);
  });
  Array<double> scores(arcs.nodes);
  for_ranges(work, arcs.nodes, [&](Node begin, Node end, unsigned /*lane*/) {
    for (Node node = begin; node < end; ++node) {
      Fixed total = 0;
      searchers.for_each([&](const Searcher& searcher) { total += searcher.score(node); });
      scores[node] = static_cast<double>(total) * 0x1p-63;
    }
  });
  return scores;
}

}  // namespace sheaf::algo
