#include "procedure/kernel/active_set.h"

#include <algorithm>

namespace sheaf::procedure {
namespace {

constexpr std::uint64_t all_bits = ~std::uint64_t{0};

/// Calls `visit(word, mask)` for the words that hold the bits from `begin` up to `end`.
template <class Visit>
void for_each_word(std::size_t begin, std::size_t end, Visit visit) {
  for (std::size_t word = begin / 64; word * 64 < end; ++word) {
    std::uint64_t mask = all_bits;
    if (word * 64 < begin) mask &= all_bits << (begin % 64);
    if (end < (word + 1) * 64) mask &= ~(all_bits << (end % 64));
    visit(word, mask);
  }
}

SHEAF_INLINE Row* list_bits(std::uint64_t bits, Row first, Row* out) {
  if (bits == all_bits) {
    for (Row bit = 0; bit < 64; ++bit) out[bit] = first + bit;
    return out + 64;
  }
  for (; bits != 0; bits &= bits - 1) *out++ = first + static_cast<Row>(std::countr_zero(bits));
  return out;
}

}  // namespace

std::span<const Cell> ActiveSet::list() {
  if (!listed_) {
    list_.resize(size_);
    Cell* out = list_.data();
    for (std::size_t word = 0; word < bits_.size(); ++word) out = list_bits(bits_[word], word * 64, out);
    listed_ = true;
  }
  return {list_.data(), size_};
}

void ActiveSet::clear() {
  if (listed_ && size_ < bits_.size() / 8) {
    for (Row i = 0; i < size_; ++i) bits_[list_[i] / 64] = 0;
  } else {
    std::ranges::fill(bits_, 0);
  }
  listed_ = true;
  size_ = 0;
}

void ActiveSet::add(std::span<const Cell> cells) {
  if (is_dense()) listed_ = false;
  std::uint64_t* __restrict bits = bits_.data();
  std::size_t size = size_;
  const auto insert = [&](Cell cell) {
    const std::uint64_t word = bits[cell / 64];
    bits[cell / 64] = word | (std::uint64_t{1} << (cell % 64));
    size += (~word >> (cell % 64)) & 1U;
  };
  if (listed_) {
    if (list_.size() < size + cells.size()) list_.resize(size + cells.size());
    Cell* __restrict list = list_.data();
    for (const Cell cell : cells) {
      list[size] = cell;
      insert(cell);
    }
  } else {
    for (const Cell cell : cells) insert(cell);
  }
  size_ = static_cast<Row>(size);
}

void ActiveSet::add(ActiveSet& other) {
  if (&other == this) return;
  if (!other.is_dense()) return add(other.list());
  begin_marking();
  for (std::size_t word = 0; word < bits_.size(); ++word) bits_[word] |= other.bits_[word];
  end_marking();
}

void ActiveSet::end_marking() {
  std::size_t size = 0;
  for (const std::uint64_t word : bits_) size += std::popcount(word);
  size_ = static_cast<Row>(size);
}

void ActiveSet::mark(Cell first, const Selection& rows) {
  if (rows.empty()) return;
  std::uint64_t* bits = bits_.data();
  if (rows.is_dense()) {
    for_each_word(std::size_t{first} + rows.begin_row(), std::size_t{first} + rows.end_row(),
                  [&](std::size_t word, std::uint64_t mask) { bits[word] |= mask; });
    return;
  }
  // The word in hand stays in a register, as reading back each store would be the longest chain of the loop.
  const Row* list = rows.rows();
  const Row count = rows.size();
  for (Row i = 0; i < count;) {
    const Cell word = (first + list[i]) / 64;
    std::uint64_t marks = 0;
    for (; i < count && (first + list[i]) / 64 == word; ++i) marks |= std::uint64_t{1} << ((first + list[i]) % 64);
    bits[word] |= marks;
  }
}

Selection select_bits(const std::uint64_t* bits, std::size_t first, Row count) {
  Row found = 0;
  for_each_word(first, first + count,
                [&](std::size_t word, std::uint64_t mask) { found += std::popcount(bits[word] & mask); });
  if (found == 0 || found == count) return Selection::all(found);
  Buffer rows = Buffer::of<Row>(found);
  Row* out = rows.as<Row>();
  for_each_word(first, first + count, [&](std::size_t word, std::uint64_t mask) {
    out = list_bits(bits[word] & mask, static_cast<Row>((word * 64) - first), out);
  });
  return Selection::of(std::move(rows), found);
}

}  // namespace sheaf::procedure
