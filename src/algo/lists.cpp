#include "algo/lists.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <ranges>

#include "algo/short_lists.h"
#include "function/interruption.h"

namespace sheaf::algo {
namespace {

/// Writes the union of two sorted lists without repeats and without `self`, and returns its end.
Node* unite_lists(std::span<const Node> first, std::span<const Node> second, Node self, Node* out) {
  Node last = no_row;
  const auto put = [&](Node node) {
    *out = node;
    out += static_cast<int>(node != last) & static_cast<int>(node != self);
    last = node;
  };
  std::size_t i = 0;
  std::size_t j = 0;
  while (i < first.size() && j < second.size()) {
    const Node left = first[i];
    const Node right = second[j];
    i += static_cast<std::size_t>(left <= right);
    j += static_cast<std::size_t>(right <= left);
    put(std::min(left, right));
  }
  for (const Node node : i < first.size() ? first.subspan(i) : second.subspan(j)) put(node);
  return out;
}

bool has_loop_or_repeat(const Lists& lists, Node begin, Node end) {
  unsigned found = 0;
  for (Node node = begin; node < end; ++node) {
    const auto is_loop = [self = four_times(node)](const Node* at) { return _mm_cmpeq_epi32(four_nodes(at), self); };
    const auto is_repeated = [](const Node* at) { return _mm_cmpeq_epi32(four_nodes(at), four_nodes(at + 1)); };
    for (std::size_t at = lists.begin(node), stop = lists.end(node); at < stop; at += short_list) {
      const auto left = static_cast<Row>(stop - at);
      found |= test_short_list(lists.neighbors + at, std::min(left, short_list), is_loop);
      found |= test_short_list(lists.neighbors + at, std::min(left - 1, short_list), is_repeated);
    }
  }
  return found != 0;
}

/// True of a graph that has each edge both ways, as road maps and many published graphs do.
bool is_own_union(const WorkContext& work, const Lists& first, const Lists* second) {
  std::atomic<bool> holds{true};
  for_ranges(work, first, [&](Node begin, Node end, unsigned /*lane*/) {
    const auto is_same = [&](const Lists& other) {
      return std::equal(first.offsets + begin, first.offsets + end + 1, other.offsets + begin) &&
             std::equal(first.neighbors + first.offsets[begin], first.neighbors + first.offsets[end],
                        other.neighbors + first.offsets[begin]);
    };
    if (holds && ((second != nullptr && !is_same(*second)) || has_loop_or_repeat(first, begin, end))) holds = false;
  });
  return holds;
}

}  // namespace

Lists make_lists(Row nodes, const Buffer& offsets, const Buffer& neighbors) {
  return {.nodes = nodes,
          .offsets = offsets.as<Row>(),
          .neighbors = neighbors.as<Node>(),
          .owners = {offsets.owner(), neighbors.owner()}};
}

Lists unite(const WorkContext& work, const Lists& first, const Lists* second) {
  if (is_own_union(work, first, second)) return first;
  // Each range of nodes is written where it would be if nothing were dropped, and the gaps are closed afterwards.
  const auto room_before = [&](Node node) {
    return std::size_t{first.offsets[node]} + (second != nullptr ? second->offsets[node] : 0);
  };
  const Buffer offsets = Buffer::of<Row>(std::size_t{first.nodes} + 1);
  const Buffer neighbors = Buffer::of<Node>(room_before(first.nodes));
  Row* const sizes = offsets.as<Row>();
  const std::array both{&first, second};
  const Array<Node> cuts = cut_evenly(std::span(both).first(second != nullptr ? 2 : 1), 1U << 17U);
  work.parallel_for(cuts.size() - 1, [&](std::size_t range, unsigned /*lane*/) {
    Node* out = neighbors.as<Node>() + room_before(cuts[range]);
    for (Node node = cuts[range], end = cuts[range + 1]; node < end; ++node) {
      Node* const stop =
          unite_lists(first.of(node), second != nullptr ? second->of(node) : std::span<const Node>(), node, out);
      sizes[node + 1] = static_cast<Row>(stop - out);
      out = stop;
    }
  });
  sum_sizes(sizes, first.nodes);
  for (std::size_t range = 0; range + 1 < cuts.size(); ++range) {
    const Row begin = sizes[cuts[range]];
    if (begin == room_before(cuts[range])) continue;
    std::memmove(neighbors.as<Node>() + begin, neighbors.as<Node>() + room_before(cuts[range]),
                 sizeof(Node) * (sizes[cuts[range + 1]] - begin));
  }
  return make_lists(first.nodes, offsets, neighbors);
}

SHEAF_VECTORIZED Row largest_degree(const Lists& lists) {
  Row largest = 0;
  for (std::size_t node = 0; node < lists.nodes; ++node) {
    largest = std::max(largest, lists.offsets[node + 1] - lists.offsets[node]);
  }
  return largest;
}

Row renumber(std::span<Row> labels) {
  Array<Row> numbers(labels.size(), no_row);
  Row count = 0;
  for (Row& label : labels) {
    Row& number = numbers[label];
    const bool is_new = number == no_row;
    label = number = is_new ? count : number;
    count += static_cast<Row>(is_new);
  }
  return count;
}

Lists members_of(std::span<const Row> labels, Row groups) {
  // One place further than they belong, so that filling a group moves its offset to where it does belong.
  const Buffer offsets = Buffer::of_zeros<Row>(std::size_t{groups} + 2);
  const Buffer members = Buffer::of<Node>(labels.size());
  Row* const next = offsets.as<Row>() + 1;
  for (const Row label : labels) ++next[label + 1];
  sum_sizes(next, groups);
  for (Node node = 0; node < labels.size(); ++node) members.as<Node>()[next[labels[node]]++] = node;
  return make_lists(groups, offsets, members);
}

Array<Node> cut_evenly(std::span<const Lists* const> lists, std::uint64_t step) {
  const auto work_before = [&](Node node) {
    std::uint64_t total = node;
    for (const Lists* own : lists) total += own->offsets[node];
    return total;
  };
  const Row nodes = lists[0]->nodes;
  Array<Node> cuts{0};
  while (cuts.back() < nodes) {
    const Node begin = cuts.back();
    const std::uint64_t goal = work_before(begin) + step;
    const auto ends = std::views::iota(begin + 1, static_cast<Node>(std::min<std::uint64_t>(nodes, begin + step)));
    const auto found = std::ranges::partition_point(ends, [&](Node end) { return work_before(end) < goal; });
    cuts.push_back(begin + 1 + static_cast<Row>(found - ends.begin()));
  }
  return cuts;
}

void for_ranges(const WorkContext& work, Row count, const RangeBody& body, Row step) {
  work.parallel_for((std::size_t{count} + step - 1) / step, [&](std::size_t range, unsigned lane) {
    const Interruption interruption(work.cancellation);  // The body may wait for a storage service.
    const auto begin = static_cast<Row>(range * step);
    body(begin, begin + std::min(step, count - begin), lane);
  });
}

void for_ranges(const WorkContext& work, const Lists& lists, const RangeBody& body, Row step) {
  const Array<Node> cuts = cut_evenly(std::array{&lists}, step);
  work.parallel_for(cuts.size() - 1,
                    [&](std::size_t range, unsigned lane) { body(cuts[range], cuts[range + 1], lane); });
}

Row sum_sizes(Row* offsets, Row nodes) {
  std::uint64_t total = 0;
  offsets[0] = 0;
  for (std::size_t node = 1; node <= nodes; ++node) {
    total += offsets[node];
    offsets[node] = static_cast<Row>(total);
  }
  if (total < no_row) return static_cast<Row>(total);
  throw Error(status::limit_exceeded, "an algorithm cannot follow more than 4 billion edges, counting each way",
              std::nullopt, "choose fewer with the options `nodes` and `edges`");
}

}  // namespace sheaf::algo
