#include "vector/decimal.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

// GCC cannot see that a number's inline limbs are copied only while it is small.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wstringop-overread"
#include <boost/multiprecision/cpp_int.hpp>
#pragma GCC diagnostic pop

#include "vector/packed_number.h"
#include "vector/scalar_text.h"
#include "vector/short_decimal.h"

namespace sheaf {
namespace {

using Big = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;

/// Of UINT256.
constexpr std::size_t most_whole_digits = 78;
constexpr std::string_view decimal_digits = "0123456789";

Big big_power(unsigned exponent) { return boost::multiprecision::pow(Big(10), exponent); }

/// The number in units of 10^-`scale`, which is at least its own scale.
Big units_of(const Decimal& value, unsigned scale) {
  Big units = 0;
  std::uint64_t group = 0;
  std::uint64_t shift = 1;
  for (const char c : value.text) {
    if (c < '0') continue;
    group = (group * 10) + static_cast<std::uint64_t>(c - '0');
    shift *= 10;
    if (shift == 1'000'000'000'000'000'000) units = (units * std::exchange(shift, 1)) + std::exchange(group, 0);
  }
  units = (units * shift) + group;
  if (scale > scale_of(value)) units *= big_power(scale - scale_of(value));
  return value.text[0] == '-' ? Big(-units) : units;
}

/// `digits` count units of 10^-`scale`.
Decimal from_digits(bool negative, std::string digits, std::size_t scale, bool is_integer) {
  digits.erase(0, digits.find_first_not_of('0'));
  negative = negative && !digits.empty();
  if (digits.size() <= scale) digits.insert(0, scale + 1 - digits.size(), '0');
  if (scale > 0) digits.insert(digits.size() - scale, 1, '.');
  if (negative) digits.insert(0, 1, '-');
  return {.text = std::move(digits), .is_integer = is_integer && scale == 0};
}

/// `units` of 10^-`scale`, with `wanted` digits after the point, or more if it needs them.
Decimal from_units(Units units, unsigned scale, unsigned wanted, bool is_integer) {
  std::string digits = fmt::to_string(units).substr(units < 0 ? 1 : 0);
  for (; scale > wanted && (digits.empty() || digits.back() == '0'); --scale) {
    if (!digits.empty()) digits.pop_back();
  }
  if (scale < wanted) digits.append(wanted - std::exchange(scale, wanted), '0');
  return from_digits(units < 0, std::move(digits), scale, is_integer);
}

Decimal from_units(const Big& units, unsigned scale, bool is_integer) {
  return from_digits(units < 0, Big(abs(units)).str(), scale, is_integer);
}

Big quotient(const Big& dividend, const Big& divisor, Rounding rounding) {
  const Big whole = dividend / divisor;
  const Big rest = dividend - (whole * divisor);
  const bool negative = (dividend < 0) != (divisor < 0);
  const bool outward = rounding == Rounding::HalfAwayFromZero ? abs(rest) * 2 >= abs(divisor)
                                                              : rounding == (negative ? Rounding::Down : Rounding::Up);
  return rest != 0 && outward ? whole + (negative ? -1 : 1) : whole;
}

/// Not counting a lone 0.
std::size_t whole_digits_of(const Decimal& value) {
  const std::size_t begin = value.text[0] == '-' ? 1 : 0;
  return value.text[begin] == '0' ? 0 : std::min(value.text.find('.'), value.text.size()) - begin;
}

/// Whatever its size, but for an absurd exponent.
std::optional<Decimal> parse_unlimited(std::string_view text) {
  constexpr std::int64_t largest_exponent = 1000;
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  std::int64_t scale = 0;
  if (const std::size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    const std::optional<std::int64_t> exponent = parse_integer(text.substr(mark + 1));
    if (!exponent || *exponent < -largest_exponent || *exponent > largest_exponent) return std::nullopt;
    scale = -*exponent;
    text = text.substr(0, mark);
  }
  std::string digits(text);
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    scale += static_cast<std::int64_t>(digits.size() - point);
  }
  if (digits.empty() || digits.find_first_not_of(decimal_digits) != std::string::npos) return std::nullopt;
  if (scale < 0) digits.append(static_cast<std::size_t>(-std::exchange(scale, 0)), '0');
  return from_digits(negative, std::move(digits), static_cast<std::size_t>(scale), false);
}

bool fits_bits(const Decimal& whole, unsigned bits, bool is_unsigned) {
  if (is_unsigned && sign_of(whole) < 0) return false;
  if (whole_digits_of(whole) * 10 <= std::size_t{bits - 1} * 3) return true;
  const Big limit = boost::multiprecision::pow(Big(2), is_unsigned ? bits : bits - 1);
  const Big number = units_of(whole, 0);
  return number < limit && number >= -limit;
}

}  // namespace

