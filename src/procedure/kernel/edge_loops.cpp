#include "procedure/kernel/edge_loops.h"

#include <array>
#include <limits>

#include "exec/traversal.h"

namespace sheaf::procedure {
namespace {

/// Integers wrap, as the values of nodes that do not send are arbitrary.
template <class T>
SHEAF_INLINE T plus(T left, T right) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<std::uint64_t>(left) + static_cast<std::uint64_t>(right));
  } else {
    return left + right;
  }
}

template <Weighting How, class T>
SHEAF_INLINE T weighted(T sent, const Word* weights, std::size_t position) {
  if constexpr (How == Weighting::None) {
    return sent;
  } else if constexpr (How == Weighting::Add) {
    return plus(sent, load_word<T>(weights, position));
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<std::uint64_t>(sent) * static_cast<std::uint64_t>(weights[position]));
  } else {
    return sent * load_word<T>(weights, position);
  }
}

/// Calls `body.operator()<T, How>()`.
template <class Body>
auto dispatch_message(bool is_float, Weighting weighting, Body body) {
  const auto of = [&]<class T>(T /*tag*/) {
    if (weighting == Weighting::None) return body.template operator()<T, Weighting::None>();
    if (weighting == Weighting::Add) return body.template operator()<T, Weighting::Add>();
    return body.template operator()<T, Weighting::Multiply>();
  };
  return is_float ? of(double{}) : of(Word{});
}

/// Lists the next edges, whatever the guard.
SHEAF_VECTORIZED Row list_edges(Push& push, Row room) {
  Row* parents = push.parents;
  Row* positions = push.positions;
  EdgeRange* ranges = push.ranges;
  Row count = 0;
  Row node = push.next;
  for (const Row nodes = push.nodes; node < nodes; ++node) {
    const EdgeRange range = ranges[node];
    const Row size = std::min(range.end - range.begin, room - count);
    const RowLanes owner = RowLanes{} + node;
    RowLanes places = RowLanes{0, 1, 2, 3, 4, 5, 6, 7} + range.begin;
    Row done = 0;
    do {
      std::memcpy(parents + count + done, &owner, sizeof owner);
      std::memcpy(positions + count + done, &places, sizeof places);
      places += row_lanes;
      done += row_lanes;
    } while (done < size);
    count += size;
    if (range.begin + size < range.end) [[unlikely]] {
      ranges[node].begin += size;
      break;
    }
  }
  push.next = node;
  return count;
}

/// Keeps the listed edges for which `test(parent, position, far row)` is 1. If that reads a word of the far node,
/// `ahead` is their array.
template <class Test>
[[gnu::noinline]] Row keep_edges(const Push& push, Row count, Test test, const Word* ahead = nullptr) {
  // In edges. The lists are fetched first, and the words of their far nodes once they have come.
  constexpr std::size_t list_lead = 384;
  constexpr std::size_t far_lead = 96;
  constexpr std::size_t step = 4;
  const Word* weights = push.weights;
  const Row* __restrict neighbors = push.neighbors;
  Row* __restrict parents = push.parents;
  Row* __restrict positions = push.positions;
  Cell* __restrict far = push.far;
  std::uint8_t* __restrict passes = push.passes;
  const auto fetch_list = [&](std::size_t i) {
    __builtin_prefetch(neighbors + positions[i]);
    if (weights != nullptr) __builtin_prefetch(weights + positions[i]);
  };
  const auto find_far = [&](std::size_t i) {
    far[i] = neighbors[positions[i]];
    if (ahead != nullptr) __builtin_prefetch(ahead + far[i]);
  };
  const auto try_edge = [&](std::size_t i) {
    passes[i] = static_cast<std::uint8_t>(test(parents[i], positions[i], far[i]));
  };
  for (std::size_t i = 0; i < std::min<std::size_t>(list_lead, count); i += step) fetch_list(i);
  for (std::size_t i = 0; i < std::min<std::size_t>(far_lead, count); ++i) find_far(i);
  std::size_t done = 0;
  for (; done + far_lead + step <= count; done += step) {
    fetch_list(std::min<std::size_t>(done + list_lead, count - 1));
#pragma GCC unroll 4
    for (std::size_t i = 0; i < step; ++i) {
      find_far(done + i + far_lead);
      try_edge(done + i);
    }
  }
  for (std::size_t i = done + far_lead; i < count; ++i) find_far(i);
  for (; done < count; ++done) try_edge(done);
  const Selection kept = Selection::all(count).where(passes);
  kept.for_each([=, first = push.far_first, next = std::size_t{0}](std::size_t i) mutable {
    parents[next] = parents[i];
    positions[next] = positions[i];
    far[next++] = first + far[i];
  });
  return kept.size();
}

