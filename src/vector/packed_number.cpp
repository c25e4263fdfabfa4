#include "vector/packed_number.h"

#include <algorithm>
#include <array>
#include <limits>

#include "vector/decimal.h"

namespace sheaf {
namespace {

__extension__ using Magnitude = unsigned __int128;

/// Packs in place the digits from `first` up to `last`, the last of which counts 100^`exponent`. There is room for a
/// byte on either side.
std::string_view pack_digits(char* first, char* last, int exponent, bool negative) {
  while (first != last && *first == 0) ++first;
  exponent += static_cast<int>(last - first);
  while (first != last && last[-1] == 0) --last;
  if (first == last) {
    first[-1] = static_cast<char>(PackedNumber::zero);
  } else if (negative) {
    first[-1] = static_cast<char>(PackedNumber::negative - exponent);
    for (char* digit = first; digit != last; ++digit) *digit = static_cast<char>(99 - *digit);
    *last++ = '\xFF';
  } else {
    first[-1] = static_cast<char>(PackedNumber::positive + exponent);
  }
  return {first - 1, last};
}

template <class Unsigned>
StringView pack_magnitude(Unsigned rest, unsigned scale, bool negative, StringHeap& heap) {
  std::array<char, 24> bytes{};
  char* last = &bytes.back();
  char* first = last;
  if (scale % 2 != 0) {
    *--first = static_cast<char>(rest % 10 * 10);
    rest /= 10;
  }
  for (; rest != 0; rest /= 100) *--first = static_cast<char>(rest % 100);
  return heap.add(pack_digits(first, last, -static_cast<int>((scale + 1) / 2), negative));
}

}  // namespace

Units power_of_ten(unsigned exponent) {
  static constexpr auto powers = [] {
    std::array<Units, quick_digits + 1> table{1};
    for (std::size_t i = 1; i < table.size(); ++i) table[i] = table[i - 1] * 10;
    return table;
  }();
  return powers[exponent];
}

std::string pack_decimal(const Decimal& value) {
  const unsigned scale = scale_of(value);
  std::string bytes((value.text.size() / 2) + 4, '\0');
  char* last = &bytes.back();
  std::size_t place = scale % 2;  // In decimal digits from the right.
  for (auto c = value.text.rbegin(); c != value.text.rend(); ++c) {
    if (*c < '0') continue;
    char& digit = *(last - 1 - (place / 2));
    digit = static_cast<char>(digit + ((*c - '0') * (place % 2 == 0 ? 1 : 10)));
    ++place;
  }
  return std::string(pack_digits(bytes.data() + 1, last, -static_cast<int>((scale + 1) / 2), value.text[0] == '-'));
}

StringView pack_units(Units units, unsigned scale, StringHeap& heap) {
  const Magnitude magnitude = units < 0 ? 0 - static_cast<Magnitude>(units) : static_cast<Magnitude>(units);
  if (magnitude > std::numeric_limits<std::uint64_t>::max()) return pack_magnitude(magnitude, scale, units < 0, heap);
  return pack_magnitude(static_cast<std::uint64_t>(magnitude), scale, units < 0, heap);
}

std::optional<Units> unpack_units(std::string_view packed, unsigned scale) {
  const PackedNumber number(packed);
  std::size_t size = number.size();
  if (size == 0) return 0;
  const int shift = number.last_exponent() + static_cast<int>(scale);
  const int digits = (2 * static_cast<int>(size)) + shift - (number[0] < 10 ? 1 : 0);
  if (shift < -1 || digits > static_cast<int>(quick_digits)) return std::nullopt;
  if (shift == -1 && number[--size] % 10 != 0) return std::nullopt;

  constexpr std::size_t digits_in_word = 9;
  std::uint64_t head = 0;
  std::size_t next = 0;
  for (; next < std::min(size, digits_in_word); ++next) head = (head * 100) + number[next];
  Units units = head;
  for (; next < size; ++next) units = (units * 100) + number[next];
  units = shift == -1 ? (units * 10) + (number[size] / 10) : units * power_of_ten(static_cast<unsigned>(shift));
  return number.is_negative() ? -units : units;
}

}  // namespace sheaf
