// Nodes are ranked by falling degree, and each keeps a short list of its neighbours of earlier rank. A triangle is
// found once, from its middle node: that marks its own list, and looks for the marks in the lists of its later
// neighbours. But most triangles of a skewed graph have two hubs. Those are counted from the last node, 64 at a time,
// in a bit matrix of the edges among hubs.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>

#include "algo/kernels.h"
#include "algo/short_lists.h"
#include "exec/traversal.h"

namespace sheaf::algo {
namespace {

/// The pairs of places in a short list, as two digits in base 16. Those among the first few places come first.
constexpr auto place_pairs = [] {
  std::array<Row, short_list*(short_list - 1) / 2> pairs{};
  for (Row high = 1, count = 0; high < short_list; ++high) {
    for (Row low = 0; low < high; ++low) pairs[count++] = (high * short_list) + low;
  }
  return pairs;
}();

/// For a graph with only short lists. It notes each node's pairs of lower neighbours, and then tests all in one loop.
void count_in_short_lists(const Lists& simple, Node begin, Node end, std::int64_t* counts) {
  constexpr Row at_once = 8;
  constexpr Row per_node = short_list * short_list;
  Array<Row> wedges(std::size_t{end - begin} * place_pairs.size());
  Row* out = wedges.data();
  for (Node node = begin; node < end; ++node) {
    const auto is_lower = [self = four_times(node)](const Node* at) { return _mm_cmplt_epi32(four_nodes(at), self); };
    const int lower = std::popcount(test_short_list(simple.of(node).data(), simple.degree(node), is_lower));
    const auto count = static_cast<Row>(lower * (lower - 1) / 2);
    const Row base = (node - begin) * per_node;
    for (Row i = 0; i < at_once; ++i) out[i] = base + place_pairs[i];
    for (Row i = at_once; i < count; ++i) out[i] = base + place_pairs[i];
    out += count;
  }
  for (const Row wedge : std::span(wedges.data(), out)) {
    const Node last = begin + (wedge / per_node);
    const Node middle = simple.of(last)[wedge / short_list % short_list];
    const Node first = simple.of(last)[wedge % short_list];
    const auto is_first = [wanted = four_times(first)](const Node* at) {
      return _mm_cmpeq_epi32(four_nodes(at), wanted);
    };
    if (test_short_list(simple.of(middle).data(), simple.degree(middle), is_first) == 0) continue;
    for (const Node corner : {first, middle, last}) ++std::atomic_ref(counts[corner]);
  }
}

/// Sorts distinct ranks by counting the smaller ones, which has no branch on the data. `from` has room for padding.
SHEAF_VECTORIZED void sort_ranks(Row* __restrict from, Row size, Row* __restrict to) {
  std::fill_n(from + size, short_list, no_row);
  const std::size_t padded = (std::size_t{size} + short_list - 1) / short_list * short_list;
  for (Row i = 0; i < size; ++i) {
    Row smaller = 0;
    for (std::size_t j = 0; j < padded; ++j) smaller += static_cast<Row>(from[j] < from[i]);
    to[smaller] = from[i];
  }
}

struct RankedGraph {
  RankedGraph(const WorkContext& work, const Lists& graph, Row widest_list, Row most_hubs)
      : simple(graph), widest(widest_list), ranks(graph.nodes) {
    Array<Row> next(std::size_t{widest} + 2, 0);
    for (Node node = 0; node < simple.nodes; ++node) ++next[widest - simple.degree(node) + 1];
    sum_sizes(next.data(), widest + 1);
    constexpr Row least_hub_degree = 48;
    hubs = widest < least_hub_degree ? 0 : std::min(most_hubs, next[widest - least_hub_degree + 1]);
    matrix.resize(hubs * bitmap_words(hubs), 0);
    for (Node node = 0; node < simple.nodes; ++node) ranks[node] = next[widest - simple.degree(node)]++;

    const Buffer offsets = Buffer::of<Row>(std::size_t{simple.nodes} + 1);
    for_ranges(work, simple, [&](Node begin, Node end, unsigned /*lane*/) {
      for (Node node = begin; node < end; ++node) {
        Row size = 0;
        for (const Node other : simple.of(node)) size += static_cast<Row>(ranks[other] < ranks[node]);
        offsets.as<Row>()[node + 1] = size;
      }
    });
    const Buffer lists = Buffer::of<Row>(sum_sizes(offsets.as<Row>(), simple.nodes));
    earlier = make_lists(simple.nodes, offsets, lists);
    PerLane<Array<Row>> scratch(work);
    for_ranges(work, simple, [&](Node begin, Node end, unsigned lane) {
      Row* const found = scratch.get(lane, std::size_t{widest} + short_list, 0).data();
      for (Node node = begin; node < end; ++node) {
        const Row rank = ranks[node];
        Row size = 0;
        for (const Node other : simple.of(node)) {
          found[size] = ranks[other];
          size += static_cast<Row>(ranks[other] < rank);
        }
        sort_ranks(found, size, lists.as<Row>() + earlier.begin(node));
        if (rank >= hubs) continue;
        for (const Node other : simple.of(node)) {
          if (ranks[other] < hubs) set_bit(matrix.data() + (rank * bitmap_words(hubs)), ranks[other]);
        }
      }
    });
  }

