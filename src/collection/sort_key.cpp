#include "collection/sort_key.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "collection/bit_packing.h"
#include "vector/typed_order.h"

namespace sheaf {
namespace {

constexpr std::uint32_t bytes_per_word = 7;
/// The low byte of a string's word counts the bytes that are left, up to this many.
constexpr std::uint64_t string_continues = bytes_per_word + 1;

std::uint64_t string_word(const StringView& text, std::uint32_t byte) {
  const std::uint32_t left = text.size() - byte;
  std::uint64_t bytes = 0;
  if (text.is_inline()) {  // Zero-padded, and `byte` is 0 or 7.
    bytes = byte == 0 ? (text.head() >> 32U) | (text.tail() << 32U) : text.tail() >> 24U;
  } else if (left >= sizeof bytes) {
    std::memcpy(&bytes, text.data() + byte, sizeof bytes);
  } else {
    std::memcpy(&bytes, text.data() + text.size() - sizeof bytes, sizeof bytes);
    bytes >>= 8 * (sizeof bytes - left);
  }
  return (std::byteswap(bytes) & ~0xFFULL) | std::min<std::uint64_t>(left, string_continues);
}

/// INT64 values in the order of a flat vector's rows. `value_of(row)` reads one that is not null.
template <class ValueOf>
VectorPtr rank(const VectorPtr& flat, ValueOf value_of) {
  const Selection valid = not_null(flat, Selection::all(flat->size));
  Array<Row> order(valid.size());
  for (Row i = 0; i < valid.size(); ++i) order[i] = valid[i];
  const auto less = [&](Row left, Row right) { return precedes(value_of(left), value_of(right)); };
  std::ranges::sort(order, less);
  MutableVectorPtr ranks = make_flat(TypeId::Int64, flat->size);
  ranks->validity = flat->validity;
  std::int64_t next = 0;
  for (std::size_t i = 0; i < order.size(); ++i) {
    next += static_cast<std::int64_t>(i > 0 && less(order[i - 1], order[i]));
    ranks->data<std::int64_t>()[order[i]] = next;
  }
  return ranks;
}

/// A flat vector of numbers or strings that is ordered as `column` is.
VectorPtr sortable(const VectorPtr& column) {
  if (!is_primitive(column->type)) {
    const VectorPtr flat = flatten(column);
    Array<Value> values(flat->size);
    for (Row row = 0; row < flat->size; ++row) values[row] = value_at(*flat, row);
    return rank(flat, [&](Row row) -> const Value& { return values[row]; });
  }
  constexpr Row rows_per_ranked_entry = 16;
  if (column->type.id() == TypeId::String && column->encoding == Encoding::Dictionary) {
    const VectorPtr& base = column->children[0];
    if (base->recurring && base->size <= column->size / rows_per_ranked_entry) {
      return gather(rank(base, [texts = base->data<StringView>()](Row row) -> const StringView& { return texts[row]; }),
                    {column->data<Row>(), column->size});
    }
  }
  return flatten(column);
}

/// Calls `body(values)` for a flat vector of a primitive type that is not laid out as strings.
template <class Body>
void with_numbers(const Vector& flat, Body body) {
  dispatch_primitive(flat.type.id(), [&]<class T>(T /*tag*/) {
    if constexpr (!std::is_same_v<T, StringView>) body(flat.data<T>());
  });
}

}  // namespace

SortKeys::SortKeys(const Chunk& rows, std::span<const OrderBy> order) {
  for (const OrderBy& key : order) {
    const VectorPtr values = sortable(rows.columns[key.column]);
    const Selection valid = not_null(values, Selection::all(rows.size));
    if (valid.empty()) continue;
    if (valid.size() < rows.size) {
      add_field({.values = values, .is_null_flag = true, .inverted = key.nulls_first, .bits = 1});
    }
    if (has_string_layout(values->type.id())) {
      parts_.push_back({.fields = {}, .bits = word_bits, .strings = values, .descending = key.descending});
      continue;
    }
    std::int64_t low = std::numeric_limits<std::int64_t>::max();
    std::int64_t high = std::numeric_limits<std::int64_t>::min();
    with_numbers(*values, [&](const auto* data) {
      valid.for_each([&](std::size_t row) {
        low = std::min(low, ordinal(data[row]));
        high = std::max(high, ordinal(data[row]));
      });
    });
    const auto bits = static_cast<unsigned>(std::bit_width(distance(low, high)));
    if (bits != 0) add_field({.values = values, .inverted = key.descending, .base = low, .bits = bits});
  }
}

void SortKeys::add_field(BitField field) {
  if (parts_.empty() || parts_.back().bits + field.bits > word_bits) parts_.emplace_back();
  parts_.back().bits += field.bits;
  parts_.back().fields.push_back(std::move(field));
}

void SortKeys::load(Cursor cursor, std::span<SortEntry> entries) const {
  const Part& part = parts_[cursor.part];
  if (part.strings) {
    const Vector& strings = *part.strings;
    const std::uint64_t flip = part.descending ? ~0ULL : 0;
    for (SortEntry& entry : entries) {
      entry.word =
          flip ^ (strings.is_null(entry.row) ? 0 : string_word(strings.data<StringView>()[entry.row], cursor.byte));
    }
    return;
  }
  for (SortEntry& entry : entries) entry.word = 0;
  for (const BitField& field : part.fields) load_field(field, entries);
}

void SortKeys::load_field(const BitField& field, std::span<SortEntry> entries) {
  const std::uint64_t flip = field.inverted ? low_mask(field.bits) : 0;
  const auto append = [entries, flip, shift = field.bits % word_bits](auto bits_of) {
    for (SortEntry& entry : entries) entry.word = (entry.word << shift) | (bits_of(entry.row) ^ flip);
  };
  const std::uint64_t* valid = field.values->valid_bits();
  if (field.is_null_flag) return append([valid](Row row) { return std::uint64_t{!test_bit(valid, row)}; });
  with_numbers(*field.values, [&](const auto* data) {
    append([data, valid, base = field.base](Row row) {
      return valid == nullptr || test_bit(valid, row) ? distance(base, ordinal(data[row])) : 0;
    });
  });
}

SortKeys::Cursor SortKeys::next(Cursor cursor, std::uint64_t word) const {
  const Part& part = parts_[cursor.part];
  if (part.strings && ((part.descending ? ~word : word) & 0xFFU) == string_continues) {
    return {.part = cursor.part, .byte = cursor.byte + bytes_per_word};
  }
  return {.part = cursor.part + 1, .byte = 0};
}

}  // namespace sheaf
