#include "rdf/lexer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "rdf/characters.h"
#include "vector/scalar_text.h"

namespace sheaf::rdf {
namespace {

/// PN_CHARS_BASE.
bool is_name_start(char32_t c) {
  if (c < 0x80) return is_alpha(c);
  return (c >= 0xC0 && c <= 0x2FF && c != 0xD7 && c != 0xF7) || (c >= 0x370 && c <= 0x1FFF && c != 0x37E) ||
         c == 0x200C || c == 0x200D || (c >= 0x2070 && c <= 0x218F) || (c >= 0x2C00 && c <= 0x2FEF) ||
         (c >= 0x3001 && c <= 0xD7FF) || (c >= 0xF900 && c <= 0xFDCF) || (c >= 0xFDF0 && c <= 0xFFFD) ||
         (c >= 0x10000 && c <= 0xEFFFF);
}
bool is_label_start(char32_t c) { return is_name_start(c) || c == '_' || is_digit(c); }
/// PN_CHARS.
bool is_name_part(char32_t c) {
  return is_label_start(c) || c == '-' || c == 0xB7 || (c >= 0x300 && c <= 0x36F) || c == 0x203F || c == 0x2040;
}

void append_code(std::string& out, char32_t code) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  const unsigned more = 1U + static_cast<unsigned>(code >= 0x800) + static_cast<unsigned>(code >= 0x10000);
  out += static_cast<char>((0xFF80U >> more) | (code >> (6 * more)));
  for (unsigned i = more; i-- > 0;) out += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
}

}  // namespace

bool Token::is_keyword(std::string_view keyword) const {
  return kind == TokenKind::Word && text.size() == keyword.size() && upper_case(text) == keyword;
}

Lexer::Lexer(std::string_view source, Dialect dialect) : source_(source), dialect_(dialect) {
  if (!is_utf8(source)) throw Error(status::syntax_error, "the text is not valid UTF-8");
  if (source.starts_with("\xEF\xBB\xBF")) at_ = 3;
}

void Lexer::fail(std::string message) const {
  const std::size_t end = at_ + (at_ < source_.size() ? utf8_length(peek()) : 0);
  throw Error(status::syntax_error, std::move(message), Span{start_, end});
}

/// The next character, or the one that a `\u` or `\U` there stands for.
Lexer::Letter Lexer::escaped_letter() const {
  if (at_ >= source_.size()) return {};
  if (peek() != '\\' || (peek(1) != 'u' && peek(1) != 'U')) {
    return {first_code(source_.substr(at_)), utf8_length(peek())};
  }
  Letter found{.bytes = peek(1) == 'u' ? 6U : 10U};
  for (std::size_t i = 2; i < found.bytes; ++i) {
    if (!is_hex(peek(i))) fail(fmt::format("\\{} needs {} hexadecimal digits", peek(1), found.bytes - 2));
    found.code = (found.code * 16) + hex_value(peek(i));
  }
  if (found.code > 0x10FFFF || (found.code >= 0xD800 && found.code <= 0xDFFF)) fail("the escape is not of a character");
  return found;
}

/// The next character of a name, where only SPARQL has escapes.
Lexer::Letter Lexer::letter() const {
  return dialect_ == Dialect::Turtle && peek() == '\\' ? Letter{'\\', 1} : escaped_letter();
}

void Lexer::skip_space() {
  for (;; ++at_) {
    if (peek() == '#') at_ = std::min(source_.find_first_of("\r\n", at_), source_.size());
    if (peek() != ' ' && peek() != '\t' && peek() != '\n' && peek() != '\r') return;
  }
}

Token Lexer::next() {
  skip_space();
  start_ = at_;
  Token token;
  if (at_ < source_.size()) read(token);
  token.span = {start_, at_};
  return token;
}

void Lexer::read(Token& token) {
  const char first = peek();
  if (first == '"' || first == '\'') return read_string(token);
  if (first == '@') return read_language(token);
  if ((first == '<' && read_iri(token)) || read_number(token) || read_variable(token)) return;
  if (first == '_' && peek(1) == ':') {
    at_ += 2;
    if (!is_label_start(letter().code)) fail("a blank node needs a label after '_:'");
    token.kind = TokenKind::BlankLabel;
    return read_name(token.text, false);
  }
  if (first == ':' || is_name_start(letter().code)) {
    read_name(token.prefix, false);
    if (peek() == ':') {
      ++at_;
      token.kind = TokenKind::PrefixedName;
      return read_name(token.text, true);
    }
    // Without a colon it is a keyword, which holds no dot or hyphen.
    at_ = start_;
    token = {.kind = TokenKind::Word};
    for (Letter next = letter(); is_label_start(next.code); next = letter()) {
      append_code(token.text, next.code);
      at_ += next.bytes;
    }
    return;
  }
  constexpr std::array<std::string_view, 6> pairs{"^^", "&&", "||", "!=", "<=", ">="};
  const bool is_pair = std::ranges::contains(pairs, source_.substr(at_, 2));
  if (!is_pair && !std::string_view("{}()[].,;*/+-=<>!^|?").contains(first)) fail("this character starts no token");
  token = {.kind = TokenKind::Symbol, .text = std::string(source_.substr(at_, is_pair ? 2 : 1))};
  at_ += token.text.size();
}

