#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sheaf {

// Conversions between numbers that give nothing if the value would change.

inline std::optional<std::int64_t> exact_integer(double value) {
  constexpr double limit = 0x1p63;
  if (!(value >= -limit && value < limit)) return std::nullopt;
  const auto integer = static_cast<std::int64_t>(value);
  return static_cast<double>(integer) == value ? std::optional(integer) : std::nullopt;
}

inline std::optional<double> exact_float(std::int64_t value) {
  const auto real = static_cast<double>(value);
  return exact_integer(real) == value ? std::optional(real) : std::nullopt;
}

/// The float nearest to the decimal number `text`, if printing it gives the same significant digits again.
std::optional<double> exact_float(std::string_view text);

/// The float nearest to `digits` / 10^`scale`, if one division gives it and it is sure to print as those digits.
std::optional<double> short_decimal(std::int64_t digits, int scale);

}  // namespace sheaf