template <Reduction Kind, class T>
SHEAF_INLINE T reduced(T left, T right) {
  if constexpr (Kind == Reduction::Sum) {
    return plus(left, right);
  } else if constexpr (Kind == Reduction::Min) {
    return right < left ? right : left;
  } else {
    return right > left ? right : left;
  }
}

/// Calls `body(row, node, begin, end)` for each selected node, and sums what it gives.
template <class Body>
SHEAF_INLINE std::uint64_t for_each_list(const Pull& pull, Body body) {
  const Row* offsets = pull.link.adjacency.offsets;
  const Row* rows = pull.nodes.rows.rows();
  const Row first_row = pull.nodes.rows.begin_row();
  const Cells cells = pull.nodes.cells;
  const Cell first = pull.link.near_first;
  std::uint64_t total = 0;
  for (Row i = 0, count = pull.nodes.rows.size(); i < count; ++i) {
    const Row row = rows != nullptr ? rows[i] : first_row + i;
    const Row node = cells[row] - first;
    total += body(row, node, std::size_t{offsets[node]}, std::size_t{offsets[node + 1]});
  }
  return total;
}

/// The messages of the positions from `begin` up to `end`. That of a node that does not send is `identity`. What the
/// positions below `foreseen` send is fetched ahead.
template <class T, Weighting How>
[[gnu::noinline]] void fetch_messages(const Pull& pull, std::size_t begin, std::size_t end, std::size_t foreseen,
                                      Word identity, Word* __restrict messages) {
  constexpr std::size_t line = 16;
  // The processor's own prefetching stops at each page of a mapped file.
  constexpr std::size_t list_lead = 512;
  constexpr std::size_t far_lead = 64;
  const Row* neighbors = pull.link.adjacency.neighbors;
  const std::uint64_t* senders = pull.senders;
  const Word* sent = pull.sent;
  const Word* weights = pull.weights;
  if (senders == nullptr) {
    const auto fetch = [&](std::size_t position) {
      *messages++ = to_word(weighted<How>(load_word<T>(sent, neighbors[position]), weights, position));
    };
    for (; begin + line <= end && begin + line + far_lead <= foreseen; begin += line) {
      __builtin_prefetch(neighbors + begin + list_lead);
#pragma GCC unroll 16
      for (std::size_t i = 0; i < line; ++i) {
        __builtin_prefetch(sent + neighbors[begin + i + far_lead]);
        fetch(begin + i);
      }
    }
    for (; begin + line <= end; begin += line) {
      __builtin_prefetch(neighbors + begin + list_lead);
#pragma GCC unroll 16
      for (std::size_t i = 0; i < line; ++i) fetch(begin + i);
    }
    for (; begin < end; ++begin) fetch(begin);
    return;
  }
  for (std::size_t position = begin; position < end; ++position) {
    const Row far = neighbors[position];
    const Word mask = -static_cast<Word>(test_bit(senders, far));
    const Word message = to_word(weighted<How>(load_word<T>(sent, far & mask), weights, position));
    *messages++ = identity ^ ((message ^ identity) & mask);
  }
}

using WordLanes = Word __attribute__((vector_size(32)));
using FloatLanes = double __attribute__((vector_size(32)));
constexpr std::size_t words_at_once = 8;