std::optional<Decimal> parse_decimal(std::string_view text) {
  std::optional<Decimal> value = parse_unlimited(text);
  if (!value) return std::nullopt;
  const std::size_t most = scale_of(*value) == 0 ? most_whole_digits : TypeLimits::most_digits;
  if (whole_digits_of(*value) + scale_of(*value) > most) return std::nullopt;
  return value;
}

std::optional<Decimal> parse_wide_integer(std::string_view digits, int base) {
  const Big too_large = big_power(most_whole_digits);
  Big number = 0;
  for (const char& c : digits) {
    unsigned digit = 0;
    if (std::from_chars(&c, &c + 1, digit, base).ec != std::errc() || number > too_large) return std::nullopt;
    number = (number * base) + digit;
  }
  if (digits.empty()) return std::nullopt;
  return from_units(number, 0, true);
}

Decimal to_decimal(std::int64_t value) { return {.text = std::to_string(value), .is_integer = true}; }

std::optional<Decimal> to_decimal(double value) {
  if (!std::isfinite(value)) return std::nullopt;
  // Up to 2^53 the shortest digits of a whole number are its exact ones. Past that, they would not order as integers
  // do.
  std::array<char, 320> text{};
  const auto end = std::abs(value) < 0x1p53
                       ? std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific)
                       : std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, 0);
  return parse_unlimited({text.data(), end.ptr});
}

double to_float(const Decimal& value) { return parse_float(value.text).value_or(0); }

std::optional<std::int64_t> exact_integer(const Decimal& value) {
  const std::string_view text = value.text;
  const std::size_t point = text.find('.');
  if (point != std::string_view::npos && text.find_first_not_of('0', point + 1) != std::string_view::npos) {
    return std::nullopt;
  }
  return parse_integer(text.substr(0, point));
}

unsigned scale_of(const Decimal& value) {
  const std::size_t point = value.text.find('.');
  return point == std::string::npos ? 0 : static_cast<unsigned>(value.text.size() - point - 1);
}

int sign_of(const Decimal& value) {
  if (value.text[0] == '-') return -1;
  return value.text.find_first_not_of("0.") == std::string::npos ? 0 : 1;
}

int compare_numbers(const Decimal& left, const Decimal& right) {
  return pack_decimal(left).compare(pack_decimal(right));
}

int compare_numbers(const Decimal& left, double right) {
  const double nearest = to_float(left);
  if (nearest != right) return nearest > right ? 1 : -1;
  return compare_numbers(left, to_decimal(right).value_or(Decimal{}));
}

Decimal negate(const Decimal& value) {
  const int sign = sign_of(value);
  if (sign == 0) return value;
  return {.text = sign < 0 ? value.text.substr(1) : '-' + value.text, .is_integer = value.is_integer};
}

Decimal add(const Decimal& left, const Decimal& right) {
  const unsigned scale = std::max(scale_of(left), scale_of(right));
  return from_units(units_of(left, scale) + units_of(right, scale), scale, left.is_integer && right.is_integer);
}

Decimal subtract(const Decimal& left, const Decimal& right) { return add(left, negate(right)); }

Decimal multiply(const Decimal& left, const Decimal& right) {
  return from_units(units_of(left, 0) * units_of(right, 0), scale_of(left) + scale_of(right),
                    left.is_integer && right.is_integer);
}

Decimal divide(const Decimal& left, const Decimal& right, unsigned scale, Rounding rounding) {
  const unsigned common = std::max(scale_of(left), scale_of(right));
  return from_units(quotient(units_of(left, common + scale), units_of(right, common), rounding), scale,
                    left.is_integer && right.is_integer);
}

Decimal remainder(const Decimal& left, const Decimal& right) {
  const unsigned scale = std::max(scale_of(left), scale_of(right));
  return from_units(units_of(left, scale) % units_of(right, scale), scale, left.is_integer && right.is_integer);
}

Decimal rescale(const Decimal& value, int scale, Rounding rounding) {
  const auto own = static_cast<int>(scale_of(value));
  if (scale == own) return value;
  if (scale > own) {
    return {.text = value.text + (own == 0 ? "." : "") + std::string(static_cast<std::size_t>(scale - own), '0')};
  }
  const Big units = quotient(units_of(value, 0), big_power(static_cast<unsigned>(own - scale)), rounding);
  if (scale >= 0) return from_units(units, static_cast<unsigned>(scale), value.is_integer);
  return from_units(units * big_power(static_cast<unsigned>(-scale)), 0, value.is_integer);
}

