#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/simd.h"
#include "vector/scalar_text.h"

#ifdef __SSE4_1__
#include <smmintrin.h>
#endif

// Values that can stand for their text, since nothing is lost by storing them instead, read from padded memory.

namespace sheaf::csv {

/// FLOAT64 holds every integer up to this.
inline constexpr std::int64_t largest_float_integer = std::int64_t{1} << 53U;

inline std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  return first == std::string_view::npos ? text.substr(0, 0)
                                         : text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

/// The `count` decimal digits, from 1 to 16, that end at `end`. Reads all 16 bytes before `end`.
SHEAF_INLINE bool read_digits(const char* end, std::size_t count, std::uint64_t& value) {
#ifdef __SSE4_1__
  static constexpr auto keep_last = [] {
    std::array<std::int8_t, 32> bytes{};
    for (std::size_t i = 16; i < bytes.size(); ++i) bytes[i] = -1;
    return bytes;
  }();
  const auto load = [](const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); };
  const __m128i digits = _mm_and_si128(_mm_sub_epi8(load(end - 16), _mm_set1_epi8('0')), load(&keep_last[count]));
  const __m128i twos = _mm_maddubs_epi16(digits, _mm_set1_epi16(0x010A));
  const __m128i fours = _mm_madd_epi16(twos, _mm_set1_epi32(0x00010064));
  const __m128i eights = _mm_madd_epi16(_mm_packus_epi32(fours, fours), _mm_set1_epi32(0x00012710));
  const auto halves = static_cast<std::uint64_t>(_mm_cvtsi128_si64(eights));
  value = ((halves & 0xFFFFFFFFU) * 100'000'000) + (halves >> 32U);
  return _mm_movemask_epi8(_mm_adds_epu8(digits, _mm_set1_epi8(0x7F - 9))) == 0;
#else
  const std::string_view digits(end - count, count);
  value = static_cast<std::uint64_t>(parse_integer(digits).value_or(0));
  return digits.find_first_not_of("0123456789") == std::string_view::npos;
#endif
}

/// An integer written as it prints: not `007`, `+7` or `-0`. Reads up to 16 bytes before `text`, and one after.
SHEAF_INLINE bool read_exact_integer(std::string_view text, std::int64_t& value) {
  const char* end = text.data() + text.size();
  const std::size_t negative = *text.data() == '-' ? 1 : 0;
  const std::size_t digits = text.size() - negative;
  if (text.data()[negative] == '0' && text.size() > 1) return false;
  std::uint64_t magnitude = 0;
  if (digits - 1 < 16) {
    if (!read_digits(end, digits, magnitude)) return false;
  } else {
    std::uint64_t high = 0;
    if (digits - 17 > 2 || !read_digits(end - 16, digits - 16, high) || !read_digits(end, 16, magnitude)) return false;
    magnitude += high * 10'000'000'000'000'000;
    if (magnitude > std::uint64_t{INT64_MAX} + negative) return false;
  }
  value = static_cast<std::int64_t>(negative != 0 ? 0 - magnitude : magnitude);
  return true;
}

/// A fast path for `parse_local_datetime`: `YYYY-MM-DD hh:mm:ss`, with a space or `T` and up to 6 more digits after a
/// point. Gives false for anything else, valid or not. Reads 32 bytes from the start of `text`.
bool read_usual_datetime(std::string_view text, std::int64_t& micros);

/// A float whose every written digit survives, and that is not spelled like a code (`007`, `+7`, `12E3`).
bool read_exact_float(std::string_view text, double& value);

}  // namespace sheaf::csv