/// Combines into `results` the parts of the nodes' lists that lie from `begin` up to `end`, whose messages are given
/// and readable a little further. Gives the number of nodes whose lists have ended. `coming` is null, or as many far
/// nodes of later positions and one more: a sample of what they send is fetched meanwhile.
template <Reduction Kind, class T>
SHEAF_VECTORIZED std::size_t reduce_lists(const Row* offsets, std::size_t nodes, std::size_t begin, std::size_t end,
                                          const Word* messages, Word identity, Word* __restrict results,
                                          const Row* coming, const Word* sent) {
  using Lanes = std::conditional_t<std::is_floating_point_v<T>, FloatLanes, WordLanes>;
  static constexpr std::array<Word, 2 * words_at_once> masks{-1, -1, -1, -1, -1, -1, -1, -1};
  const WordLanes identities = WordLanes{} + identity;
  const auto fold = [](Lanes& total, const Lanes& more) __attribute__((always_inline)) {
    if constexpr (Kind == Reduction::Sum) {
      total += more;
    } else if constexpr (Kind == Reduction::Min) {
      total = more < total ? more : total;
    } else {
      total = more > total ? more : total;
    }
  };
  for (std::size_t node = 0; node < nodes; ++node) {
    const Word* next = messages + (std::max<std::size_t>(offsets[node], begin) - begin);
    std::size_t left = messages + (std::min<std::size_t>(offsets[node + 1], end) - begin) - next;
    if (coming != nullptr) __builtin_prefetch(sent + coming[next - messages]);
    // The odd ones first, without a branch, and for most lists they are all.
    const std::size_t odd = left - ((left - static_cast<std::size_t>(left != 0)) / words_at_once * words_at_once);
    std::array<Lanes, 2> totals;
    for (std::size_t half = 0; half < 2; ++half) {
      WordLanes words;
      WordLanes mask;
      std::memcpy(&words, next + (4 * half), sizeof words);
      std::memcpy(&mask, masks.data() + words_at_once - odd + (4 * half), sizeof mask);
      words = identities ^ ((words ^ identities) & mask);
      std::memcpy(&totals[half], &words, sizeof words);
    }
    for (next += odd, left -= odd; left != 0; next += words_at_once, left -= words_at_once) {
      for (std::size_t half = 0; half < 2; ++half) {
        Lanes more;
        std::memcpy(&more, next + (4 * half), sizeof more);
        fold(totals[half], more);
      }
    }
    Lanes total = totals[0];
    fold(total, totals[1]);
    fold(total, __builtin_shufflevector(total, total, 2, 3, 0, 1));
    fold(total, __builtin_shufflevector(total, total, 1, 0, 3, 2));
    results[node] = to_word(reduced<Kind, T>(load_word<T>(results, node), total[0]));
    if (offsets[node + 1] > end) return node;
  }
  return nodes;
}

SHEAF_VECTORIZED void flag_results(const Word* __restrict results, std::size_t count, Word identity,
                                   std::uint8_t* __restrict found) {
  for (std::size_t i = 0; i < count; ++i) found[i] |= static_cast<std::uint8_t>(results[i] != identity);
}

template <Reduction Kind>
std::uint64_t reduce_run(const Pull& pull, bool is_float) {
  constexpr std::size_t stretch = 512;
  const ListRun run(pull);
  const Word identity = identity_of(Kind, is_float);
  Word* results = pull.results + run.row;
  std::array<Word, stretch + words_at_once> messages;
  const std::size_t last = run.offsets[run.nodes];
  // Short lists take as long to reduce as to fetch, so the next are best fetched during that.
  const bool are_short = last - run.offsets[0] <= words_at_once * run.nodes;
  for (std::size_t begin = run.offsets[0], done = 0; begin < last; begin += stretch) {
    const std::size_t end = std::min(begin + stretch, last);
    dispatch_message(is_float, pull.weighting, [&]<class T, Weighting How>() {
      fetch_messages<T, How>(pull, begin, end, are_short ? 0 : last, identity, messages.data());
    });
    std::fill_n(messages.data() + (end - begin), words_at_once, identity);
    const Row* offsets = run.offsets + done;
    const std::size_t nodes = run.nodes - done;
    const Row* coming = are_short && end + stretch < last ? pull.link.adjacency.neighbors + end : nullptr;
    done += is_float ? reduce_lists<Kind, double>(offsets, nodes, begin, end, messages.data(), identity, results + done,
                                                  coming, pull.sent)
                     : reduce_lists<Kind, Word>(offsets, nodes, begin, end, messages.data(), identity, results + done,
                                                coming, pull.sent);
  }
  if (!pull.needs_found) return last - run.offsets[0];
  if (pull.senders != nullptr) {
    flag_results(results, run.nodes, identity, pull.found + run.row);
  } else {
    flag_edges(pull.link, pull.nodes.cells.from(run.row), run.nodes, pull.found + run.row);
  }
  return last - run.offsets[0];
}

