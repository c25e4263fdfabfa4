#include "store/csr.h"

#include <array>
#include <bit>
#include <numeric>

#include "store/partition.h"

// Links are first dealt out by the high bits of `from`. Each partition is then small enough, unless it holds a hub,
// to be radix-sorted in the cache, and the counts of its last pass are its share of the offsets.

namespace sheaf {
namespace {

constexpr unsigned max_digit_bits = 11;

/// A stable counting sort of `in` into `out`, by `bits` bits of `to`.
void sort_by_digit(std::span<const Link> in, Link* out, unsigned shift, unsigned bits) {
  const Row mask = (Row{1} << bits) - 1;
  std::array<Row, std::size_t{1} << max_digit_bits> cursors;
  std::fill_n(cursors.begin(), mask + 1, 0);
  for (const Link& link : in) ++cursors[(link.to >> shift) & mask];
  std::exclusive_scan(cursors.begin(), cursors.begin() + mask + 1, cursors.begin(), Row{0});
  for (const Link& link : in) out[cursors[(link.to >> shift) & mask]++] = link;
}

/// Sorts the links of the nodes from `first_node` on, one for each of `offsets`, which it sets. `to_bits` is 0 if the
/// links are in order of `to` already.
DegreeStatistics sort_partition(std::span<Link> links, Row first_position, Row first_node, std::span<Row> offsets,
                                unsigned to_bits, Scratch& scratch) {
  std::ranges::fill(offsets, 0);
  for (const Link& link : links) ++offsets[link.from - first_node];
  DegreeStatistics degrees;
  std::uint64_t sum_of_squares = 0;
  Row end = first_position;
  for (Row& offset : offsets) {
    degrees.connected += Row{offset != 0};
    degrees.max = std::max(degrees.max, offset);
    sum_of_squares += std::uint64_t{offset} * offset;
    offset = end += offset;
  }
  degrees.sum_of_squares = static_cast<double>(sum_of_squares);
  if (links.empty()) return degrees;

  const Buffer spare = scratch.allocate<Link>(links.size());
  Link* in = links.data();
  Link* out = spare.as<Link>();
  if (degrees.max > 1 && to_bits > 0) {
    const unsigned passes = (to_bits + max_digit_bits - 1) / max_digit_bits;
    const unsigned bits = (to_bits + passes - 1) / passes;
    for (unsigned pass = 0; pass < passes; ++pass) {
      sort_by_digit({in, links.size()}, out, pass * bits, bits);
      std::swap(in, out);
    }
  }
  // From the back, which is stable and leaves each offset at the start of its list.
  for (std::size_t i = links.size(); i-- > 0;) out[--offsets[in[i].from - first_node] - first_position] = in[i];
  if (out != links.data()) std::ranges::copy_n(out, std::ssize(links), links.data());
  return degrees;
}

template <bool Reverse>
SortedLinks sort_pieces(std::vector<LinkPiece> pieces, Row nodes, unsigned to_bits, const LoadContext& load) {
  std::size_t total = 0;
  for (const LinkPiece& piece : pieces) total += piece.count;
  const std::size_t wanted =
      std::clamp<std::size_t>(std::max<std::size_t>(total, nodes / 4) / entries_per_partition, 1, max_partitions / 2);
  const unsigned shift = std::bit_width(std::max<std::size_t>(nodes / wanted, 1)) - 1;
  const std::size_t count = (std::size_t{nodes - 1} >> shift) + 1;
  const auto partitions =
      partition_entries<Link>(pieces.size(), total, count, load, [&](std::size_t piece, auto visit) {
        const unsigned own_shift = shift;  // A local, which the stores of `visit` cannot be thought to change.
        for (Link link : std::span(pieces[piece].links.as<Link>(), pieces[piece].count)) {
          if constexpr (Reverse) std::swap(link.from, link.to);
          visit(link.from >> own_shift, link);
        }
      });
  pieces.clear();

  SortedLinks sorted{.count = static_cast<Row>(total),
                     .links = partitions.entries,
                     .offsets = load.scratch.allocate<Row>(std::size_t{nodes} + 1)};
  Row* offsets = sorted.offsets.as<Row>();
  offsets[nodes] = sorted.count;
  std::vector<DegreeStatistics> degrees(count);
  run_tasks(load.work, count, total + nodes, [&](std::size_t partition) {
    const std::size_t first = partition << shift;
    const std::size_t end = std::min<std::size_t>(nodes, (partition + 1) << shift);
    degrees[partition] =
        sort_partition(partitions[partition], static_cast<Row>(partitions.starts[partition]), static_cast<Row>(first),
                       {offsets + first, offsets + end}, to_bits, load.scratch);
  });
  for (const DegreeStatistics& own : degrees) {
    sorted.degrees.connected += own.connected;
    sorted.degrees.max = std::max(sorted.degrees.max, own.max);
    sorted.degrees.sum_of_squares += own.sum_of_squares;
  }
  return sorted;
}

}  // namespace

std::vector<LinkPiece> divide_links(const Buffer& links, Row count) {
  std::vector<LinkPiece> pieces;
  for (std::size_t first = 0; first < count; first += rows_per_range) {
    pieces.push_back({.links = links.from_byte(first * sizeof(Link)),
                      .count = static_cast<Row>(std::min(rows_per_range, count - first))});
  }
  return pieces;
}

SortedLinks sort_links(std::vector<LinkPiece> pieces, Row nodes, Row far_nodes, const LoadContext& load) {
  return sort_pieces<false>(std::move(pieces), nodes, std::bit_width(far_nodes - 1), load);
}

SortedLinks reverse_links(SortedLinks forward, Row far_nodes, const LoadContext& load) {
  std::vector<LinkPiece> pieces = divide_links(forward.links, forward.count);
  forward = {};
  return sort_pieces<true>(std::move(pieces), far_nodes, 0, load);
}

}  // namespace sheaf
