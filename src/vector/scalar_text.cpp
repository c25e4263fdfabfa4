#include "vector/scalar_text.h"

#include <fast_float/fast_float.h>
#include <fmt/compile.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <iterator>
#include <utility>

namespace sheaf {
namespace {

bool equals_word(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, [](char c, char letter) { return (c | 0x20) == letter; });
}

/// `from_chars` takes a minus sign only.
std::string_view without_plus(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  return text;
}

}  // namespace

std::optional<bool> parse_bool(std::string_view text) {
  if (equals_word(text, "true")) return true;
  if (equals_word(text, "false")) return false;
  return std::nullopt;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  text = without_plus(text);
  std::int64_t value = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<double> parse_float(std::string_view text) {
  text = without_plus(text);
  double value = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  // C's spelling `nan(payload)` is the only one that ends in a parenthesis.
  if (error != std::errc() || end != text.data() + text.size() || text.back() == ')') return std::nullopt;
  return value;
}

std::optional<Bytes> parse_hex(std::string_view text) {
  Bytes bytes;
  bool starts_byte = true;
  for (const char& c : text) {
    if (c == ' ') continue;
    unsigned digit = 0;
    if (std::from_chars(&c, &c + 1, digit, 16).ec != std::errc()) return std::nullopt;
    if (starts_byte) bytes.data += '\0';
    bytes.data.back() = static_cast<char>((static_cast<unsigned>(bytes.data.back()) << 4U) | digit);
    starts_byte = !starts_byte;
  }
  if (!starts_byte) return std::nullopt;
  return bytes;
}

void append_hex(std::string& out, std::string_view bytes) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    out += {digits[byte >> 4U], digits[byte & 15U]};
  }
}

void append_text(std::string& out, double value) {
  if (!std::isfinite(value)) {
    out += std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
    return;
  }
  std::array<char, 32> buffer;  // The longest has 24 characters.
  const std::string_view text(buffer.data(), fmt::format_to(buffer.data(), FMT_COMPILE("{}"), value));
  out += text;
  if (std::ranges::none_of(text, [](char c) { return c == '.' || c == 'e'; })) out += ".0";
}

void append_text(std::string& out, std::int64_t value) {
  const fmt::format_int digits(value);
  out.append(digits.data(), digits.size());
}

void append_quoted(std::string& out, std::string_view text, char quote) {
  constexpr std::string_view controls = "\b\f\n\r\t";
  constexpr std::string_view letters = "bfnrt";
  out += quote;
  unsigned char needs_escapes = 0;
  for (const char c : text) needs_escapes |= (static_cast<unsigned char>(c) < ' ') | (c == quote) | (c == '\\');
  if (needs_escapes == 0) out += std::exchange(text, {});
  for (const char c : text) {
    if (static_cast<unsigned char>(c) >= ' ') {
      if (c == quote || c == '\\') out += '\\';
      out += c;
    } else if (const std::size_t found = controls.find(c); found != std::string_view::npos) {
      out += {'\\', letters[found]};
    } else {
      fmt::format_to(std::back_inserter(out), FMT_COMPILE("\\u{:04x}"), static_cast<int>(c));
    }
  }
  out += quote;
}

void append_json_string(std::string& out, std::string_view text) { append_quoted(out, text, '"'); }

bool is_ascii(std::string_view text) {
  unsigned char all = 0;
  for (const char c : text) all |= static_cast<unsigned char>(c);
  return all < 0x80;
}

bool is_utf8(std::string_view text) {
  constexpr std::size_t block = 64;
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = std::min(at + block, text.size());
    if (is_ascii(text.substr(at, end - at))) at = end;
    while (at < end) {
      utf8proc_int32_t code_point = 0;
      const utf8proc_ssize_t length =
          bytes[at] < 0x80 ? 1
                           : utf8proc_iterate(bytes + at, static_cast<utf8proc_ssize_t>(text.size() - at), &code_point);
      if (length < 0) return false;
      at += static_cast<std::size_t>(length);
    }
  }
  return true;
}

}  // namespace sheaf
