#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "sheaf/error.h"

namespace sheaf::gql {

enum class TokenKind : std::uint8_t {
  End,
  Word,  ///< A keyword or a regular identifier.
  Number,
  SingleQuoted,
  DoubleQuoted,  ///< A string where a value can stand, and otherwise a name.
  AccentQuoted,
  Parameter,
  /// An operator or a stray character. Arrows come a character at a time, so that `a<-1` is still a comparison.
  Symbol,
  Separator,  ///< A semicolon within the braces of a procedure's body.
  Unclosed,   ///< A quote or a comment that runs to the end of the text.
};

struct Token {
  TokenKind kind = TokenKind::End;
  std::string_view text;
  std::size_t offset = 0;

  [[nodiscard]] Span span() const { return {offset, offset + text.size()}; }
  [[nodiscard]] bool ends_statement() const {
    return kind == TokenKind::End || (kind == TokenKind::Symbol && text == ";");
  }
};

/// Finds where tokens begin and end. It never fails: what is inside a token is checked when that is read.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}
  Token next();

 private:
  [[nodiscard]] char peek(std::size_t ahead = 0) const;
  [[nodiscard]] std::string_view rest() const { return text_.substr(position_); }
  [[nodiscard]] bool at_cypher_edge() const;
  [[nodiscard]] bool may_open_body() const;
  void skip_separators();
  TokenKind scan();
  TokenKind scan_quoted();
  void scan_word();
  void scan_number();

  std::string_view text_;
  std::size_t position_ = 0;
  Token previous_;
  std::size_t open_braces_ = 0;  // Since one that may have opened a body.
};

}  // namespace sheaf::gql
