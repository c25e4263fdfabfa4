#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sheaf/error.h"

namespace sheaf::rdf {

enum class TokenKind : std::uint8_t {
  End,
  Iri,           ///< Without its brackets, and not yet resolved.
  PrefixedName,  ///< `prefix`, and the local part, which may be empty, in `text`.
  BlankLabel,    ///< Without `_:`.
  Variable,      ///< Without `?` or `$`.
  String,
  LanguageTag,  ///< Without `@`. Turtle's `@prefix` and `@base` come as these.
  Integer,      ///< Numbers are as written, with the sign that touches them.
  Decimal,
  Double,
  Word,    ///< A keyword as written, such as `a`, `true` or `GROUP_CONCAT`.
  Symbol,  ///< `^^`, `&&`, `||`, `!=`, `<=`, `>=`, or one of `{}()[].,;*/+-=<>!^|?`. `()` and `[]` are two each.
};

struct Token {
  TokenKind kind = TokenKind::End;
  std::string text;  ///< With escapes undone.
  std::string prefix;
  Span span;

  [[nodiscard]] bool is(std::string_view symbol) const { return kind == TokenKind::Symbol && text == symbol; }
  /// In any letter case. `keyword` is in upper case.
  [[nodiscard]] bool is_keyword(std::string_view keyword) const;
};

enum class Dialect : std::uint8_t { Turtle, Sparql };

/// The tokens of Turtle and SPARQL. Throws `status::syntax_error` with a span, also for text that is not UTF-8.
class Lexer {
 public:
  Lexer(std::string_view source, Dialect dialect);

  /// At the end, End again and again.
  Token next();

 private:
  struct Letter {
    char32_t code = 0;
    std::size_t bytes = 0;  // In the source; 0 at its end.
  };
  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
  }
  [[nodiscard]] Letter letter() const;
  [[nodiscard]] Letter escaped_letter() const;
  [[noreturn]] void fail(std::string message) const;

  void skip_space();
  void read(Token& token);
  bool read_iri(Token& token);
  void read_string(Token& token);
  void read_language(Token& token);
  bool read_number(Token& token);
  bool read_variable(Token& token);
  void read_name(std::string& out, bool is_local);

  std::string_view source_;
  Dialect dialect_;
  std::size_t at_ = 0;
  std::size_t start_ = 0;
};

}  // namespace sheaf::rdf
