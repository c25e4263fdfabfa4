#include "vector/arrow_decimal.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "vector/decimal.h"
#include "vector/packed_number.h"

namespace sheaf {
namespace {

void negate_bytes(std::span<unsigned char> bytes) {
  unsigned carry = 1;
  for (unsigned char& byte : bytes) {
    carry += static_cast<unsigned char>(~byte);
    byte = static_cast<unsigned char>(carry);
    carry >>= 8U;
  }
}

}  // namespace

unsigned arrow_precision(const Type& type) {
  return std::min(whole_digits(type) + type.limits().scale, TypeLimits::most_digits);
}

std::size_t arrow_width(const Type& type) {
  if (type.limits().bits == 64) return 8;
  return arrow_precision(type) <= quick_digits ? 16 : 32;
}

void write_arrow_decimal(std::string_view packed, const Type& type, std::span<unsigned char> out) {
  if (const std::optional<Units> units = unpack_units(packed, type.limits().scale)) {
    std::ranges::fill(out, *units < 0 ? 0xFF : 0);
    std::memcpy(out.data(), &*units, std::min(out.size(), sizeof(Units)));
    return;
  }
  const Decimal number = unpack_decimal(packed, type);
  const auto fitted = fit_decimal(number, Type::decimal(arrow_precision(type), type.limits().scale));
  if (!fitted || compare_numbers(*fitted, number) != 0) {
    throw Error(status::numeric_out_of_range, fmt::format("{} has too many digits for an Arrow decimal", number.text),
                std::nullopt, "CAST it to STRING");
  }
  std::ranges::fill(out, 0);
  for (const char c : fitted->text) {
    if (c < '0') continue;
    auto carry = static_cast<unsigned>(c - '0');
    for (unsigned char& byte : out) {
      carry += byte * 10U;
      byte = static_cast<unsigned char>(carry);
      carry >>= 8U;
    }
  }
  if (sign_of(number) < 0) negate_bytes(out);
}

std::string read_arrow_decimal(std::span<const unsigned char> bytes, int scale) {
  std::vector<unsigned char> rest(bytes.begin(), bytes.end());
  const bool negative = !rest.empty() && rest.back() >= 0x80;
  if (negative) negate_bytes(rest);
  std::string digits;
  while (!rest.empty()) {
    unsigned carry = 0;
    for (auto byte = rest.rbegin(); byte != rest.rend(); ++byte) {
      carry = (carry << 8U) | *byte;
      *byte = static_cast<unsigned char>(carry / 10);
      carry %= 10;
    }
    digits += static_cast<char>('0' + carry);
    while (!rest.empty() && rest.back() == 0) rest.pop_back();
  }
  if (negative) digits += '-';
  std::ranges::reverse(digits);
  return fmt::format("{}e{}", digits, -scale);
}

}  // namespace sheaf
