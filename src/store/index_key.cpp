#include "store/index_key.h"

#include <algorithm>
#include <bit>

#include "function/comparison.h"
#include "store/byte_codec.h"
#include "vector/conversion.h"
#include "vector/decimal.h"
#include "vector/typed_order.h"

namespace sheaf {
namespace {

/// Ends a string, a list or a record. It is below every byte of their contents.
constexpr char end_mark = 0;
/// Above the first byte of every value.
constexpr char past_mark = '\xFF';

/// The first byte of a value. All numbers share one.
char tag_of(TypeId type) {
  return static_cast<char>(1 + static_cast<int>(Type(type).is_numeric() ? TypeId::Int64 : type));
}

template <std::signed_integral T>
void append_signed(T number, std::string& key) {
  using Unsigned = std::make_unsigned_t<T>;
  constexpr Unsigned sign = Unsigned{1} << ((sizeof(T) * 8) - 1);
  const Unsigned bytes = std::byteswap(static_cast<Unsigned>(static_cast<Unsigned>(number) ^ sign));
  key.append(reinterpret_cast<const char*>(&bytes), sizeof bytes);
}

/// The nearest float, and twice how far the number is from that. An odd remainder lies between two whole distances.
void append_number(double nearest, std::int16_t remainder, std::string& key) {
  append_signed(ordinal(nearest), key);
  append_signed(remainder, key);
}

void append_text(std::string_view text, std::string& key) {
  const std::size_t start = key.size();
  key.append(text);
  // UTF-8 has no byte 0xFF, so this frees 0.
  for (char& byte : std::span(key).subspan(start)) byte = static_cast<char>(static_cast<unsigned char>(byte) + 1U);
  key.push_back(end_mark);
}

/// A 0 is followed by a 1, so that two of them can end the bytes.
void append_bytes(std::string_view bytes, std::string& key) {
  for (const char byte : bytes) {
    key.push_back(byte);
    if (byte == end_mark) key.push_back(1);
  }
  key.append(2, end_mark);
}

void append_decimal(const Decimal& number, std::string& key) {
  constexpr std::int64_t farthest = 16'000;
  const double nearest = to_float(number);
  const Decimal distance = subtract(number, to_decimal(nearest).value_or(Decimal{}));
  const std::int64_t whole = std::clamp(
      exact_integer(rescale(distance, 0, Rounding::Down)).value_or(sign_of(distance) * farthest), -farthest, farthest);
  const bool told = std::abs(whole) < farthest && exact_integer(distance);
  append_number(nearest, static_cast<std::int16_t>((2 * whole) + (told ? 0 : 1)), key);
  if (!told) append_bytes(pack_decimal(number), key);
}

void append_members(const Value& nested, std::string& key) {
  if (nested.type_id() == TypeId::List) {
    for (const Value& item : nested.as<List>()) append_index_key(item, key);
  } else if (nested.type_id() == TypeId::Map) {
    for (const auto& [name, member] : sorted_by_key(nested.as<Map>())) {
      append_index_key(name, key);
      append_index_key(member, key);
    }
  } else {
    // A record gains null fields when its column's type grows, and its key must not change then.
    Record fields = nested.as<Record>();
    std::erase_if(fields, [](const auto& field) { return field.second.is_null(); });
    std::ranges::sort(fields, {}, &Record::value_type::first);
    for (const auto& [name, member] : fields) {
      key.push_back(tag_of(TypeId::String));
      append_text(name, key);
      append_index_key(member, key);
    }
  }
  key.push_back(end_mark);
}

}  // namespace

void append_index_key(const Cell& cell, std::string& key) {
  key.push_back(tag_of(cell.type));
  const auto integer = static_cast<std::int64_t>(cell.bits);
  switch (cell.type) {
    case TypeId::Null:
      return;
    case TypeId::Bool:
      return key.push_back(static_cast<char>(integer));
    case TypeId::Int64: {
      const auto nearest = static_cast<double>(integer);
      // The float may be 2^63, which only the unsigned type holds.
      const auto whole = integer < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(nearest))
                                     : static_cast<std::uint64_t>(nearest);
      return append_number(nearest, static_cast<std::int16_t>(2 * (cell.bits - whole)), key);
    }
    case TypeId::Float64:
      return append_number(std::bit_cast<double>(cell.bits), 0, key);
    case TypeId::String:
      return append_text(cell.bytes(), key);
    case TypeId::Decimal:
      return append_decimal(cell.value().as<Decimal>(), key);
    case TypeId::Bytes:
      return append_bytes(cell.bytes(), key);
    case TypeId::List:
    case TypeId::Record:
    case TypeId::Map:
      return append_members(cell.value(), key);
    default:
      return append_signed(integer, key);
  }
}

void append_index_key(const Value& value, std::string& key) {
  std::string bytes;
  ByteWriter(bytes).value(value);
  append_index_key(ByteReader(bytes).cell(), key);
}

KeyRange KeyRange::starting_with(std::string_view prefix) {
  return {.low = std::string(prefix), .high = std::string(prefix) + past_mark};
}

std::optional<KeyRange> KeyRange::of(const IndexRange& range) {
  std::string prefix;
  for (const Value& value : range.equal) {
    // A null, even inside a list, equals nothing.
    if (holds_element(value) || values_equal(value, value) != true) return std::nullopt;
    append_index_key(value, prefix);
  }
  if (!range.lower && !range.upper) return starting_with(prefix);

  // Only values of a bound's own kind compare with it.
  const char tag = tag_of((range.lower ? range.lower : range.upper)->value.type_id());
  KeyRange keys{.low = prefix + tag, .high = prefix + static_cast<char>(tag + 1)};
  const auto narrow = [&](const std::optional<IndexRange::Bound>& bound, std::string& key, bool past_if_inclusive) {
    if (!bound) return true;
    if (bound->value.is_null() || tag_of(bound->value.type_id()) != tag) return false;
    key = prefix;
    append_index_key(bound->value, key);
    if (bound->inclusive == past_if_inclusive) key.push_back(past_mark);
    return true;
  };
  if (!narrow(range.lower, keys.low, false) || !narrow(range.upper, keys.high, true)) return std::nullopt;
  return keys;
}

}  // namespace sheaf