bool Lexer::read_iri(Token& token) {
  std::string text;
  for (++at_; peek() != '>';) {
    const Letter next = escaped_letter();
    if (is_barred_from_iris(next.code)) {
      if (dialect_ == Dialect::Turtle)
        fail(next.bytes == 0 ? "the IRI has no end" : "an IRI cannot hold this character");
      at_ = start_;
      return false;
    }
    append_code(text, next.code);
    at_ += next.bytes;
  }
  ++at_;
  token = {.kind = TokenKind::Iri, .text = std::move(text)};
  return true;
}

void Lexer::read_string(Token& token) {
  const bool is_long = peek(1) == peek() && peek(2) == peek();
  const std::string_view quotes = source_.substr(at_, is_long ? 3 : 1);
  token.kind = TokenKind::String;
  for (at_ += quotes.size(); !source_.substr(at_).starts_with(quotes);) {
    if (at_ >= source_.size() || (!is_long && (peek() == '\n' || peek() == '\r'))) fail("the string has no end");
    if (peek() == '\\' && peek(1) != 'u' && peek(1) != 'U') {
      const std::size_t which = std::string_view("tbnrf\"'\\").find(peek(1));
      if (which == std::string_view::npos) fail("the string has an unknown escape");
      token.text += std::string_view("\t\b\n\r\f\"'\\")[which];
      at_ += 2;
    } else {
      const Letter next = escaped_letter();
      append_code(token.text, next.code);
      at_ += next.bytes;
    }
  }
  at_ += quotes.size();
}

void Lexer::read_language(Token& token) {
  if (++at_; !is_alpha(peek())) fail("a language tag must follow '@'");
  while (is_alpha(peek())) ++at_;
  const auto is_part = [&](std::size_t ahead) { return is_alpha(peek(ahead)) || is_digit(peek(ahead)); };
  while (peek() == '-' && is_part(1)) {
    for (++at_; is_part(0);) ++at_;
  }
  token = {.kind = TokenKind::LanguageTag, .text = std::string(source_.substr(start_ + 1, at_ - start_ - 1))};
}

bool Lexer::read_number(Token& token) {
  const auto after_sign = [&](std::size_t from) { return from + (peek(from) == '+' || peek(from) == '-' ? 1 : 0); };
  const auto after_digits = [&](std::size_t from) {
    while (is_digit(peek(from))) ++from;
    return from;
  };
  const auto after_exponent = [&](std::size_t from) {
    const bool has_one = (peek(from) == 'e' || peek(from) == 'E') && is_digit(peek(after_sign(from + 1)));
    return has_one ? after_digits(after_sign(from + 1)) : from;
  };
  std::size_t end = after_digits(after_sign(0));
  const bool has_whole_part = end != after_sign(0);
  TokenKind kind = TokenKind::Integer;
  if (peek(end) == '.' && (is_digit(peek(end + 1)) || (has_whole_part && after_exponent(end + 1) != end + 1))) {
    kind = TokenKind::Decimal;
    end = after_digits(end + 1);
  } else if (!has_whole_part) {
    return false;
  }
  if (after_exponent(end) != end) kind = TokenKind::Double;
  token = {.kind = kind, .text = std::string(source_.substr(at_, after_exponent(end)))};
  at_ += token.text.size();
  return true;
}

bool Lexer::read_variable(Token& token) {
  if (dialect_ != Dialect::Sparql || (peek() != '?' && peek() != '$')) return false;
  if (++at_; !is_label_start(letter().code)) {
    at_ = start_;
    return false;
  }
  token.kind = TokenKind::Variable;
  for (Letter next = letter(); is_name_part(next.code) && next.code != '-'; next = letter()) {
    append_code(token.text, next.code);
    at_ += next.bytes;
  }
  return true;
}

/// A prefix, a label or a local name. None ends in a dot.
void Lexer::read_name(std::string& out, bool is_local) {
  std::size_t dots = 0;
  for (;;) {
    const Letter next = letter();
    if (is_local && peek() == '%') {
      if (!is_hex(peek(1)) || !is_hex(peek(2))) fail("'%' in a name needs two hexadecimal digits");
      out += source_.substr(at_, 3);
      at_ += 3;
    } else if (is_local && next.code == '\\' && next.bytes == 1) {
      if (!std::string_view("_~.-!$&'()*+,;=/?#@%").contains(peek(1))) fail("the name has an unknown escape");
      out += peek(1);
      at_ += 2;
    } else if (peek() == '.' && !out.empty()) {
      out += '.';
      ++at_;
      ++dots;
      continue;
    } else if ((out.empty() ? is_label_start(next.code) : is_name_part(next.code)) || (is_local && peek() == ':')) {
      append_code(out, next.code);
      at_ += next.bytes;
    } else {
      break;
    }
    dots = 0;
  }
  at_ -= dots;
  out.resize(out.size() - dots);
}

}  // namespace sheaf::rdf
