// Most graphs have one giant component, which two searches from a hub find without reading most edges. Tarjan's
// algorithm takes the rest.

#include <algorithm>
#include <atomic>

#include "algo/kernels.h"

namespace sheaf::algo {
namespace {

using Flags = Array<std::uint8_t>;

/// Finds the nodes that one node reaches. It follows edges out of a small frontier, and for a large one lets all other
/// nodes look for an edge from a reached node.
class Reach {
 public:
  Reach(const WorkContext& work, const Lists& out, const Lists& in)
      : work_(work), out_(out), in_(in), reached_(out.nodes, 0), queue_(std::size_t{out.nodes} + 1) {}

  Flags from(Node start) && {
    reached_[start] = 1;
    queue_[tail_++] = start;
    const Row large = (out_.nodes / 64) + 1024;
    for (push(large); head_ != tail_; push(large)) pull();
    return std::move(reached_);
  }

 private:
  void push(Row large) {
    Pacer pacer(work_);
    std::uint8_t* const reached = reached_.data();
    Node* const queue = queue_.data();
    Row head = head_;
    Row tail = tail_;
    while (head != tail && tail - head < large) {
      prefetch_lists(out_, {queue, tail}, head);
      const std::span<const Node> list = out_.of(queue[head++]);
      for (const Node node : list) {
        queue[tail] = node;
        tail += 1U - reached[node];
        reached[node] = 1;
      }
      pacer.advance(list.size());
    }
    head_ = head;
    tail_ = tail;
  }

  /// Afterwards only the nodes that it found can have neighbours that are not reached.
  void pull() {
    head_ = tail_;
    const auto is_reached = [flags = reached_.data()](Node node) {
      return std::atomic_ref(flags[node]).load(std::memory_order_relaxed) != 0;
    };
    for_ranges(work_, in_.nodes, [&](Node begin, Node end, unsigned /*lane*/) {
      Array<Node> found;
      found.reserve(end - begin);
      for (Node node = begin; node < end; ++node) {
        if (is_reached(node) || std::ranges::none_of(in_.of(node), is_reached)) continue;
        std::atomic_ref(reached_[node]).store(1, std::memory_order_relaxed);
        found.push_back(node);
      }
      std::ranges::copy(found, queue_.data() + std::atomic_ref(tail_).fetch_add(static_cast<Row>(found.size())));
    });
  }

  const WorkContext& work_;
  const Lists& out_;
  const Lists& in_;
  Flags reached_;
  Array<Node> queue_;
  Row head_ = 0;
  Row tail_ = 0;
};

// A node's state is 0 before it is met, then the lowest visit number that it reaches, then `settled` with its root.
constexpr Row settled = 1U << 31U;

void settle_the_rest(const WorkContext& work, const Lists& out, Array<Row>& states) {
  struct Frame {
    Node node;
    Row next;
    Row number;
  };
  Array<Frame> path;
  Array<Node> waiting;
  Row visits = 0;
  Pacer pacer(work);
  const auto enter = [&](Node node) {
    states[node] = ++visits;
    path.push_back({node, out.begin(node), visits});
    pacer.advance(out.degree(node));
  };
  for (Node start = 0; start < out.nodes; ++start) {
    if (states[start] != 0) continue;
    enter(start);
    while (!path.empty()) {
      Frame& frame = path.back();
      const Node node = frame.node;
      const Row end = out.end(node);
      Row lowest = states[node];
      Row at = frame.next;
      for (; at < end && states[out.neighbors[at]] != 0; ++at) lowest = std::min(lowest, states[out.neighbors[at]]);
      states[node] = lowest;
      if (at < end) {
        frame.next = at;  // Read again on the way back.
        enter(out.neighbors[at]);
        continue;
      }
      if (lowest == frame.number) {
        for (; !waiting.empty() && states[waiting.back()] >= lowest; waiting.pop_back()) {
          states[waiting.back()] = settled | node;
        }
        states[node] = settled | node;
      } else {
        waiting.push_back(node);
      }
      path.pop_back();
    }
  }
}

Node find_hub(const Lists& out, const Lists& in) {
  // From the middle, so that a tie does not pick the graph's edge.
  Node hub = out.nodes / 2;
  Row most = std::min(out.degree(hub), in.degree(hub));
  for (Node node = 0; node < out.nodes; ++node) {
    const Row degree = std::min(out.degree(node), in.degree(node));
    if (degree <= most) continue;
    most = degree;
    hub = node;
  }
  return hub;
}

}  // namespace

Array<Row> strong_components(const WorkContext& work, const Lists& out, const Lists& in) {
  Array<Row> states(out.nodes);
  if (out.nodes == 0) return states;
  const Node hub = find_hub(out, in);
  Flags after;
  Flags before;
  work.parallel_for(2, [&](std::size_t side, unsigned /*lane*/) {
    (side == 0 ? after : before) = side == 0 ? Reach(work, out, in).from(hub) : Reach(work, in, out).from(hub);
  });
  for_ranges(work, out.nodes, [&](Node begin, Node end, unsigned /*lane*/) {
    for (Node node = begin; node < end; ++node) {
      const bool is_alone = std::min(out.degree(node), in.degree(node)) == 0;
      const Row otherwise = is_alone ? settled | node : 0;
      states[node] = (after[node] & before[node]) != 0 ? settled | hub : otherwise;
    }
  });
  settle_the_rest(work, out, states);
  for (Row& state : states) state &= ~settled;
  renumber(states);
  return states;
}

}  // namespace sheaf::algo
