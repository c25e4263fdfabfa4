#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gql/ast.h"
#include "gql/lexer.h"

namespace sheaf::gql {

/// A phrase that is refused, and what to say: the feature's name if it is not built, or else the hint.
struct Refusal {
  std::string_view phrase;
  std::string_view text;
};

[[noreturn]] void throw_unsupported(std::string_view feature, Span span, std::string_view hint = {});

/// What the parser knows of a statement's references to the catalog.
struct CatalogContext {
  struct Scope {
    ast::CatalogPath schema;
    ast::GraphExpr graph;
    std::vector<std::pair<std::string, ast::GraphExpr>> graph_variables;
  };
  Scope scope;
  std::vector<ast::CatalogPath> schemas;  ///< Of the AT clauses so far.
  std::vector<ast::ReferenceValue> values;
};

/// The parser's place among the tokens of one statement.
/// A phrase is upper-case keywords and symbols with a space between each two, such as "ORDER BY" or "( )".
class Cursor {
 public:
  /// Takes from `lexer` the tokens up to the next semicolon or the end of `text`.
  Cursor(std::string_view text, Lexer& lexer);

  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const;
  const Token& next();
  [[nodiscard]] bool at_end() const { return peek().ends_statement(); }
  [[nodiscard]] bool at(std::string_view phrase, std::size_t ahead = 0) const { return match(phrase, ahead) > 0; }
  [[nodiscard]] bool at_any(std::initializer_list<std::string_view> phrases, std::size_t ahead = 0) const;
  bool accept(std::string_view phrase);
  /// Takes the first of `phrases` that fits.
  bool accept_any(std::initializer_list<std::string_view> phrases);
  void expect(std::string_view phrase);

  /// Whether one-character symbols with no space between them spell `arrow`.
  [[nodiscard]] bool at_arrow(std::string_view arrow, std::size_t ahead = 0) const;
  bool accept_arrow(std::string_view arrow);

  /// A name is any word, reserved or not, or a delimited identifier. A variable is a name that is not reserved.
  [[nodiscard]] bool at_name(std::size_t ahead = 0) const;
  [[nodiscard]] bool at_variable(std::size_t ahead = 0) const;
  [[nodiscard]] bool at_string(std::size_t ahead = 0) const;
  ast::Name name(std::string_view what);
  ast::Name variable(std::string_view what);
  /// `$name` or `$$name`, which are the same parameter.
  ast::Name parameter();

  /// How many tokens have been taken.
  [[nodiscard]] std::size_t position() const { return position_; }
  /// Goes back to an earlier position.
  void rewind(std::size_t position) { position_ = position; }
  [[nodiscard]] std::size_t clause_count() const { return clauses_; }
  /// The same, with the count of clauses that it had there.
  void rewind(std::size_t position, std::size_t clauses) {
    position_ = position;
    clauses_ = clauses;
  }
  /// Goes back to an earlier position, and forgets the tokens since.
  void cut(std::size_t position);

  [[nodiscard]] std::size_t offset() const { return peek().offset; }
  /// From `begin` to the end of the last token taken.
  [[nodiscard]] Span since(std::size_t begin) const;
  [[nodiscard]] std::string_view text(Span span) const { return text_.substr(span.begin, span.end - span.begin); }

  /// Raises a syntax error at the next token.
  [[noreturn]] void fail(std::string_view expected, std::string_view hint = {}) const;
  /// Each raises its error if one of the phrases comes next.
  void refuse_unbuilt(std::span<const Refusal> features) const;
  void refuse_unbuilt(std::string_view phrase, std::string_view feature) const;
  void refuse_foreign(std::span<const Refusal> habits) const;

  /// Counts towards the limit on nesting for as long as it lives.
  class Nested {
   public:
    explicit Nested(Cursor& cursor, std::uint32_t levels = 1);
    ~Nested() { cursor_.depth_ -= levels_; }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;

   private:
    Cursor& cursor_;
    std::uint32_t levels_;
  };
  void count_clause();
  /// Notes the height of an expression. An EXISTS is taller than every expression in its body.
  void count_height(std::uint32_t height, Span span);
  std::uint32_t exchange_tallest(std::uint32_t height);

  CatalogContext catalog;

 private:
  /// The number of tokens in `phrase` if they come next, or else 0.
  [[nodiscard]] std::size_t match(std::string_view phrase, std::size_t ahead) const;
  [[nodiscard]] Span span_of(std::string_view phrase) const;

  std::string_view text_;
  std::vector<Token> tokens_;  ///< The last one ends the statement.
  std::size_t position_ = 0;
  std::size_t clauses_ = 0;
  std::uint32_t depth_ = 0;
  std::uint32_t tallest_ = 0;
};

}  // namespace sheaf::gql
