#include "vector/selection.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>

namespace sheaf {
namespace {

using Lanes = Row __attribute__((vector_size(32), aligned(4)));
constexpr Row lane_count = 8;

/// For each byte, the positions of its set bits.
constexpr auto bit_positions = [] {
  std::array<std::array<Row, lane_count>, 256> table{};
  for (unsigned mask = 0; mask < table.size(); ++mask) {
    for (Row bit = 0, count = 0; bit < lane_count; ++bit) {
      if (((mask >> bit) & 1U) != 0) table[mask][count++] = bit;
    }
  }
  return table;
}();

/// Lists the rows in [begin, end) whose flag is set, eight at a time. Writes up to eight rows past the count.
SHEAF_VECTORIZED Row list_flagged(const std::uint8_t* flags, Row begin, Row end, Row* __restrict out) {
  constexpr std::uint64_t low_bits = 0x7F7F7F7F7F7F7F7FULL;
  constexpr std::uint64_t gather_high_bits = 0x0002040810204081ULL;
  std::size_t count = 0;
  Row row = begin;
  for (; row + lane_count <= end; row += lane_count) {
    std::uint64_t word = 0;
    std::memcpy(&word, flags + row, sizeof word);
    const std::uint64_t nonzero = (((word & low_bits) + low_bits) | word) & ~low_bits;
    const auto mask = static_cast<unsigned>((nonzero * gather_high_bits) >> 56U);
    Lanes rows;
    std::memcpy(&rows, bit_positions[mask].data(), sizeof rows);
    rows += row;
    std::memcpy(out + count, &rows, sizeof rows);
    count += std::popcount(mask);
  }
  for (; row < end; ++row) {
    out[count] = row;
    count += static_cast<std::size_t>(flags[row] != 0);
  }
  return static_cast<Row>(count);
}

}  // namespace

Selection Selection::within(Row begin, Row end) const {
  if (const Row* list = rows()) {
    const Row* first = std::lower_bound(list, list + count_, begin);
    const Row* last = std::lower_bound(first, list + count_, end);
    return slice(static_cast<Row>(first - list), static_cast<Row>(last - list));
  }
  begin = std::max(begin, first_);
  return range(begin, std::max(begin, std::min(end, first_ + count_)));
}

Selection Selection::without(const Selection& other) const {
  if (other.empty() || empty()) return *this;
  const Row begin = begin_row();
  const Buffer buffer = Buffer::of_zeros<std::uint8_t>(end_row() - begin);
  auto* removed = buffer.as<std::uint8_t>();
  other.within(begin, end_row()).for_each([&](std::size_t row) { removed[row - begin] = 1; });
  return filter([&](std::size_t row) { return removed[row - begin] == 0; });
}

Selection Selection::merged(const Selection& other) const {
  if (other.empty()) return *this;
  if (empty()) return other;
  const Buffer buffer = Buffer::of<std::uint8_t>(std::max(end_row(), other.end_row()));
  auto* flags = buffer.as<std::uint8_t>();
  const Selection both = range(std::min(begin_row(), other.begin_row()), std::max(end_row(), other.end_row()));
  std::memset(flags + both.begin_row(), 0, both.size());
  for (const Selection* side : {this, &other}) side->for_each([&](std::size_t row) { flags[row] = 1; });
  return both.where(flags);
}

Buffer Selection::to_buffer() const {
  if (rows_) return rows_.from_byte(first_ * sizeof(Row));
  Buffer list = Buffer::of<Row>(count_);
  std::iota(list.as<Row>(), list.as<Row>() + count_, first_);
  return list;
}

Selection Selection::where(const std::uint8_t* flags) const {
  if (rows_) return filter([flags](std::size_t row) { return flags[row] != 0; });
  Buffer kept = Buffer::of<Row>(count_);
  const Row count = list_flagged(flags, first_, first_ + count_, kept.as<Row>());
  return of(std::move(kept), count);
}

}  // namespace sheaf