/// 1 if the edge from `far` to `node` counts, and otherwise 0.
class Eligible {
 public:
  Eligible(const Pull& pull, bool skips_loops)
      : senders_(pull.senders != nullptr ? pull.senders : &all),
        word_mask_(pull.senders != nullptr ? no_row : 0),
        never_(skips_loops ? 0 : no_row) {}

  SHEAF_INLINE std::uint64_t operator()(Row node, Row far) const {
    return (senders_[(far / 64) & word_mask_] >> (far % 64)) & static_cast<std::uint64_t>(far != (node | never_));
  }

 private:
  static constexpr std::uint64_t all = ~std::uint64_t{0};
  const std::uint64_t* senders_;
  Row word_mask_;
  Row never_;
};

template <Reduction Kind, class T, Weighting How>
[[gnu::noinline]] std::uint64_t reduce_some(const Pull& pull) {
  const Row* neighbors = pull.link.adjacency.neighbors;
  const Word* sent = pull.sent;
  const Word* weights = pull.weights;
  Word* results = pull.results;
  std::uint8_t* found = pull.found;
  const Eligible eligible(pull, pull.link.skips_loops);
  const Word identity = identity_of(Kind, std::is_floating_point_v<T>);
  return for_each_list(pull, [=](Row row, Row node, std::size_t begin, std::size_t end) {
    T result = load_word<T>(results, row);
    std::uint64_t any = 0;
    for (std::size_t position = begin; position < end; ++position) {
      const Row far = neighbors[position];
      const std::uint64_t counts = eligible(node, far);
      const Word message = to_word(weighted<How>(load_word<T>(sent, far), weights, position));
      const Word chosen = identity ^ ((message ^ identity) & -static_cast<Word>(counts));
      result = reduced<Kind>(result, std::bit_cast<T>(chosen));
      any |= counts;
    }
    results[row] = to_word(result);
    found[row] |= static_cast<std::uint8_t>(any);
    return end - begin;
  });
}

template <Reduction Kind>
std::uint64_t reduce(const Pull& pull, bool is_float) {
  // To see a loop twice changes no least or greatest value.
  const bool takes_all = pull.senders == nullptr && !pull.link.skips_loops;
  if (ListRun::suits(pull) && (takes_all || Kind != Reduction::Sum)) return reduce_run<Kind>(pull, is_float);
  return dispatch_message(is_float, pull.weighting,
                          [&]<class T, Weighting How>() { return reduce_some<Kind, T, How>(pull); });
}

/// A node that is still looking for a sender among the edges of `range`, which is not empty.
struct Search {
  Row row;
  EdgeRange range;
};

/// Most searches end within a few edges, so those are tried without a branch, and the rest one by one.
std::uint64_t run_searches(const Pull& pull, Search* searches, std::size_t count) {
  constexpr Row probes = 4;
  constexpr int rounds = 2;
  constexpr std::size_t lead = 16;
  const Row* neighbors = pull.link.adjacency.neighbors;
  const std::uint64_t* senders = pull.senders;
  std::uint8_t* found = pull.found;
  std::uint64_t edges = 0;
  for (int round = 0; round < rounds; ++round) {
    std::size_t left = 0;
    for (std::size_t i = 0; i < count; ++i) {
      __builtin_prefetch(neighbors + searches[std::min(i + lead, count - 1)].range.begin);
      const Search search = searches[i];
      const Row size = std::min(search.range.end - search.range.begin, probes);
      std::uint64_t hit = 0;
#pragma GCC unroll 4
      for (Row probe = 0; probe < probes; ++probe) {
        const Row far = neighbors[search.range.begin + std::min(probe, size - 1)];
        hit |= senders[far / 64] >> (far % 64);
      }
      hit &= 1U;
      found[search.row] = static_cast<std::uint8_t>(hit);
      searches[left] = {.row = search.row, .range = {.begin = search.range.begin + size, .end = search.range.end}};
      left += ~hit & static_cast<std::uint64_t>(search.range.begin + size < search.range.end);
      edges += size & (hit - 1);
    }
    count = left;
  }
  for (const Search& search : std::span(searches, count)) {
    Row position = search.range.begin;
    while (position < search.range.end && !test_bit(senders, neighbors[position])) ++position;
    found[search.row] = static_cast<std::uint8_t>(position < search.range.end);
    edges += position - search.range.begin;
  }
  return edges;
}