std::optional<Decimal> fit_decimal(const Decimal& value, const Type& type) {
  const TypeLimits& limits = type.limits();
  if (!type.is_integer() && limits.precision == 0) {
    return parse_decimal(value.text) ? std::optional(value) : std::nullopt;
  }
  Decimal fitted = rescale(value, limits.scale);
  fitted.is_integer = type.is_integer();
  if (limits.precision > 0 && whole_digits_of(fitted) + limits.scale > limits.precision) return std::nullopt;
  if (type.is_integer() && !fits_bits(fitted, limits.bits == 0 ? 64 : limits.bits, limits.is_unsigned)) {
    return std::nullopt;
  }
  return fitted;
}

Type type_of(const Decimal& value) {
  const std::size_t digits = whole_digits_of(value) + scale_of(value);
  if (!value.is_integer && (digits <= TypeLimits::most_digits || scale_of(value) > 0)) {
    return Type::decimal(std::clamp<std::size_t>(digits, 1, TypeLimits::most_digits), scale_of(value));
  }
  if (fits_bits(value, 128, false)) return Type::integer(128);
  return Type::integer(256, !fits_bits(value, 256, false));
}

unsigned whole_digits(const Type& type) {
  const TypeLimits& limits = type.limits();
  if (limits.precision > 0) return limits.precision - limits.scale;
  if (!type.is_integer()) return TypeLimits::most_digits;
  const unsigned bits = (limits.bits == 0 ? 64U : limits.bits) - (limits.is_unsigned ? 0U : 1U);
  return (bits * 30103 / 100'000) + 1;
}

Decimal unpack_decimal(std::string_view packed, const Type& type) {
  if (packed.size() == short_decimal_bytes) {
    return from_units(unpack_fixed(packed), fixed_scale, type.limits().scale, type.is_integer());
  }
  const PackedNumber number(packed.substr(short_decimal_bytes));
  std::string digits;
  for (std::size_t i = 0; i < number.size(); ++i) {
    digits += {static_cast<char>('0' + (number[i] / 10)), static_cast<char>('0' + (number[i] % 10))};
  }
  int scale = -number.last_exponent();
  const int wanted = type.limits().scale;
  if (scale > wanted && digits.ends_with('0')) {
    digits.pop_back();
    --scale;
  }
  if (scale < wanted) digits.append(static_cast<std::size_t>(wanted - std::exchange(scale, wanted)), '0');
  return from_digits(number.is_negative(), std::move(digits), static_cast<std::size_t>(scale), type.is_integer());
}

Type sum_type(const Type& type) {
  const TypeLimits& limits = type.limits();
  if (type.is_integer()) return Type::integer(limits.bits <= 64 ? 128 : 256, limits.bits == 256 && limits.is_unsigned);
  if (limits.precision == 0) return TypeId::Decimal;
  return Type::decimal(limits.precision <= quick_digits ? quick_digits : TypeLimits::most_digits, limits.scale);
}

Type average_type(const Type& type) {
  const unsigned whole = std::min(whole_digits(type), TypeLimits::most_digits);
  const unsigned scale =
      std::max<unsigned>(type.limits().scale, std::min(quotient_scale, TypeLimits::most_digits - whole));
  return Type::decimal(whole + scale <= quick_digits ? quick_digits : TypeLimits::most_digits, scale);
}

void DecimalSum::add(std::string_view packed, unsigned scale, Weight weight) {
  scale_ = scale;
  // The units are never coarser than those of short numbers, which then need no division.
  if (Units total = 0; packed.size() == short_decimal_bytes && scale <= fixed_scale && weight == 1 &&
                       !__builtin_add_overflow(unpack_fixed(packed), units_, &total)) [[likely]] {
    units_ = total;
    return;
  }
  // Apart, so that the usual case sets up no frame.
  [this](std::string_view number, Weight times) __attribute__((noinline)) {
    const bool is_fixed = number.size() == short_decimal_bytes && scale_ <= fixed_scale;
    const std::optional<Units> units =
        is_fixed ? unpack_fixed(number) : unpack_units(number, std::max(scale_, fixed_scale));
    Units total = 0;
    if (units && !__builtin_mul_overflow(*units, times, &total) && !__builtin_add_overflow(total, units_, &total)) {
      units_ = total;
    } else {
      rest_ = sheaf::add(rest_, multiply(unpack_decimal(number, TypeId::Decimal), {.text = std::to_string(times)}));
    }
  }(packed, weight);
}

void DecimalSum::merge(const DecimalSum& other, Weight weight) {
  scale_ = std::max(scale_, other.scale_);
  Units total = 0;
  if (other.rest_.text == "0" && !__builtin_mul_overflow(other.units_, weight, &total) &&
      !__builtin_add_overflow(total, units_, &total)) {
    units_ = total;
    return;
  }
  rest_ = sheaf::add(rest_, multiply(other.total(), {.text = std::to_string(weight)}));
}

Decimal DecimalSum::total() const {
  return sheaf::add(from_units(units_, std::max(scale_, fixed_scale), scale_, false), rest_);
}

}  // namespace sheaf
