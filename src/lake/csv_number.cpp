#include "lake/csv_number.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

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