  const Lists& simple;
  Row widest;
  Array<Row> ranks;
  Lists earlier;  ///< Indexed by node, but holds ranks.
  Row hubs = 0;   ///< The ranks below this.
  Array<std::uint64_t> matrix;
};

/// One thread's counts.
class Counter {
 public:
  explicit Counter(const RankedGraph& graph)
      : graph_(graph),
        marks_(graph.simple.nodes, 0),
        totals_(graph.simple.nodes, 0),
        later_(graph.widest + 1),
        words_(bitmap_words(graph.hubs) + 1) {}

  [[nodiscard]] std::int64_t total(Node node) const { return totals_[graph_.ranks[node]]; }

  /// The triangles that have `last` as their last node and a hub in the middle.
  void count_with_hubs(Node last) {
    const std::span<const Row> own = graph_.earlier.of(last);
    const std::span hubs = own.first(lower_bound_row(own.data(), static_cast<Row>(own.size()), graph_.hubs));
    if (hubs.size() < 2) return;
    Word* const words = words_.data();
    std::size_t count = 0;
    Word word{hubs[0] / 64, 0};
    for (const Row hub : hubs) {
      const std::uint64_t is_same = hub / 64 == word.index ? 1 : 0;
      count += 1 - is_same;
      words[count] = word = {hub / 64, (word.bits & (0 - is_same)) | (std::uint64_t{1} << (hub % 64))};
    }
    const std::size_t width = bitmap_words(graph_.hubs);
    std::int64_t twice = 0;
    // Two rows at a time share the loads of the words. An odd one out is read twice and added once.
    for (std::size_t i = 0; i < hubs.size(); i += 2) {
      const std::size_t partner = std::min(i + 1, hubs.size() - 1);
      const std::uint64_t* const one = graph_.matrix.data() + (hubs[i] * width);
      const std::uint64_t* const other = graph_.matrix.data() + (hubs[partner] * width);
      std::int64_t found_one = 0;
      std::int64_t found_other = 0;
      for (const Word& at : std::span(words, count + 1)) {
        found_one += std::popcount(one[at.index] & at.bits);
        found_other += std::popcount(other[at.index] & at.bits);
      }
      if (partner == i) found_other = 0;
      totals_[hubs[i]] += found_one;
      totals_[hubs[partner]] += found_other;
      twice += found_one + found_other;
    }
    totals_[graph_.ranks[last]] += twice / 2;
  }

  void count_from_middle(Node middle) {
    const std::span<const Row> own = graph_.earlier.of(middle);
    const Row rank = graph_.ranks[middle];
    if (own.empty() || rank < graph_.hubs) return;
    const std::span<const Later> later = find_later(middle);
    // A mark is 1 more than the triangles that its node has been found in.
    Row* const marks = marks_.data();
    for (const Row first : own) marks[first] = 1;
    std::int64_t total = 0;
    for (std::size_t i = 0; i < later.size(); ++i) {
      prefetch(later, i + prefetch_distance);
      Row found = 0;
      for (const Row* at = graph_.earlier.neighbors + later[i].begin; *at != rank; ++at) {
        Row& mark = marks[*at];
        const auto hit = static_cast<Row>(mark != 0);
        mark += hit;
        found += hit;
      }
      totals_[later[i].rank] += found;
      total += found;
    }
    totals_[rank] += total;
    for (const Row first : own) totals_[first] += std::exchange(marks[first], 0) - 1;
  }

  /// Gives each corner of a triangle the weight of the edge across from it. `weights` goes with the earlier lists.
  void count_weighted(Node middle, const std::uint8_t* weights) {
    const Lists& earlier = graph_.earlier;
    if (earlier.degree(middle) == 0) return;
    const Row rank = graph_.ranks[middle];
    const std::span<const Later> later = find_later(middle);
    for (Row at = earlier.begin(middle); at < earlier.end(middle); ++at) marks_[earlier.neighbors[at]] = weights[at];
    for (std::size_t i = 0; i < later.size(); ++i) {
      prefetch(later, i + prefetch_distance);
      const Row begin = later[i].begin;
      const Row end = begin + lower_bound_row(earlier.neighbors + begin, later[i].size, rank);
      const Row across_first = weights[end];
      Row across_middle = 0;
      Row across_last = 0;
      for (Row at = begin; at < end; ++at) {
        const Row mark = marks_[earlier.neighbors[at]];
        const Row hit = 0U - static_cast<Row>(mark != 0);
        totals_[earlier.neighbors[at]] += hit & across_first;
        across_middle += hit & weights[at];
        across_last += mark;
      }
      totals_[rank] += across_middle;
      totals_[later[i].rank] += across_last;
    }
    for (const Row first : earlier.of(middle)) marks_[first] = 0;
  }

