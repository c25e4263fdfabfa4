#include "rdf/sql_cursor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "rdf/characters.h"
#include "sheaf/error.h"

namespace sheaf::rdf {
namespace {

using Kind = SqlCursor::Kind;

constexpr auto reserved = std::to_array<std::string_view>(
    {"AND",  "AS",   "BETWEEN", "CROSS", "ELSE", "END", "FROM",  "GROUP",  "HAVING", "IN",    "INNER", "IS",
     "JOIN", "LEFT", "LIKE",    "NOT",   "ON",   "OR",  "ORDER", "SELECT", "THEN",   "USING", "WHEN",  "WHERE"});
constexpr auto unsupported =
    std::to_array<std::string_view>({"EXCEPT", "EXISTS", "FETCH", "FULL", "INTERSECT", "LATERAL", "LIMIT", "NATURAL",
                                     "OFFSET", "OVER", "RIGHT", "UNION", "VALUES", "WINDOW", "WITH"});

bool is_word_part(char c) { return is_alpha(c) || is_digit(c) || c == '_' || static_cast<unsigned char>(c) >= 0x80; }

void skip_space(std::string_view& text) {
  for (;;) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    const bool is_block = text.starts_with("/*");
    if (!is_block && !text.starts_with("--")) return;
    const std::size_t end = text.find(is_block ? "*/" : "\n", 2);
    if (end == std::string_view::npos && is_block) throw Error(status::syntax_error, "a comment has no end");
    text.remove_prefix(is_block ? end + 2 : std::min(end, text.size()));
  }
}

SqlCursor::Token take_token(std::string_view& text) {
  if (text[0] == '\'' || text[0] == '"' || text[0] == '`') {
    const Kind kind = text[0] == '\'' ? Kind::String : Kind::Delimited;
    std::optional<std::string> quoted = take_quoted(text);
    if (!quoted) throw Error(status::syntax_error, "a quote has no end");
    return {.kind = kind, .text = std::move(*quoted)};
  }
  const auto at = [&](std::size_t index) { return index < text.size() ? text[index] : '\0'; };
  Kind kind = Kind::Symbol;
  std::size_t end = 1;
  if (is_digit(at(0)) || (at(0) == '.' && is_digit(at(1)))) {
    kind = Kind::Number;
    const auto is_sign = [&] { return (at(end) == '+' || at(end) == '-') && (at(end - 1) | 32) == 'e'; };
    while (is_word_part(at(end)) || at(end) == '.' || is_sign()) ++end;
  } else if (is_word_part(at(0))) {
    kind = Kind::Word;
    while (is_word_part(at(end))) ++end;
  } else if (std::ranges::contains(std::to_array<std::string_view>({"||", "<>", "!=", "<=", ">=", "::"}),
                                   text.substr(0, 2))) {
    end = 2;
  }
  const std::string_view written = text.substr(0, end);
  text.remove_prefix(end);
  return {.kind = kind, .text = std::string(written), .spelling = kind == Kind::Number ? "" : upper_case(written)};
}

}  // namespace

SqlCursor::SqlCursor(std::string_view text) {
  // This also bounds the height of a chain of operators.
  constexpr std::size_t most_operators = 500;
  std::size_t operators = 0;
  for (skip_space(text); !text.empty(); skip_space(text)) {
    const Token& token = tokens_.emplace_back(take_token(text));
    if (token.kind == Kind::Symbol && token.text.find_first_of("|+-*/%:") == 0 && ++operators > most_operators) {
      throw Error(status::limit_exceeded, fmt::format("the query has more than {} operators", most_operators));
    }
  }
  tokens_.emplace_back();
}

const SqlCursor::Token& SqlCursor::peek(std::size_t ahead) const {
  return tokens_[std::min(position + ahead, tokens_.size() - 1)];
}

bool SqlCursor::is_name() const {
  const Token& token = peek();
  return token.kind == Kind::Delimited ||
         (token.kind == Kind::Word && !std::ranges::contains(reserved, token.spelling) &&
          !std::ranges::contains(unsupported, token.spelling));
}

const SqlCursor::Token& SqlCursor::take() {
  const Token& token = peek();
  ++position;
  return token;
}

bool SqlCursor::accept(std::string_view spelling) {
  if (!is(spelling)) return false;
  ++position;
  return true;
}

void SqlCursor::expect(std::string_view spelling) {
  if (!accept(spelling)) expected(spelling);
}

SqlName SqlCursor::name() {
  if (!is_name()) expected("a name");
  const Token& token = take();
  return {.text = token.text, .delimited = token.kind == Kind::Delimited};
}

void SqlCursor::expected(std::string_view what) const {
  if (std::ranges::contains(unsupported, peek().spelling)) refuse(peek().spelling);
  const std::string found = peek().kind == Kind::End ? "the end of the query" : fmt::format("'{}'", peek().text);
  throw Error(status::syntax_error, fmt::format("expected {}, but found {}", what, found));
}

void SqlCursor::refuse(std::string_view what) {
  throw Error(status::not_supported, fmt::format("rr:sqlQuery does not support {}", what), std::nullopt,
              "a view can select, project, filter, group, and join with JOIN or LEFT JOIN");
}

SqlCursor::Level::Level(SqlCursor& cursor) : cursor_(cursor) {
  constexpr unsigned deepest = 50;
  if (cursor.depth_ == deepest) {
    throw Error(status::limit_exceeded, fmt::format("the query nests more than {} deep", deepest));
  }
  ++cursor.depth_;
}

}  // namespace sheaf::rdf
