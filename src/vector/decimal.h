#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sheaf/value.h"
#include "vector/string_view.h"
#include "vector/weight.h"

namespace sheaf {

// Exact numbers of the Decimal family. Arithmetic on a Decimal never overflows or rounds unless it is given a scale;
// `fit_decimal` brings a result into a type.
//
// In a vector a number is packed: it is a string of bytes that compare as the numbers do, and that are the same for
// equal numbers of any types. Most are short, and are worked on as integers: see short_decimal.h.

enum class Rounding : std::uint8_t { HalfAwayFromZero, TowardZero, Down, Up };

/// Decimal or scientific notation, with as many digits after the point as were written. Nothing if the text is no
/// number, or needs more digits than any type has.
std::optional<Decimal> parse_decimal(std::string_view text);
/// A whole number from digits in base 2, 8, 10 or 16. Nothing if they are not such digits, or far too many.
std::optional<Decimal> parse_wide_integer(std::string_view digits, int base);
Decimal to_decimal(std::int64_t value);
/// The shortest number that reads back as `value`, or from 2^53 on its exact value. Nothing for NaN and the infinities.
std::optional<Decimal> to_decimal(double value);
double to_float(const Decimal& value);
/// Nothing unless it is whole and within range.
std::optional<std::int64_t> exact_integer(const Decimal& value);
/// How many digits follow the point.
unsigned scale_of(const Decimal& value);
int sign_of(const Decimal& value);

int compare_numbers(const Decimal& left, const Decimal& right);
/// A float counts as `to_decimal` of it, so that 0.1 equals the DECIMAL 0.1. NaN is the largest.
int compare_numbers(const Decimal& left, double right);

Decimal negate(const Decimal& value);
Decimal add(const Decimal& left, const Decimal& right);
Decimal subtract(const Decimal& left, const Decimal& right);
Decimal multiply(const Decimal& left, const Decimal& right);
/// `right` is not zero.
Decimal divide(const Decimal& left, const Decimal& right, unsigned scale,
               Rounding rounding = Rounding::HalfAwayFromZero);
/// Has the sign of `left`. `right` is not zero.
Decimal remainder(const Decimal& left, const Decimal& right);
/// With `scale` digits after the point. A negative scale rounds to tens, hundreds and so on.
Decimal rescale(const Decimal& value, int scale, Rounding rounding = Rounding::HalfAwayFromZero);

/// Rounded to the scale of `type`, which is of the Decimal or Int64 family. Nothing if it is then out of range.
std::optional<Decimal> fit_decimal(const Decimal& value, const Type& type);
/// The type that a value has on its own: INT128, INT256, UINT256, or a DECIMAL of just its digits.
Type type_of(const Decimal& value);
/// How many digits a value of a type of the Decimal or Int64 family can have before the point.
unsigned whole_digits(const Type& type);

std::string pack_decimal(const Decimal& value);
/// With at least the scale of `type`.
Decimal unpack_decimal(std::string_view packed, const Type& type);

// The quick way, for numbers of up to 38 digits: as integers that count units of 10^-scale.

__extension__ using Units = __int128;
/// Nothing if the number is not a whole count of units, or has too many.
std::optional<Units> unpack_units(std::string_view packed, unsigned scale);
StringView pack_units(Units units, unsigned scale, StringHeap& heap);
/// `exponent` is at most 38.
Units power_of_ten(unsigned exponent);

/// The types of `sum` and `avg` over a type of the Decimal family.
Type sum_type(const Type& type);
Type average_type(const Type& type);

/// An exact total of the packed numbers of one type.
class DecimalSum {
 public:
  /// `scale` is that of the type. `weight` is not saturated.
  void add(std::string_view packed, unsigned scale, Weight weight = 1);
  void merge(const DecimalSum& other, Weight weight = 1);
  [[nodiscard]] Decimal total() const;

 private:
  __extension__ using LooseUnits [[gnu::aligned(8)]] = __int128;
  LooseUnits units_ = 0;
  unsigned scale_ = 0;
  Decimal rest_;  // What `units_` had no room for.
};

}  // namespace sheaf
