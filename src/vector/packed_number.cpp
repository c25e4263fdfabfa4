#include "vector/packed_number.h"

#include <algorithm>
#include <array>
#include <limits>

#include "vector/short_decimal.h"

namespace sheaf {
namespace {

__extension__ using Magnitude = unsigned __int128;

/// Packs in place the digits from `first` up to `last`, the last of which counts 100^`exponent`. There is room for a
/// byte on either side. Not all are 0.
std::string_view pack_digits(char* first, char* last, int exponent, bool negative) {
  while (first != last && *first == 0) ++first;
  exponent += static_cast<int>(last - first);
  while (first != last && last[-1] == 0) --last;
  if (negative) {
    first[-1] = static_cast<char>(PackedNumber::negative - exponent);
    for (char* digit = first; digit != last; ++digit) *digit = static_cast<char>(99 - *digit);
    *last++ = '\xFF';
  } else {
    first[-1] = static_cast<char>(PackedNumber::positive + exponent);
  }
  return {first - 1, last};
}

/// `bytes` has the room.
template <class Unsigned>
std::string_view magnitude_digits(Unsigned rest, unsigned scale, bool negative, std::array<char, 24>& bytes) {
  char* last = &bytes.back();
  char* first = last;
  if (scale % 2 != 0) {
    *--first = static_cast<char>(rest % 10 * 10);
    rest /= 10;
  }
  for (; rest != 0; rest /= 100) *--first = static_cast<char>(rest % 100);
  return pack_digits(first, last, -static_cast<int>((scale + 1) / 2), negative);
}

/// A number as a count of 10^-9, rounded down and held within the limit.
struct Fixed {
  Units count;
  bool is_short;
};

/// `magnitude` is rounded toward zero, and `is_exact` says whether that left it as it was.
Fixed signed_fixed(Magnitude magnitude, bool is_exact, bool negative) {
  if (magnitude >= static_cast<Magnitude>(fixed_limit)) return {negative ? -fixed_limit : fixed_limit, false};
  const auto count = static_cast<Units>(magnitude);
  return {negative ? -count - (is_exact ? 0 : 1) : count, is_exact};
}

Fixed fixed_of(const Decimal& value) {
  const std::string_view text = value.text;
  const std::size_t point = std::min(text.find('.'), text.size());
  Magnitude magnitude = 0;
  const auto add = [&](char digit) {
    magnitude = std::min<Magnitude>((magnitude * 10) + static_cast<unsigned>(digit - '0'), fixed_limit);
  };
  for (std::size_t at = text[0] == '-' ? 1 : 0; at < point; ++at) add(text[at]);
  for (std::size_t at = point + 1; at <= point + fixed_scale; ++at) add(at < text.size() ? text[at] : '0');
  return signed_fixed(magnitude, text.find_first_not_of('0', point + fixed_scale + 1) == std::string_view::npos,
                      text[0] == '-');
}

Fixed fixed_of(Magnitude magnitude, unsigned scale, bool negative) {
  if (scale <= fixed_scale) {
    return signed_fixed(
        std::min<Magnitude>(magnitude, fixed_limit) * static_cast<Magnitude>(power_of_ten(fixed_scale - scale)), true,
        negative);
  }
  if (scale - fixed_scale > quick_digits) return signed_fixed(0, magnitude == 0, negative);
  const auto divisor = static_cast<Magnitude>(power_of_ten(scale - fixed_scale));
  return signed_fixed(magnitude / divisor, magnitude % divisor == 0, negative);
}

std::optional<Units> short_units(Units fixed, unsigned scale) {
  if (scale >= fixed_scale) {
    Units units = 0;
    const bool fits = scale - fixed_scale <= quick_digits &&
                      !__builtin_mul_overflow(fixed, power_of_ten(scale - fixed_scale), &units) &&
                      units < power_of_ten(quick_digits) && units > -power_of_ten(quick_digits);
    return fits ? std::optional(units) : std::nullopt;
  }
  const auto divisor = static_cast<std::int64_t>(power_of_ten(fixed_scale - scale));
  const auto word = static_cast<std::int64_t>(fixed);
  const Units units = word == fixed ? word / divisor : fixed / divisor;
  return units * divisor == fixed ? std::optional(units) : std::nullopt;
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
  const Fixed fixed = fixed_of(value);
  const StringView start = pack_fixed(fixed.count);
  std::string packed(start.view());
  if (fixed.is_short) return packed;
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
  return packed.append(pack_digits(bytes.data() + 1, last, -static_cast<int>((scale + 1) / 2), value.text[0] == '-'));
}

StringView pack_units(Units units, unsigned scale, StringHeap& heap) {
  const Magnitude magnitude = units < 0 ? 0 - static_cast<Magnitude>(units) : static_cast<Magnitude>(units);
  const Fixed fixed = fixed_of(magnitude, scale, units < 0);
  const StringView start = pack_fixed(fixed.count);
  if (fixed.is_short) return start;
  std::array<char, 24> bytes{};
  const std::string_view digits =
      magnitude > std::numeric_limits<std::uint64_t>::max()
          ? magnitude_digits(magnitude, scale, units < 0, bytes)
          : magnitude_digits(static_cast<std::uint64_t>(magnitude), scale, units < 0, bytes);
  char* packed = heap.allocate(start.size() + digits.size());
  return StringView({packed, std::ranges::copy(digits, std::ranges::copy(start.view(), packed).out).out});
}

std::optional<Units> unpack_units(std::string_view packed, unsigned scale) {
  if (packed.size() == short_decimal_bytes) return short_units(unpack_fixed(packed), scale);
  const PackedNumber number(packed.substr(short_decimal_bytes));
  std::size_t size = number.size();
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
