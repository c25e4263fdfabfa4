#include "gql/literal.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <cstdint>

#include "vector/conform.h"
#include "vector/decimal.h"

namespace sheaf::gql {
namespace {

void append_utf8(std::string& out, std::uint32_t code) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  unsigned trailing = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
  out += static_cast<char>((0xFF80U >> trailing) | (code >> (6 * trailing)));
  while (trailing-- > 0) out += static_cast<char>(0x80U | ((code >> (6 * trailing)) & 0x3FU));
}

/// Appends the character for the escape that `text` starts with, and gives the escape's length.
std::size_t append_escape(std::string& out, std::string_view text, std::size_t offset) {
  constexpr std::string_view letters = "\\'\"`tbnrf";
  constexpr std::string_view meanings = "\\'\"`\t\b\n\r\f";
  if (const std::size_t simple = letters.find(text[1]); simple != std::string_view::npos) {
    out += meanings[simple];
    return 2;
  }
  if (text[1] != 'u' && text[1] != 'U') {
    throw Error(status::syntax_error, "unknown escape", Span{offset, offset + 1},
                R"(write a backslash as \\, or turn escapes off with @'...')");
  }
  const std::size_t wanted = text[1] == 'u' ? 4 : 6;
  const std::string_view digits = text.substr(2, wanted);
  std::uint32_t code = 0;
  const char* stop = std::from_chars(digits.begin(), digits.end(), code, 16).ptr;
  if (digits.size() != wanted || stop != digits.end() || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
    throw Error(status::syntax_error, "this escape is not a Unicode character",
                Span{offset, offset + 2 + static_cast<std::size_t>(stop - digits.begin())},
                R"(write \u and four hexadecimal digits, or \U and six)");
  }
  append_utf8(out, code);
  return 2 + wanted;
}

[[noreturn]] void refuse_number(const Token& token) {
  throw Error(status::syntax_error, "malformed number", token.span());
}

int base_of(std::string_view number) {
  if (number.starts_with("0x")) return 16;
  if (number.starts_with("0o")) return 8;
  return number.starts_with("0b") ? 2 : 10;
}

/// An underscore stands before a digit, and after a digit or a prefix such as `0x`.
bool underscores_are_placed_well(std::string_view digits, int base) {
  const auto is_digit = [&](char c) { return (c >= '0' && c <= '9') || (base == 16 && c >= 'a' && c <= 'f'); };
  for (std::size_t i = 0; i < digits.size(); ++i) {
    if (digits[i] != '_') continue;
    if (i + 1 == digits.size() || !is_digit(digits[i + 1]) || (i > 0 && !is_digit(digits[i - 1]))) return false;
  }
  return true;
}

[[noreturn]] void refuse_size(const Token& token, std::string_view type) {
  throw Error(status::numeric_out_of_range, fmt::format("this number is out of range for {}", type), token.span());
}

/// Nothing if it is out of range.
template <class T, class... Base>
std::optional<T> read_digits(std::string_view digits, const Token& token, Base... base) {
  T value{};
  const auto [stop, fault] = std::from_chars(digits.begin(), digits.end(), value, base...);
  if (stop != digits.end() || fault == std::errc::invalid_argument) refuse_number(token);
  return fault == std::errc{} ? std::optional(value) : std::nullopt;
}

Value read_integer(std::string_view digits, const Token& token, int base) {
  if (const auto integer = read_digits<std::int64_t>(digits, token, base)) return *integer;
  const bool negative = digits.starts_with('-');
  std::optional<Decimal> wide = parse_wide_integer(digits.substr(negative ? 1 : 0), base);
  if (wide) wide = fit_decimal(negative ? negate(*wide) : *wide, Type::integer(256, !negative));
  if (!wide) refuse_size(token, "every integer type");
  return *std::move(wide);
}

Value read_fraction(std::string_view digits, const Token& token, char suffix) {
  const std::optional<double> real = read_digits<double>(digits, token);
  if (suffix == 'm') {
    std::optional<Decimal> exact = parse_decimal(digits);
    if (exact) exact = fit_decimal(*exact, Type::decimal(TypeLimits::most_digits, scale_of(*exact)));
    if (!exact) refuse_size(token, "DECIMAL");
    return *std::move(exact);
  }
  const double rounded = round_to_float(real.value_or(0), suffix == 'f' ? 32 : 64);
  if (!real || std::isinf(rounded)) refuse_size(token, suffix == 'f' ? "FLOAT32" : "FLOAT64");
  return rounded;
}

}  // namespace

std::string unquote(const Token& token) {
  const bool escapes = token.text.front() != '@';
  const char quote = token.text.back();
  const std::size_t start = token.text.find(quote) + 1;
  const std::string_view body = token.text.substr(start, token.text.size() - start - 1);
  std::string out;
  for (std::size_t i = 0; i < body.size();) {
    if (escapes && body[i] == '\\') {
      i += append_escape(out, body.substr(i), token.offset + start + i);
    } else {
      out += body[i];
      i += body[i] == quote ? 2U : 1U;
    }
  }
  return out;
}

Value read_number(const Token& token, bool negative) {
  std::string digits = lower_case(token.text);
  const int base = base_of(digits);
  const char suffix = base == 10 && std::string_view("mfd").contains(digits.back()) ? digits.back() : '\0';
  if (base != 10) digits.erase(0, 2);
  if (suffix != '\0') digits.pop_back();
  if (!underscores_are_placed_well(digits, base)) refuse_number(token);
  std::erase(digits, '_');
  if (negative) digits.insert(0, 1, '-');
  const bool is_fraction = suffix != '\0' || (base == 10 && digits.find_first_of(".e") != std::string::npos);
  return is_fraction ? read_fraction(digits, token, suffix) : read_integer(digits, token, base);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

}  // namespace sheaf::gql
