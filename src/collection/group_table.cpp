#include "collection/group_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "collection/bit_packing.h"
#include "collection/tasks.h"

namespace sheaf {
namespace {

constexpr Row most_groups = (Row{1} << 31U) - (Row{1} << 24U);

/// Adds one key's codes to `words`, or starts them, and returns the bits that did not fit `mask`.
SHEAF_VECTORIZED std::uint64_t pack_codes(KeyCodes codes, std::size_t count, std::int64_t base, std::uint64_t mask,
                                          unsigned shift, bool starts, std::uint64_t* __restrict words) {
  std::uint64_t all = 0;
  const std::uint64_t kept = starts ? 0 : ~0ULL;
  const auto put = [&](std::size_t i, std::uint64_t offset) __attribute__((always_inline)) {
    all |= offset;
    words[i] = (words[i] & kept) | ((offset & mask) << shift);
  };
  if (codes.nulls == nullptr) {
    for (std::size_t i = 0; i < count; ++i) put(i, distance(base, codes.values[i]));
  } else {
    for (std::size_t i = 0; i < count; ++i) put(i, distance(base, codes.values[i]) & (codes.nulls[i] - 1ULL));
  }
  return all & ~mask;
}

bool all_constant(std::span<const VectorPtr> keys) {
  return std::ranges::all_of(keys, [](const VectorPtr& key) { return key->encoding == Encoding::Constant; });
}

/// Moves `ids`, which go by position, to their rows.
void scatter(const Row* ids, const Selection& rows, Row* groups) {
  rows.for_each([&](std::size_t row) { groups[row] = *ids++; });
}

}  // namespace

GroupTable::GroupTable(std::span<const KeyShape> shapes, Use use) : use_(use) {
  keys_.reserve(shapes.size());
  for (const KeyShape& shape : shapes) {
    Key& key = keys_.emplace_back();
    key.column = KeyColumn::make(shape);
    key.has_range = shape.count != 0;
    if (key.has_range) key.code = {.base = shape.first, .bits = static_cast<unsigned>(std::bit_width(shape.count - 1))};
  }
}

void GroupTable::insert(std::span<const VectorPtr> keys, const Selection& rows, Row* groups) {
  if (rows.empty()) return;
  if (!all_constant(keys)) return insert_varied(keys, rows, groups);
  insert_varied(keys, rows.slice(0, 1), groups);
  if (groups != nullptr) std::fill(groups + rows.begin_row(), groups + rows.end_row(), Row{groups[rows[0]]});
}

void GroupTable::insert_varied(std::span<const VectorPtr> keys, const Selection& rows, Row* groups) {
  const Row count = rows.size();
  if (std::uint64_t{size_} + count > most_groups) {
    throw Error(status::limit_exceeded, fmt::format("there cannot be more than {} distinct keys", most_groups));
  }
  rows_seen_ += count;
  prepare(scratch_, count);
  for (std::size_t k = 0; k < keys_.size(); ++k) {
    scratch_.codes_[k] = keys_[k].column->encode(keys[k], rows, scratch_.keys_[k]);
  }
  if (words_ == 0 || !pack(scratch_, count)) {
    for (std::size_t k = 0; k < keys_.size(); ++k) widen(keys_[k], scratch_.codes_[k], count);
    rebuild();
    pack(scratch_, count);
  } else if (best_form() != index_.form()) {
    rebuild();
  }

  const bool in_place = groups != nullptr && rows.is_dense();
  Row* ids = in_place ? groups + rows.begin_row() : scratch_.ids_.data();
  const Row added = index_.insert(scratch_.words_.data(), count, ids, scratch_.fresh_.data());
  if (groups != nullptr && !in_place) scatter(ids, rows, groups);
  if (added == 0) return;

  const std::span<const Row> positions(scratch_.fresh_.data(), added);
  const std::span<Row> fresh_rows(scratch_.ids_.data(), added);
  std::ranges::transform(positions, fresh_rows.begin(), [&](Row position) { return rows[position]; });
  for (std::size_t k = 0; k < keys_.size(); ++k) {
    keys_[k].column->keep(keys[k], fresh_rows, scratch_.codes_[k], positions);
  }
  size_ += added;
}

void GroupTable::find(std::span<const VectorPtr> keys, const Selection& rows, Row* groups, Scratch& scratch) const {
  if (rows.empty()) return;
  if (size_ == 0) return rows.for_each([&](std::size_t row) { groups[row] = absent; });
  const Row count = rows.size();
  prepare(scratch, count);
  for (std::size_t k = 0; k < keys_.size(); ++k) {
    scratch.codes_[k] = keys_[k].column->look_up(keys[k], rows, scratch.keys_[k]);
  }
  const bool all_fit = pack(scratch, count);
  Row* ids = rows.is_dense() ? groups + rows.begin_row() : scratch.ids_.data();
  index_.find(scratch.words_.data(), count, ids);
  for (std::size_t k = 0; !all_fit && k < keys_.size(); ++k) {
    const KeyCodes codes = scratch.codes_[k];
    const Key& key = keys_[k];
    const std::uint64_t mask = low_mask(key.code.bits);
    for (std::size_t i = 0; i < count; ++i) {
      const bool is_null = codes.nulls != nullptr && codes.nulls[i] != 0;
      const bool fits = is_null ? key.null.bits != 0 : distance(key.code.base, codes.values[i]) <= mask;
      ids[i] |= static_cast<Row>(fits) - 1;
    }
  }
  if (!rows.is_dense()) scatter(ids, rows, groups);
}

std::vector<VectorPtr> GroupTable::release_keys() {
  std::vector<VectorPtr> values;
  values.reserve(keys_.size());
  for (const Key& key : keys_) values.push_back(key.column->release());
  return values;
}

void GroupTable::prepare(Scratch& scratch, Row count) const {
  scratch.keys_.resize(keys_.size());
  scratch.codes_.resize(keys_.size());
  scratch.ids_.resize(count);
  scratch.fresh_.resize(count);
}

/// Returns whether all codes fit their fields. Those that do not are cut to fit.
bool GroupTable::pack(Scratch& scratch, Row count) const {
  scratch.words_.resize(std::size_t{words_} * count);
  bool all_fit = true;
  unsigned started = 0;
  const auto word_of = [&](const BitField& field) { return scratch.words_.data() + (std::size_t{field.word} * count); };
  for (std::size_t k = 0; k < keys_.size(); ++k) {
    const KeyCodes codes = scratch.codes_[k];
    const BitField& code = keys_[k].code;
    const BitField& null = keys_[k].null;
    all_fit &=
        pack_codes(codes, count, code.base, low_mask(code.bits), code.shift, code.word == started, word_of(code)) == 0;
    started = null.word + 1;
    std::uint64_t* __restrict words = word_of(null);
    if (null.word != code.word) std::fill_n(words, count, 0);
    if (codes.nulls == nullptr) continue;
    all_fit &= null.bits != 0;
    if (null.bits == 0) continue;
    for (std::size_t i = 0; i < count; ++i) words[i] |= std::uint64_t{codes.nulls[i]} << null.shift;
  }
  return all_fit;
}

void GroupTable::widen(Key& key, KeyCodes codes, Row count) {
  constexpr std::int64_t smallest = std::numeric_limits<std::int64_t>::min();
  constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();
  if (codes.nulls != nullptr) key.null.bits = 1;
  std::int64_t low = largest;
  std::int64_t high = smallest;
  for (std::size_t i = 0; i < count; ++i) {
    if (codes.nulls != nullptr && codes.nulls[i] != 0) continue;
    low = std::min(low, codes.values[i]);
    high = std::max(high, codes.values[i]);
  }
  BitField& field = key.code;
  const bool had_range = std::exchange(key.has_range, true);
  if (low > high) return;

  const bool falls = had_range && low < field.base;
  if (had_range) {
    const std::uint64_t span = std::min(low_mask(field.bits), distance(field.base, largest));
    low = std::min(low, field.base);
    high = std::max(high, static_cast<std::int64_t>(static_cast<std::uint64_t>(field.base) + span));
  } else if (low > 0 && low <= high / 2) {
    low = 0;  // Small natural numbers probably start there.
  }
  field.bits = static_cast<unsigned>(std::bit_width(distance(low, high)));
  // The spare room goes to the side on which the range grew, and never wraps around.
  const std::uint64_t spare = low_mask(field.bits) - distance(low, high);
  const std::uint64_t spare_above = falls ? 0 : std::min(spare, distance(high, largest));
  field.base = static_cast<std::int64_t>(static_cast<std::uint64_t>(low) -
                                         std::min(spare - spare_above, distance(smallest, low)));
}

WordIndex::Form GroupTable::best_form() const {
  constexpr unsigned most_indexed_bits = 36;
  if (bits_ > most_indexed_bits) return WordIndex::Form::Hashed;
  const std::uint64_t slots = 1ULL << bits_;
  const std::uint64_t bytes = use_ == Use::Set ? slots / 8 : slots * sizeof(Row);
  const bool pays = bytes <= 512 + (64 * std::max<std::uint64_t>(rows_seen_, expected_));
  const bool fills = bytes <= (1U << 19U) + (128 * std::uint64_t{std::max(size_, expected_)});
  const MemoryBudget* budget = MemoryBudget::current();
  const bool fits =
      budget == nullptr || bytes <= (budget->limit() / 32) + (16 * std::uint64_t{std::max(size_, expected_)});
  if (!pays || !fills || !fits) return WordIndex::Form::Hashed;
  return use_ == Use::Set ? WordIndex::Form::Bitmap : WordIndex::Form::Direct;
}

void GroupTable::rebuild() {
  // Later keys take the higher bits. No field straddles two words.
  unsigned word = 0;
  unsigned used = 0;
  for (Key& key : keys_) {
    for (BitField* field : {&key.code, &key.null}) {
      if (used + field->bits > word_bits) {
        ++word;
        used = 0;
      }
      field->word = word;
      field->shift = used % word_bits;
      used += field->bits;
    }
  }
  words_ = word + 1;
  bits_ = (word * word_bits) + used;

  const WordIndex::Form form = best_form();
  index_ = {};
  index_ = form == WordIndex::Form::Hashed ? WordIndex::hashed(words_, std::max(size_, expected_))
                                           : WordIndex::indexed(form, bits_);
  Scratch scratch;
  for_each_part(Selection::all(size_), [&](const Selection& groups) {
    prepare(scratch, groups.size());
    for (std::size_t k = 0; k < keys_.size(); ++k) {
      scratch.codes_[k] = keys_[k].column->kept_codes(groups, scratch.keys_[k]);
    }
    pack(scratch, groups.size());
    index_.insert(scratch.words_.data(), groups.size(), scratch.ids_.data(), scratch.fresh_.data());
  });
}

}  // namespace sheaf