std::uint64_t find_any(const Pull& pull) {
  if (pull.senders == nullptr) {
    flag_edges(pull.link, pull.nodes.cells, pull.nodes.size, pull.found);
    return 0;
  }
  std::array<Search, 512> searches;
  std::size_t count = 0;
  const std::uint8_t* found = pull.found;
  const std::uint64_t edges = for_each_list(pull, [&](Row row, Row /*node*/, Row begin, Row end) -> std::uint64_t {
    searches[count] = {.row = row, .range = {.begin = begin, .end = end}};
    count += static_cast<std::size_t>((begin != end) & (found[row] == 0));
    return count == searches.size() ? run_searches(pull, searches.data(), std::exchange(count, 0)) : 0;
  });
  return edges + run_searches(pull, searches.data(), count);
}

SHEAF_VECTORIZED void add_degrees(const Row* __restrict offsets, std::size_t nodes, Word* __restrict results) {
  for (std::size_t node = 0; node < nodes; ++node) results[node] += offsets[node + 1] - offsets[node];
}

std::uint64_t count_edges(const Pull& pull) {
  if (takes_run(pull)) {
    const ListRun run(pull);
    add_degrees(run.offsets, run.nodes, pull.results + run.row);
    flag_edges(pull.link, pull.nodes.cells.from(run.row), run.nodes, pull.found + run.row);
    return 0;
  }
  const Row* neighbors = pull.link.adjacency.neighbors;
  const bool skips_loops = pull.link.skips_loops;
  const bool takes_all = pull.senders == nullptr;
  const Eligible eligible(pull, skips_loops);
  Word* results = pull.results;
  std::uint8_t* found = pull.found;
  return for_each_list(pull, [=](Row row, Row node, std::size_t begin, std::size_t end) {
    std::uint64_t count = 0;
    if (takes_all) {
      count = end - begin - (skips_loops ? count_neighbor(neighbors + begin, static_cast<Row>(end - begin), node) : 0);
    } else {
      for (std::size_t position = begin; position < end; ++position) count += eligible(node, neighbors[position]);
    }
    results[row] += static_cast<Word>(count);
    found[row] |= static_cast<std::uint8_t>(count != 0);
    return takes_all ? 0 : end - begin;
  });
}

/// The messages of one link's run of lists.
struct Fetched {
  const Row* offsets;
  const Word* next;
};

/// Copies whole registers, and what goes past the end of a list is overwritten by the next.
SHEAF_VECTORIZED void interleave_lists(std::span<Fetched> links, std::size_t nodes, Word* out) {
  for (std::size_t node = 0; node < nodes; ++node) {
    for (Fetched& link : links) {
      const std::size_t size = link.offsets[node + 1] - link.offsets[node];
      const Word* in = link.next;
      std::size_t done = 0;
      do {
        std::memcpy(out + done, in + done, words_at_once * sizeof(Word));
        done += words_at_once;
      } while (done < size);
      link.next = in + size;
      out += size;
    }
  }
}

void list_runs(std::span<const Pull> pulls, Word* elements) {
  std::vector<Buffer> buffers;
  std::vector<Fetched> links;
  for (const Pull& pull : pulls) {
    const ListRun run(pull);
    Word* messages = buffers.emplace_back(Buffer::of<Word>(run.offsets[run.nodes] - run.offsets[0])).as<Word>();
    fetch_words(pull, run.offsets[0], run.offsets[run.nodes], messages);
    links.push_back({.offsets = run.offsets, .next = messages});
  }
  interleave_lists(links, pulls[0].nodes.rows.size(), elements);
}

/// Lists are sorted, so their ends have the least and the greatest id.
std::uint64_t find_extreme_id(const Pull& pull, bool greatest) {
  const Row* neighbors = pull.link.adjacency.neighbors;
  const auto base = static_cast<Word>(element_id(pull.link.far, 0));
  Word* results = pull.results;
  std::uint8_t* found = pull.found;
  return for_each_list(pull, [=](Row row, Row /*node*/, std::size_t begin, std::size_t end) {
    if (begin == end) return 0;
    results[row] =
        greatest ? std::max(results[row], base + neighbors[end - 1]) : std::min(results[row], base + neighbors[begin]);
    found[row] = 1;
    return 1;
  });
}

}  // namespace

