#include "lake/csv_scalar.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

#include "vector/calendar.h"

namespace sheaf::csv {
namespace {

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

/// Whether `value`, printed in its shortest form or to as many digits, gives the significant digits that were written.
bool prints_as(double value, std::string_view whole, std::string_view fraction) {
  constexpr std::size_t most_digits = 64;
  if (whole.size() + fraction.size() > most_digits) return false;
  std::array<char, most_digits> written{};
  std::string_view digits(written.data(),
                          std::ranges::copy(fraction, std::ranges::copy(whole, written.data()).out).out);
  const std::size_t first = digits.find_first_not_of('0');
  if (first == std::string_view::npos) return true;
  digits = digits.substr(first, digits.find_last_not_of('0') + 1 - first);

  const auto matches = [&](auto... precision) {
    std::array<char, most_digits + 8> printed{};
    const char* end =
        std::to_chars(printed.begin(), printed.end(), std::abs(value), std::chars_format::scientific, precision...).ptr;
    const std::string_view text(printed.data(), end);
    const std::string_view rest = text[1] == '.' ? text.substr(2, text.rfind('e') - 2) : "";
    return text[0] == digits[0] && rest == digits.substr(1);
  };
  return matches() || matches(static_cast<int>(digits.size()) - 1);
}

}  // namespace

bool read_usual_datetime([[maybe_unused]] std::string_view text, [[maybe_unused]] std::int64_t& micros) {
#ifdef __SSE4_1__
  if (text.size() != 19 && (text.size() < 21 || text.size() > 26)) return false;
  const auto load = [](const char* from) { return _mm_loadu_si128(reinterpret_cast<const __m128i*>(from)); };
  // Less the pattern, a digit is at most 9 and punctuation is 0. What lies past the end counts as the pattern itself.
  const __m128i present = _mm_cmplt_epi8(_mm_setr_epi8(16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31),
                                         _mm_set1_epi8(static_cast<char>(text.size())));
  const __m128i front = _mm_sub_epi8(load(text.data()), load("0000-00-00 00:00"));
  const __m128i back = _mm_and_si128(_mm_sub_epi8(load(text.data() + 16), load(":00.000000      ")), present);
  const __m128i excess =
      _mm_or_si128(_mm_subs_epu8(front, _mm_setr_epi8(9, 9, 9, 9, 0, 9, 9, 0, 9, 9, -1, 9, 9, 0, 9, 9)),
                   _mm_subs_epu8(back, _mm_setr_epi8(0, 9, 9, 0, 9, 9, 9, 9, 9, 9, 0, 0, 0, 0, 0, 0)));
  if (_mm_testz_si128(excess, excess) == 0 || (text[10] != ' ' && text[10] != 'T')) return false;

  const auto pairs = [](__m128i digits, __m128i order) {
    return std::bit_cast<std::array<std::uint16_t, 8>>(
        _mm_maddubs_epi16(_mm_shuffle_epi8(digits, order), _mm_set1_epi16(0x010A)));
  };
  const auto head = pairs(front, _mm_setr_epi8(0, 1, 2, 3, 5, 6, 8, 9, 11, 12, 14, 15, -1, -1, -1, -1));
  const auto tail = pairs(back, _mm_setr_epi8(1, 2, 4, 5, 6, 7, 8, 9, -1, -1, -1, -1, -1, -1, -1, -1));
  const CivilDate date{.year = (head[0] * 100) + head[1], .month = head[2], .day = head[3]};
  // A table has no branch on February, whose 29th is left to the general path.
  static constexpr auto month_days = [] {
    std::array<std::uint8_t, 100> days{};
    for (std::uint32_t month = 1; month <= 12; ++month)
      days[month] = static_cast<std::uint8_t>(days_in_month(1, month));
    return days;
  }();
  if (date.day - 1 >= month_days[date.month] || head[4] > 23 || head[5] > 59 || tail[0] > 59) return false;
  micros = (days_since_1970(date) * micros_per_day) + (head[4] * micros_per_hour) + (head[5] * micros_per_minute) +
           (tail[0] * micros_per_second) + (tail[1] * 10'000) + (tail[2] * 100) + tail[3];
  return true;
#else
  return false;
#endif
}

bool read_exact_float(std::string_view text, double& value) {
  std::string_view rest = text.substr(text.starts_with('-') ? 1 : 0);
  const std::string_view whole = take_digits(rest);
  const bool has_point = rest.starts_with('.');
  rest.remove_prefix(has_point ? 1 : 0);
  const std::string_view fraction = take_digits(rest);
  const bool is_word = whole.empty() && !has_point;
  if (is_word) {
    constexpr auto words = std::to_array<std::string_view>({"NaN", "nan", "Infinity", "Inf", "inf"});
    if (!std::ranges::contains(words, rest)) return false;
  }
  if ((whole.size() > 1 && whole.front() == '0') || (has_point && fraction.empty())) return false;
  if (!has_point && whole.size() > 1 && rest.size() > 1 && rest[1] != '+' && rest[1] != '-') return false;

  const std::optional<double> parsed = parse_float(text);
  if (!parsed) return false;
  value = *parsed;
  if (is_word) return true;
  if (!has_point && rest.empty()) return parse_integer(whole).value_or(INT64_MAX) <= largest_float_integer;
  const bool is_short = whole.size() + fraction.size() <= std::numeric_limits<double>::digits10;
  return (is_short && std::isnormal(value)) || prints_as(value, whole, fraction);
}

}  // namespace sheaf::csv
