#include "gql/lexer.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <optional>

#include "gql/literal.h"
#include "sheaf/database.h"

namespace sheaf::gql {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_quote(char c) { return c == '\'' || c == '"' || c == '`'; }
bool is_ascii_word(char c) { return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// Whether `text` starts with a character from `first` to `last`, whose UTF-8 forms are equally long.
bool starts_in(std::string_view text, std::string_view first, std::string_view last) {
  const std::string_view head = text.substr(0, first.size());
  return head.size() == first.size() && head >= first && head <= last;
}

/// The length of the white space character that `text` starts with, or 0. A byte order mark counts as one.
std::size_t space_length(std::string_view text) {
  if (text.empty()) return 0;
  if (static_cast<unsigned char>(text[0]) < 0x80) {
    return starts_in(text, "\t", "\r") || starts_in(text, "\x1c", " ") ? 1 : 0;
  }
  if (starts_in(text, "\u2000", "\u200a")) return 3;
  for (const std::string_view space :
       {"\u0085", "\u00a0", "\u1680", "\u180e", "\u2028", "\u2029", "\u202f", "\u205f", "\u3000", "\ufeff"}) {
    if (text.starts_with(space)) return space.size();
  }
  return 0;
}

struct Character {
  std::int32_t code = -1;  ///< Of bytes that are not UTF-8.
  std::size_t length = 1;
};

Character first_character(std::string_view text) {
  std::int32_t code = 0;
  const auto length = utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(text.data()), std::ssize(text), &code);
  return length > 0 ? Character{code, static_cast<std::size_t>(length)} : Character{};
}

/// Unicode's ID_Start and connectors, or with `continues` its ID_Continue.
bool is_in_identifier(std::int32_t code, bool continues) {
  if (code < 0) return false;
  if (code == 0x2118 || code == 0x212E || code == 0x309B || code == 0x309C) return true;
  switch (utf8proc_category(code)) {
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LL:
    case UTF8PROC_CATEGORY_LT:
    case UTF8PROC_CATEGORY_LM:
    case UTF8PROC_CATEGORY_LO:
    case UTF8PROC_CATEGORY_NL:
    case UTF8PROC_CATEGORY_PC:
      return true;
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_MC:
    case UTF8PROC_CATEGORY_ND:
      return continues;
    default:
      return continues && (code == 0xB7 || code == 0x387 || (code >= 0x1369 && code <= 0x1371) || code == 0x19DA ||
                           code == 0x200C || code == 0x200D || code == 0x30FB || code == 0xFF65);
  }
}

/// The length of the character that `text` starts with if that can be in a word, or else 0.
std::size_t letter_length(std::string_view text, bool continues) {
  if (text.empty()) return 0;
  if (static_cast<unsigned char>(text[0]) < 0x80) return is_ascii_word(text[0]) ? 1 : 0;
  const Character character = first_character(text);
  return is_in_identifier(character.code, continues) ? character.length : 0;
}

}  // namespace

char Lexer::peek(std::size_t ahead) const { return position_ + ahead < text_.size() ? text_[position_ + ahead] : '\0'; }

// Read as the comment that it is, the `-->` of `(a)-->(b)` would drop half of a pattern without a word.
bool Lexer::at_cypher_edge() const {
  if (previous_.text != ")" && previous_.text != "<") return false;
  const bool arrow = peek(2) == '>';
  if (!arrow && previous_.span().end != position_) return false;
  std::size_t ahead = arrow ? 3 : 2;
  if (peek(ahead) == ' ' && (arrow || previous_.text == "<")) ++ahead;
  return peek(ahead) == '(';
}

void Lexer::skip_separators() {
  while (true) {
    if (const std::size_t length = space_length(rest()); length > 0) {
      position_ += length;
    } else if (rest().starts_with("//") || (rest().starts_with("--") && !at_cypher_edge())) {
      position_ = std::min(text_.find_first_of("\r\n", position_), text_.size());
    } else if (rest().starts_with("/*")) {
      const std::size_t close = text_.find("*/", position_ + 2);
      if (close == std::string_view::npos) return;
      position_ = close + 2;
    } else {
      return;
    }
  }
}