Row push_edges(Push& push, Row room) {
  const Row count = list_edges(push, room);
  const Guard guard = push.guard;
  if (guard.kind == Guard::Kind::None) {
    Cell* __restrict far = push.far;
    const Row* __restrict neighbors = push.neighbors;
    const Row* __restrict positions = push.positions;
    const Cell first = push.far_first;
    for (std::size_t i = 0; i < count; ++i) far[i] = first + neighbors[positions[i]];
    return count;
  }
  const unsigned unwanted = guard.wanted ? 0 : 1;
  if (guard.kind == Guard::Kind::Flag) {
    const auto* flags = static_cast<const std::uint8_t*>(guard.far_values);
    return keep_edges(push, count, [=](Row /*parent*/, Row /*position*/, Row far) { return flags[far] ^ unwanted; });
  }
  if (guard.kind == Guard::Kind::Bit) {
    const auto* bits = static_cast<const std::uint64_t*>(guard.far_values);
    return keep_edges(push, count, [=](Row /*parent*/, Row /*position*/, Row far) {
      return static_cast<unsigned>(test_bit(bits, far)) ^ unwanted;
    });
  }
  const auto* bounds = static_cast<const Word*>(guard.far_values);
  return dispatch_message(guard.kind == Guard::Kind::Float, push.weighting, [&]<class T, Weighting How>() {
    const auto test = [=, sent = push.sent, weights = push.weights](Row parent, Row position, Row far) {
      const T message = weighted<How>(load_word<T>(sent, parent), weights, position);
      const T bound = load_word<T>(bounds, far);
      // A bound of NaN fails both tests, and so is the greater, as it is in the language.
      return (guard.holds >> (static_cast<unsigned>(message > bound) + static_cast<unsigned>(message >= bound))) & 1U;
    };
    return keep_edges(push, count, test, bounds);
  });
}

void make_messages(const Push& push, Row count, bool is_float, Word* messages) {
  dispatch_message(is_float, push.weighting, [&]<class T, Weighting How>() {
    for (std::size_t i = 0; i < count; ++i) {
      messages[i] = to_word(weighted<How>(load_word<T>(push.sent, push.parents[i]), push.weights, push.positions[i]));
    }
  });
}

void fetch_words(const Pull& pull, std::size_t begin, std::size_t end, Word* messages) {
  fetch_messages<Word, Weighting::None>(pull, begin, end, 0, 0, messages);
}

void list_messages(std::span<const Pull> pulls, Word* elements) {
  if (!pulls.empty() && std::ranges::all_of(pulls, takes_run)) return list_runs(pulls, elements);
  for (const Pull& pull : pulls) {
    const Row* neighbors = pull.link.adjacency.neighbors;
    const Word* sent = pull.sent;
    Word* places = pull.results;
    const bool takes_all = pull.senders == nullptr && !pull.link.skips_loops;
    const Eligible eligible(pull, pull.link.skips_loops);
    for_each_list(pull, [=](Row row, Row node, std::size_t begin, std::size_t end) {
      Word* out = elements + places[row];
      for (std::size_t position = begin; position < end; ++position) {
        const Row far = neighbors[position];
        if (takes_all || eligible(node, far) != 0) *out++ = load_word<Word>(sent, far);
      }
      places[row] = out - elements;
      return 0;
    });
  }
}

Word identity_of(Reduction reduction, bool is_float) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (reduction == Reduction::Min || reduction == Reduction::LeastId) {
    return is_float ? to_word(infinity) : std::numeric_limits<Word>::max();
  }
  if (reduction == Reduction::Max || reduction == Reduction::GreatestId) {
    return is_float ? to_word(-infinity) : std::numeric_limits<Word>::min();
  }
  return is_float ? to_word(-0.0) : 0;
}

std::uint64_t pull_edges(const Pull& pull, Reduction reduction, bool is_float) {
  switch (reduction) {
    case Reduction::Any:
      return find_any(pull);
    case Reduction::Count:
      return count_edges(pull);
    case Reduction::Sum:
      return reduce<Reduction::Sum>(pull, is_float);
    case Reduction::Min:
      return reduce<Reduction::Min>(pull, is_float);
    case Reduction::Max:
      return reduce<Reduction::Max>(pull, is_float);
    default:
      return find_extreme_id(pull, reduction == Reduction::GreatestId);
  }
}

}  // namespace sheaf::procedure
