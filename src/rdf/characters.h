#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sheaf::rdf {

constexpr bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }
constexpr bool is_alpha(char32_t c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_hex(char32_t c) { return is_digit(c) || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F'); }
constexpr unsigned hex_value(char32_t c) { return is_digit(c) ? c - '0' : (c | 32U) - 'a' + 10; }
/// The ASCII characters that a template leaves as they are.
constexpr bool is_unreserved(char32_t c) {
  return is_alpha(c) || is_digit(c) || c == '-' || c == '.' || c == '_' || c == '~';
}
constexpr bool is_barred_from_iris(char32_t c) {
  return c <= ' ' || c == '<' || c == '>' || c == '"' || c == '{' || c == '}' || c == '|' || c == '^' || c == '`' ||
         c == '\\';
}

constexpr std::size_t utf8_length(char lead) {
  const auto byte = static_cast<unsigned char>(lead);
  if (byte < 0xE0) return byte < 0x80 ? 1 : 2;
  return byte < 0xF0 ? 3 : 4;
}
/// The first character of valid UTF-8.
constexpr char32_t first_code(std::string_view text) {
  const std::size_t length = utf8_length(text[0]);
  char32_t code = static_cast<unsigned char>(text[0]) & (length == 1 ? 0x7FU : 0x7FU >> length);
  for (std::size_t i = 1; i < length; ++i) code = (code << 6U) | (static_cast<unsigned char>(text[i]) & 0x3FU);
  return code;
}

/// Of ASCII letters only.
inline std::string upper_case(std::string_view text) {
  std::string out(text);
  for (char& c : out) c = is_alpha(c) ? static_cast<char>(c & ~32) : c;
  return out;
}
inline std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& c : out) c = is_alpha(c) ? static_cast<char>(c | 32) : c;
  return out;
}

/// Like `append_iri_safe`. `out` has room for three times the text. Returns the end.
char* write_iri_safe(char* out, std::string_view text);

}  // namespace sheaf::rdf