 private:
  /// A neighbour of later rank, and its list.
  struct Later {
    Node node;
    Row rank;
    Row begin;
    Row size;
  };
  /// A part of a set of hubs.
  struct Word {
    std::size_t index;
    std::uint64_t bits;
  };
  static constexpr std::size_t prefetch_distance = 4;

  std::span<const Later> find_later(Node middle) {
    const Row* const ranks = graph_.ranks.data();
    const Row rank = ranks[middle];
    std::size_t size = 0;
    for (const Node other : graph_.simple.of(middle)) {
      later_[size].node = other;
      later_[size].rank = ranks[other];
      size += static_cast<std::size_t>(ranks[other] > rank);
    }
    const std::span found(later_.data(), size);
    for (Later& later : found) {
      later.begin = graph_.earlier.begin(later.node);
      later.size = graph_.earlier.degree(later.node);
    }
    for (std::size_t i = 0; i < prefetch_distance; ++i) prefetch(found, i);
    return found;
  }

  SHEAF_INLINE void prefetch(std::span<const Later> later, std::size_t index) const {
    constexpr Row per_line = 16;
    if (index >= later.size()) return;
    __builtin_prefetch(totals_.data() + later[index].rank);
    const Row* const list = graph_.earlier.neighbors + later[index].begin;
    for (Row line = 0; line < 6; ++line) __builtin_prefetch(list + std::min(line * per_line, later[index].size - 1));
  }

  const RankedGraph& graph_;
  Array<Row> marks_;  // By rank, as are the totals.
  Array<std::int64_t> totals_;
  Array<Later> later_;
  Array<Word> words_;
};

Array<std::int64_t> count_all(const WorkContext& work, const RankedGraph& graph, const std::uint8_t* weights) {
  PerLane<Counter> counters(work);
  const auto count_range = [&](Node begin, Node end, unsigned lane) {
    work.cancellation.report_progress(graph.simple.begin(begin), graph.simple.size());
    Counter& counter = counters.get(lane, graph);
    for (Node node = begin; node < end; ++node) {
      if (weights != nullptr) {
        counter.count_weighted(node, weights);
      } else {
        counter.count_with_hubs(node);
        counter.count_from_middle(node);
      }
    }
  };
  for_ranges(work, graph.simple, count_range, 16384);
  Array<std::int64_t> totals(graph.simple.nodes);
  for_ranges(work, graph.simple.nodes, [&](Node begin, Node end, unsigned /*lane*/) {
    std::fill(totals.data() + begin, totals.data() + end, 0);
    counters.for_each([&](const Counter& counter) {
      for (Node node = begin; node < end; ++node) totals[node] += counter.total(node);
    });
  });
  return totals;
}

}  // namespace

Array<std::int64_t> count_triangles(const WorkContext& work, const Lists& simple) {
  const Row widest = largest_degree(simple);
  // The matrix should stay in the processor's cache, and be smaller than the graph.
  const auto most_hubs = static_cast<Row>(std::min(8192.0, 2 * std::sqrt(simple.size())));
  if (widest > short_list) return count_all(work, RankedGraph(work, simple, widest, most_hubs), nullptr);
  Array<std::int64_t> counts(simple.nodes);
  for_ranges(
      work, simple.nodes,
      [&](Node begin, Node end, unsigned /*lane*/) { std::fill(counts.data() + begin, counts.data() + end, 0); },
      1U << 18U);
  const auto count_range = [&](Node begin, Node end, unsigned /*lane*/) {
    count_in_short_lists(simple, begin, end, counts.data());
  };
  for_ranges(work, simple.nodes, count_range, 2048);
  return counts;
}

Array<std::int64_t> count_neighbor_arcs(const WorkContext& work, const Lists& simple, const Lists& out,
                                        const Lists& in) {
  const RankedGraph graph(work, simple, largest_degree(simple), 0);
  Array<std::uint8_t> ways(graph.earlier.size(), 1);
  for_ranges(work, simple, [&](Node begin, Node end, unsigned /*lane*/) {
    Array<Node> mutual;
    for (Node node = begin; node < end; ++node) {
      mutual.clear();
      std::ranges::set_intersection(out.of(node), in.of(node), std::back_inserter(mutual));
      const std::span<const Row> own = graph.earlier.of(node);
      for (const Node other : mutual) {
        if (graph.ranks[other] >= graph.ranks[node]) continue;
        ways[graph.earlier.begin(node) +
             lower_bound_row(own.data(), static_cast<Row>(own.size()), graph.ranks[other])] = 2;
      }
    }
  });
  return count_all(work, graph, ways.data());
}

}  // namespace sheaf::algo
