#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "base/simd.h"
#include "vector/decimal.h"

namespace sheaf {

// A packed number starts with 12 bytes: its count of 10^-9, rounded down and held within `fixed_limit`, plus 2^95, with
// the high byte first. If that count is exact and below the limit, the number is short and ends there, so it is inline
// and as good as an integer. Any other goes on with its digits (packed_number.h). That is part of the file format.

inline constexpr unsigned fixed_scale = 9;
inline constexpr std::int64_t fixed_one = 1'000'000'000;
inline constexpr Units fixed_limit = Units{30} * fixed_one * fixed_one * fixed_one;
inline constexpr std::uint32_t short_decimal_bytes = 12;
static_assert(short_decimal_bytes == StringView::inline_capacity);

/// `fixed` is no further from 0 than the limit.
SHEAF_INLINE StringView pack_fixed(Units fixed) {
  const std::uint64_t high = std::byteswap(static_cast<std::uint32_t>(fixed >> 64U) ^ 0x8000'0000U);
  return std::bit_cast<StringView>(std::array<std::uint64_t, 2>{short_decimal_bytes | (high << 32U),
                                                                std::byteswap(static_cast<std::uint64_t>(fixed))});
}

/// From the first 4 and the next 8 bytes, as they are loaded.
SHEAF_INLINE Units unpack_fixed(std::uint32_t high, std::uint64_t low) {
  return (Units{static_cast<std::int32_t>(std::byteswap(high) ^ 0x8000'0000U)} << 64U) | std::byteswap(low);
}

/// Has meaning if `packed` is inline, which is to say short.
SHEAF_INLINE Units unpack_fixed(const StringView& packed) {
  return unpack_fixed(static_cast<std::uint32_t>(packed.head() >> 32U), packed.tail());
}

inline Units unpack_fixed(std::string_view packed) {
  std::uint32_t high = 0;
  std::uint64_t low = 0;
  std::memcpy(&high, packed.data(), sizeof high);
  std::memcpy(&low, packed.data() + sizeof high, sizeof low);
  return unpack_fixed(high, low);
}

/// Divides multiples of a power of ten by it, with a shift and a multiplication.
class ExactDivisor {
 public:
  constexpr explicit ExactDivisor(unsigned exponent) : shift_(exponent) {
    constexpr std::uint64_t inverse_of_five = 0xCCCC'CCCC'CCCC'CCCD;
    for (unsigned i = 0; i < exponent; ++i) inverse_ *= inverse_of_five;
  }
  [[nodiscard]] SHEAF_INLINE std::int64_t divide(std::int64_t multiple) const {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(multiple >> shift_) * inverse_);
  }

 private:
  unsigned shift_;
  std::uint64_t inverse_ = 1;
};

}  // namespace sheaf
