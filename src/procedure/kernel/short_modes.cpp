#include "procedure/kernel/short_modes.h"

#include <algorithm>
#include <array>
#include <limits>

// Each lane of a register is one node, and each register one place in their lists, so that comparing all pairs of
// places takes no branch and no step across lanes.

namespace sheaf::procedure {
namespace {

/// A message less the base of its group. Above its bits there is room for a count.
using Code = std::int32_t;
using Codes = Code __attribute__((vector_size(32)));
constexpr unsigned code_bits = 27;
constexpr std::size_t lanes = 8;
constexpr std::size_t longest = 16;
/// So many nodes' messages stay in the nearest cache.
constexpr std::size_t group_nodes = 128;

struct Group {
  std::array<Word, group_nodes * longest> messages;
  std::array<Code, (group_nodes + 1) * longest> codes;
  std::array<Code, (group_nodes + 1) * longest> lists;  ///< `longest` places for each node.
  std::array<Code, group_nodes> sizes;
  std::array<Code, group_nodes> modes;
};

/// One link's lists among a group's codes.
struct Part {
  const Row* offsets;
  const Code* codes;
};

/// Whether no list is too long.
SHEAF_VECTORIZED bool measure_lists(std::span<const Part> parts, std::size_t nodes, Code* __restrict sizes) {
  std::fill_n(sizes, group_nodes, 0);
  for (const Part& part : parts) {
    const Row* __restrict offsets = part.offsets;
    for (std::size_t node = 0; node < nodes; ++node) {
      sizes[node] += static_cast<Code>(std::min<Row>(offsets[node + 1] - offsets[node], longest + 1));
    }
  }
  Code most = 0;
  for (std::size_t node = 0; node < group_nodes; ++node) most = std::max(most, sizes[node]);
  return most <= Code{longest};
}

/// Whether all the messages have codes.
SHEAF_VECTORIZED bool encode(const Word* __restrict messages, std::size_t count, Word base, Code* __restrict codes) {
  std::uint64_t all = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t code = static_cast<std::uint64_t>(messages[i]) - static_cast<std::uint64_t>(base);
    codes[i] = static_cast<Code>(code);
    all |= code;
  }
  return all >> code_bits == 0;
}

/// Register k of `places` gets the kth code from `lists` on of each of eight nodes.
SHEAF_INLINE void transpose(const Code* lists, Codes* places) {
  std::array<Codes, lanes> pairs;
  std::array<Codes, lanes> quads;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < lanes; i += 2) {
    Codes one;
    Codes other;
    std::memcpy(&one, lists + (i * longest), sizeof one);
    std::memcpy(&other, lists + ((i + 1) * longest), sizeof other);
    pairs[i] = __builtin_shufflevector(one, other, 0, 8, 1, 9, 4, 12, 5, 13);
    pairs[i + 1] = __builtin_shufflevector(one, other, 2, 10, 3, 11, 6, 14, 7, 15);
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < lanes; i += 2) {
    const std::size_t from = (i / 4 * 4) + (i / 2 % 2);
    quads[i] = __builtin_shufflevector(pairs[from], pairs[from + 2], 0, 1, 8, 9, 4, 5, 12, 13);
    quads[i + 1] = __builtin_shufflevector(pairs[from], pairs[from + 2], 2, 3, 10, 11, 6, 7, 14, 15);
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < lanes / 2; ++i) {
    places[i] = __builtin_shufflevector(quads[i], quads[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
    places[i + 4] = __builtin_shufflevector(quads[i], quads[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
  }
}

/// A place ranks by how many before it have its code, and then by how low that is.
template <std::size_t Begin, std::size_t End>
SHEAF_INLINE void rank_places(const Codes* places, const Codes& sizes, Codes& best) {
  using Bits = std::uint32_t __attribute__((vector_size(32)));
#pragma GCC unroll 16
  for (std::size_t place = Begin; place < End; ++place) {
    Codes repeats{};
#pragma GCC unroll 16
    for (std::size_t before = 0; before < place; ++before) repeats -= places[before] == places[place];
    // A place past the end holds anything, so this may wrap.
    const auto rank =
        reinterpret_cast<Codes>(reinterpret_cast<Bits>(repeats << code_bits) - reinterpret_cast<Bits>(places[place]));
    const Codes better = rank > best ? rank : best;
    best = sizes > static_cast<Code>(place) ? better : best;
  }
}

SHEAF_VECTORIZED void choose_modes(std::span<const Part> parts, std::size_t nodes, Word base, Group& group,
                                   Word* __restrict modes) {
  // Whole registers are copied, and what goes past the end of a list is overwritten or ignored.
  for (std::size_t node = 0; node < nodes; ++node) {
    Code* out = group.lists.data() + (node * longest);
    for (const Part& part : parts) {
      const Row begin = part.offsets[node];
      const Row size = part.offsets[node + 1] - begin;
      const Code* in = part.codes + (begin - part.offsets[0]);
      std::memcpy(out, in, sizeof(Codes));
      if (size > lanes) std::memcpy(out + lanes, in + lanes, sizeof(Codes));
      out += size;
    }
  }
  constexpr Code mask = (Code{1} << code_bits) - 1;
  for (std::size_t first = 0; first < nodes; first += lanes) {
    Codes sizes;
    std::memcpy(&sizes, group.sizes.data() + first, sizeof sizes);
    Code most = 0;
    for (std::size_t lane = 0; lane < lanes; ++lane) most = std::max(most, group.sizes[first + lane]);
    std::array<Codes, longest> places;
    Codes best = Codes{} - mask;
    transpose(group.lists.data() + (first * longest), places.data());
    rank_places<0, lanes>(places.data(), sizes, best);
    if (most > Code{lanes}) {
      transpose(group.lists.data() + (first * longest) + lanes, places.data() + lanes);
      rank_places<lanes, 12>(places.data(), sizes, best);
      if (most > 12) rank_places<12, longest>(places.data(), sizes, best);
    }
    best = -best & mask;
    std::memcpy(group.modes.data() + first, &best, sizeof best);
  }
  for (std::size_t node = 0; node < nodes; ++node) modes[node] = base + group.modes[node];
}

/// The least of the messages that have codes, with `message` in their middle if the range of a word allows.
Word base_around(Word message) {
  constexpr Word half = Word{1} << (code_bits - 1);
  return std::clamp(message, std::numeric_limits<Word>::min() + half, std::numeric_limits<Word>::max() - half) - half;
}

}  // namespace

bool find_short_modes(std::span<const Pull> pulls, Word* modes) {
  if (pulls.empty() || !std::ranges::all_of(pulls, takes_run)) return false;
  Group group;
  group.codes = {};
  group.lists = {};
  std::vector<Part> parts(pulls.size());
  const ListRun run(pulls[0]);
  for (std::size_t done = 0; done < run.nodes; done += group_nodes) {
    const std::size_t nodes = std::min(group_nodes, run.nodes - done);
    for (std::size_t i = 0; i < pulls.size(); ++i) parts[i].offsets = ListRun(pulls[i]).offsets + done;
    if (!measure_lists(parts, nodes, group.sizes.data())) return false;
    std::size_t count = 0;
    for (std::size_t i = 0; i < pulls.size(); ++i) {
      const Row* offsets = parts[i].offsets;
      fetch_words(pulls[i], offsets[0], offsets[nodes], group.messages.data() + count);
      parts[i].codes = group.codes.data() + count;
      count += offsets[nodes] - offsets[0];
    }
    const Word base = count != 0 ? base_around(group.messages[0]) : 0;
    if (!encode(group.messages.data(), count, base, group.codes.data())) return false;
    choose_modes(parts, nodes, base, group, modes + run.row + done);
  }
  for (const Pull& pull : pulls) flag_edges(pull.link, pull.nodes.cells.from(run.row), run.nodes, pull.found + run.row);
  return true;
}

}  // namespace sheaf::procedure
