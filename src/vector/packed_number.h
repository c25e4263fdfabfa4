#pragma once

#include <cstddef>
#include <string_view>

namespace sheaf {

/// Up to this many digits, exact numbers are worked on as Units.
inline constexpr unsigned quick_digits = 38;
/// The least scale of a quotient or an average.
inline constexpr unsigned quotient_scale = 9;

/// Reads the digits of a packed number that is not short (short_decimal.h). It is
/// 0.d1 d2 ... times 100^e for digits of base 100, the first and last of them not 0.
///
/// A positive number is 0xC0 + e and the digits. A negative one is 0x40 - e, 99 less each digit,
/// and 0xFF. That is part of the file format.
class PackedNumber {
 public:
  static constexpr int zero = 0x80;
  static constexpr int positive = 0xC0;
  static constexpr int negative = 0x40;

  explicit PackedNumber(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] bool is_negative() const { return byte(0) < zero; }
  /// The number of digits.
  [[nodiscard]] std::size_t size() const { return bytes_.size() - (is_negative() ? 2 : 1); }
  unsigned operator[](std::size_t index) const {
    return static_cast<unsigned>(is_negative() ? 99 - byte(index + 1) : byte(index + 1));
  }
  /// The power of ten that the last digit counts.
  [[nodiscard]] int last_exponent() const {
    return 2 * ((is_negative() ? negative - byte(0) : byte(0) - positive) - static_cast<int>(size()));
  }

 private:
  [[nodiscard]] int byte(std::size_t index) const { return static_cast<unsigned char>(bytes_[index]); }
  std::string_view bytes_;
};

}  // namespace sheaf
