#include "vector/exact_number.h"

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "vector/scalar_text.h"

namespace sheaf {
namespace {

/// The digits of a number from its first to its last that is not zero.
class SignificantDigits {
 public:
  static constexpr std::size_t capacity = 48;

  explicit SignificantDigits(std::string_view number) {
    std::size_t seen = 0;
    for (const char c : number) {
      if (c == 'e' || c == 'E') break;
      if (c < '0' || c > '9' || (c == '0' && seen == 0)) continue;
      if (seen < capacity) digits_[seen] = c;
      ++seen;
      if (c != '0') size_ = seen;
    }
  }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::string_view view() const { return {digits_.data(), size_}; }

 private:
  std::array<char, capacity> digits_{};
  std::size_t size_ = 0;
};

template <class... Precision>
bool prints_as(double value, const SignificantDigits& digits, Precision... precision) {
  std::array<char, 2 * SignificantDigits::capacity> text{};
  char* end = std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific, precision...).ptr;
  return SignificantDigits({text.data(), end}).view() == digits.view();
}

}  // namespace

std::optional<double> exact_float(std::string_view text) {
  const std::optional<double> value = parse_float(text);
  if (!value) return std::nullopt;
  const SignificantDigits digits(text);
  if (digits.size() == 0 || (digits.size() <= std::numeric_limits<double>::digits10 && std::isnormal(*value))) {
    return value;
  }
  if (digits.size() > SignificantDigits::capacity) return std::nullopt;
  // Programs print floats either with the fewest digits that tell them apart or with a fixed number of digits.
  const bool kept = prints_as(*value, digits) || prints_as(*value, digits, static_cast<int>(digits.size()) - 1);
  return kept ? value : std::nullopt;
}

std::optional<double> short_decimal(std::int64_t digits, int scale) {
  static constexpr std::array powers{1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                     1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
  constexpr std::int64_t limit = 1'000'000'000'000'000;
  if (digits <= -limit || digits >= limit || scale < 0 || scale >= std::ssize(powers)) return std::nullopt;
  return static_cast<double>(digits) / powers[static_cast<std::size_t>(scale)];
}

}  // namespace sheaf