bool Lexer::may_open_body() const {
  static constexpr std::array<std::string_view, 7> before{")", "as", "call", "then", "else", "path", "finally"};
  return previous_.ends_statement() || std::ranges::contains(before, lower_case(previous_.text));
}

Token Lexer::next() {
  skip_separators();
  const std::size_t begin = position_;
  TokenKind kind = scan();
  if (kind == TokenKind::Symbol) {
    if (text_[begin] == '{' && (open_braces_ != 0 || may_open_body())) ++open_braces_;
    if (text_[begin] == '}' && open_braces_ != 0) --open_braces_;
    if (text_[begin] == ';' && open_braces_ != 0) kind = TokenKind::Separator;
  }
  previous_ = {.kind = kind, .text = text_.substr(begin, position_ - begin), .offset = begin};
  return previous_;
}

TokenKind Lexer::scan() {
  if (position_ == text_.size()) return TokenKind::End;
  if (rest().starts_with("/*")) {
    position_ = text_.size();
    return TokenKind::Unclosed;
  }
  if (is_quote(peek()) || (peek() == '@' && is_quote(peek(1)))) return scan_quoted();
  if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) {
    scan_number();
    return TokenKind::Number;
  }
  if (letter_length(rest(), false) > 0) {
    scan_word();
    return TokenKind::Word;
  }
  if (peek() == '$') {
    position_ += peek(1) == '$' ? 2U : 1U;
    if (is_quote(peek()) || (peek() == '@' && is_quote(peek(1)))) {
      return scan_quoted() == TokenKind::Unclosed ? TokenKind::Unclosed : TokenKind::Parameter;
    }
    scan_word();
    return TokenKind::Parameter;
  }
  static constexpr std::array<std::string_view, 10> pairs{"..", "<=", ">=", "<>", "!=", "||", "::", "=>", "==", "=~"};
  position_ += std::ranges::contains(pairs, rest().substr(0, 2)) ? 2U : first_character(rest()).length;
  return TokenKind::Symbol;
}

TokenKind Lexer::scan_quoted() {
  const bool escapes = peek() != '@';
  if (!escapes) ++position_;
  const char quote = text_[position_++];
  while (position_ < text_.size()) {
    if ((escapes && peek() == '\\') || (peek() == quote && peek(1) == quote)) {
      position_ += 2;
    } else if (text_[position_++] == quote) {
      if (quote == '`') return TokenKind::AccentQuoted;
      return quote == '"' ? TokenKind::DoubleQuoted : TokenKind::SingleQuoted;
    }
  }
  position_ = text_.size();
  return TokenKind::Unclosed;
}

void Lexer::scan_word() {
  while (const std::size_t length = letter_length(rest(), true)) position_ += length;
}

// Takes the letters that follow too, so that `1x` is one bad number and not a number and a name.
void Lexer::scan_number() {
  const bool hexadecimal = rest().starts_with("0x") || rest().starts_with("0X");
  while (is_ascii_word(peek()) || (peek() == '.' && peek(1) != '.')) {
    const bool exponent = !hexadecimal && (peek() == 'e' || peek() == 'E');
    position_ += exponent && (peek(1) == '+' || peek(1) == '-') ? 2U : 1U;
  }
}

}  // namespace sheaf::gql

namespace sheaf {

Script split_statements(std::string_view text) {
  Script script;
  gql::Lexer lexer(text);
  std::optional<Span> statement;
  for (gql::Token token = lexer.next(); token.kind != gql::TokenKind::End; token = lexer.next()) {
    if (!token.ends_statement()) {
      statement = Span{statement ? statement->begin : token.offset, token.span().end};
    } else if (statement) {
      script.statements.push_back(text.substr(statement->begin, statement->end - statement->begin));
      statement.reset();
    }
  }
  if (statement) script.unfinished = text.substr(statement->begin);
  return script;
}

}  // namespace sheaf
