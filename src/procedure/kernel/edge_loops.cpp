#include "procedure/kernel/edge_loops.h"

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

/// `test_of(node)` gives the test of one node's positions. Edges are listed without a branch.
template <class TestOf>
[[gnu::noinline]] Row list_edges(Push& push, Row room, TestOf test_of) {
  Row* __restrict parents = push.parents;
  Row* __restrict positions = push.positions;
  EdgeRange* ranges = push.ranges;
  std::size_t count = 0;
  Row node = push.next;
  for (const Row nodes = push.nodes; node < nodes; ++node) {
    const EdgeRange range = ranges[node];
    const std::size_t end = std::min<std::size_t>(range.end, range.begin + (room - count));
    const auto passes = test_of(node);
    for (std::size_t position = range.begin; position < end; ++position) {
      parents[count] = node;
      positions[count] = static_cast<Row>(position);
      count += passes(position);
    }
    if (end < range.end) [[unlikely]] {
      ranges[node].begin = static_cast<Row>(end);
      if (count > room / 2) break;
      --node;
    }
  }
  push.next = node;
  return static_cast<Row>(count);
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

template <Reduction Kind, class T, Weighting How>
[[gnu::noinline]] std::uint64_t reduce_all(const Pull& pull) {
  const Row* neighbors = pull.link.adjacency.neighbors;
  const Word* sent = pull.sent;
  const Word* weights = pull.weights;
  Word* results = pull.results;
  std::uint8_t* found = pull.found;
  const auto at = [=](std::size_t position) {
    return weighted<How>(load_word<T>(sent, neighbors[position]), weights, position);
  };
  return for_each_list(pull, [=](Row row, Row /*node*/, std::size_t begin, std::size_t end) {
    T result = load_word<T>(results, row);
    std::size_t position = begin;
    // A long list would wait for each step in turn.
    for (; position + 16 <= end; position += 4) {
      result = reduced<Kind>(result, reduced<Kind>(reduced<Kind>(at(position), at(position + 1)),
                                                   reduced<Kind>(at(position + 2), at(position + 3))));
    }
    for (; position < end; ++position) result = reduced<Kind>(result, at(position));
    results[row] = to_word(result);
    found[row] |= static_cast<std::uint8_t>(begin != end);
    return end - begin;
  });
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
  const bool takes_all = pull.senders == nullptr && !(Kind == Reduction::Sum && pull.link.skips_loops);
  return dispatch_message(is_float, pull.weighting, [&]<class T, Weighting How>() {
    return takes_all ? reduce_all<Kind, T, How>(pull) : reduce_some<Kind, T, How>(pull);
  });
}

std::uint64_t find_any(const Pull& pull) {
  const Row* neighbors = pull.link.adjacency.neighbors;
  const std::uint64_t* senders = pull.senders;
  std::uint8_t* found = pull.found;
  return for_each_list(pull, [=](Row row, Row /*node*/, std::size_t begin, std::size_t end) -> std::size_t {
    if (senders == nullptr) {
      found[row] |= static_cast<std::uint8_t>(begin != end);
      return 0;
    }
    if (found[row] != 0) return 0;
    std::size_t position = begin;
    while (position < end && !test_bit(senders, neighbors[position])) ++position;
    found[row] = static_cast<std::uint8_t>(position < end);
    return position - begin;
  });
}

std::uint64_t count_edges(const Pull& pull) {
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
  const Guard guard = push.guard;
  const Row* neighbors = push.neighbors;
  const auto same_for_all = [&](auto test) { return list_edges(push, room, [=](Row /*node*/) { return test; }); };
  if (guard.kind == Guard::Kind::None) return same_for_all([](std::size_t /*position*/) { return 1U; });
  const unsigned unwanted = guard.wanted ? 0 : 1;
  if (guard.kind == Guard::Kind::Flag) {
    return same_for_all([=, flags = static_cast<const std::uint8_t*>(guard.far_values)](std::size_t position) {
      return flags[neighbors[position]] ^ unwanted;
    });
  }
  if (guard.kind == Guard::Kind::Bit) {
    return same_for_all([=, bits = static_cast<const std::uint64_t*>(guard.far_values)](std::size_t position) {
      return static_cast<unsigned>(test_bit(bits, neighbors[position])) ^ unwanted;
    });
  }
  const auto* bounds = static_cast<const Word*>(guard.far_values);
  return dispatch_message(guard.kind == Guard::Kind::Float, push.weighting, [&]<class T, Weighting How>() {
    return list_edges(push, room, [=, all_sent = push.sent, weights = push.weights, holds = guard.holds](Row node) {
      return [=, sent = load_word<T>(all_sent, node)](std::size_t position) {
        const T message = weighted<How>(sent, weights, position);
        const T bound = load_word<T>(bounds, neighbors[position]);
        // A bound of NaN fails both tests, and so is the greater, as it is in the language.
        return (holds >> (static_cast<unsigned>(message > bound) + static_cast<unsigned>(message >= bound))) & 1U;
      };
    });
  });
}

void make_messages(const Push& push, Row count, bool is_float, Word* messages) {
  dispatch_message(is_float, push.weighting, [&]<class T, Weighting How>() {
    for (std::size_t i = 0; i < count; ++i) {
      messages[i] = to_word(weighted<How>(load_word<T>(push.sent, push.parents[i]), push.weights, push.positions[i]));
    }
  });
}

void list_messages(const Pull& pull, Word* elements) {
  const Row* neighbors = pull.link.adjacency.neighbors;
  const bool takes_all = pull.senders == nullptr && !pull.link.skips_loops;
  const Eligible eligible(pull, pull.link.skips_loops);
  for_each_list(pull,
                [=, sent = pull.sent, places = pull.results](Row row, Row node, std::size_t begin, std::size_t end) {
                  Word* out = elements + places[row];
                  for (std::size_t position = begin; position < end; ++position) {
                    const Row far = neighbors[position];
                    if (takes_all || eligible(node, far) != 0) *out++ = load_word<Word>(sent, far);
                  }
                  places[row] = out - elements;
                  return 0;
                });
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
