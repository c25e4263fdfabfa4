#include "gql/cursor.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "gql/confusables.h"
#include "gql/limits.h"
#include "gql/literal.h"
#include "vector/scalar_text.h"

namespace sheaf::gql {
namespace {

bool spells(const Token& token, std::string_view word) {
  const auto upper = [](char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; };
  return std::ranges::equal(token.text, word, {}, upper);
}

// ISO reserves many more, but `count`, `date` and `value` make good aliases and confuse nothing.
bool is_reserved(const Token& token) {
  static constexpr std::string_view words[] = {"AND",    "AS",     "CASE",    "DISTINCT", "ELSE",     "EXISTS", "FALSE",
                                               "FILTER", "FINISH", "FOR",     "IN",       "IS",       "LET",    "LIMIT",
                                               "MATCH",  "NOT",    "NULL",    "OR",       "OPTIONAL", "RETURN", "THEN",
                                               "TRUE",   "UNION",  "UNKNOWN", "WHEN",     "WHERE",    "XOR"};
  return std::ranges::any_of(words, [&](std::string_view word) { return spells(token, word); });
}

std::string describe(const Token& token) {
  if (token.ends_statement()) return "the end of the statement";
  if (token.kind == TokenKind::SingleQuoted || token.kind == TokenKind::DoubleQuoted) return "a string";
  if (token.text.size() > 60) return "something else";
  if (token.text[0] >= '\0' && token.text[0] < ' ') return "a control character";
  return fmt::format("'{}'", token.text);
}

void check_token(const Token& token) {
  if (token.kind == TokenKind::Unclosed) {
    const bool comment = token.text.starts_with("/*");
    throw Error(status::syntax_error, comment ? "this comment is never closed" : "this quote is never closed",
                Span{token.offset, token.offset + (comment ? 2 : 1)});
  }
  if (!is_utf8(token.text)) throw Error(status::syntax_error, "the statement is not valid UTF-8");
}

}  // namespace

void throw_unsupported(std::string_view feature, Span span, std::string_view hint) {
  throw Error(status::not_supported, fmt::format("not supported yet: {}", feature), span, std::string(hint));
}

Cursor::Cursor(std::string_view text, Lexer& lexer) : text_(text) {
  while (tokens_.empty() || !tokens_.back().ends_statement()) {
    const Token& token = tokens_.emplace_back(lexer.next());
    check_token(token);
    if (token.ends_statement()) break;
    limits::tokens.check(tokens_.size(), tokens_.front().span());
    limits::bytes.check(token.span().end - tokens_.front().offset, tokens_.front().span());
  }
  refuse_confusables(tokens_);
}

const Token& Cursor::peek(std::size_t ahead) const { return tokens_[std::min(position_ + ahead, tokens_.size() - 1)]; }

const Token& Cursor::next() {
  const Token& token = peek();
  if (!at_end()) ++position_;
  return token;
}

std::size_t Cursor::match(std::string_view phrase, std::size_t ahead) const {
  for (std::size_t count = 1;; ++count) {
    const std::size_t space = phrase.find(' ');
    if (!spells(peek(ahead + count - 1), phrase.substr(0, space))) return 0;
    if (space == std::string_view::npos) return count;
    phrase.remove_prefix(space + 1);
  }
}

Span Cursor::span_of(std::string_view phrase) const { return {offset(), peek(match(phrase, 0) - 1).span().end}; }

bool Cursor::at_any(std::initializer_list<std::string_view> phrases, std::size_t ahead) const {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return at(phrase, ahead); });
}

bool Cursor::accept(std::string_view phrase) {
  const std::size_t count = match(phrase, 0);
  position_ += count;
  return count > 0;
}

bool Cursor::accept_any(std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return accept(phrase); });
}

void Cursor::expect(std::string_view phrase) {
  if (accept(phrase)) return;
  const bool keyword = phrase[0] >= 'A' && phrase[0] <= 'Z';
  fail(keyword ? std::string(phrase) : fmt::format("'{}'", phrase));
}

bool Cursor::at_arrow(std::string_view arrow, std::size_t ahead) const {
  for (std::size_t i = 0; i < arrow.size(); ++i) {
    const Token& token = peek(ahead + i);
    if (token.text != arrow.substr(i, 1) || token.offset != peek(ahead).offset + i) return false;
  }
  return true;
}

bool Cursor::accept_arrow(std::string_view arrow) {
  if (!at_arrow(arrow)) return false;
  position_ += arrow.size();
  return true;
}

bool Cursor::at_name(std::size_t ahead) const {
  const TokenKind kind = peek(ahead).kind;
  return kind == TokenKind::Word || kind == TokenKind::AccentQuoted || kind == TokenKind::DoubleQuoted;
}

bool Cursor::at_variable(std::size_t ahead) const { return at_name(ahead) && !is_reserved(peek(ahead)); }

bool Cursor::at_string(std::size_t ahead) const {
  return peek(ahead).kind == TokenKind::SingleQuoted || peek(ahead).kind == TokenKind::DoubleQuoted;
}

ast::Name Cursor::name(std::string_view what) {
  if (!at_name()) fail(what, at_string() ? "quote a name with backticks: `a name`" : "");
  const Token& token = next();
  ast::Name name{token.kind == TokenKind::Word ? std::string(token.text) : unquote(token), token.span()};
  if (name.text.empty()) throw Error(status::syntax_error, "a name cannot be empty", name.span);
  return name;
}

ast::Name Cursor::variable(std::string_view what) {
  if (is_reserved(peek())) fail(what, fmt::format("this word is reserved; as a name, write `{}`", peek().text));
  ast::Name variable = name(what);
  if (std::ranges::contains(catalog.scope.graph_variables | std::views::keys, variable.text)) {
    throw Error(status::semantic_error, fmt::format("'{}' is already defined, as a graph", variable.text),
                variable.span, "choose another name");
  }
  return variable;
}

ast::Name Cursor::parameter() {
  if (peek().kind != TokenKind::Parameter) fail("a parameter such as $name");
  Token token = next();
  const Span span = token.span();
  const std::size_t signs = token.text.starts_with("$$") ? 2 : 1;
  token.text.remove_prefix(signs);
  token.offset += signs;
  if (token.text.ends_with('\'')) throw Error(status::syntax_error, "quote a parameter's name with backticks", span);
  const bool delimited = token.text.ends_with('`') || token.text.ends_with('"');
  ast::Name name{delimited ? unquote(token) : std::string(token.text), span};
  if (name.text.empty()) throw Error(status::syntax_error, "expected a parameter's name after '$'", span);
  return name;
}

void Cursor::cut(std::size_t position) {
  tokens_.erase(tokens_.begin() + static_cast<std::ptrdiff_t>(position),
                tokens_.begin() + static_cast<std::ptrdiff_t>(position_));
  position_ = position;
}

Span Cursor::since(std::size_t begin) const {
  return {begin, position_ == 0 ? begin : std::max(begin, tokens_[position_ - 1].span().end)};
}

void Cursor::fail(std::string_view expected, std::string_view hint) const {
  // The end of a statement is shown just after its last token, not after the comments and blank lines that follow.
  const std::size_t last = since(0).end;
  throw Error(status::syntax_error, fmt::format("expected {}, found {}", expected, describe(peek())),
              at_end() ? Span{last, last} : peek().span(), std::string(hint));
}

void Cursor::refuse_unbuilt(std::string_view phrase, std::string_view feature) const {
  if (at(phrase)) throw_unsupported(feature, span_of(phrase));
}

void Cursor::refuse_unbuilt(std::span<const Refusal> features) const {
  for (const auto& [phrase, feature] : features) refuse_unbuilt(phrase, feature);
}

void Cursor::refuse_foreign(std::span<const Refusal> habits) const {
  for (const auto& [phrase, hint] : habits) {
    if (!at(phrase)) continue;
    throw Error(status::syntax_error, fmt::format("'{}' is not GQL", phrase), span_of(phrase), std::string(hint));
  }
}

Cursor::Nested::Nested(Cursor& cursor, std::uint32_t levels) : cursor_(cursor), levels_(levels) {
  limits::depth.check(cursor.depth_ + levels, cursor.peek().span());
  cursor.depth_ += levels;
}

void Cursor::count_clause() { limits::clauses.check(++clauses_, peek().span()); }

void Cursor::count_height(std::uint32_t height, Span span) {
  limits::depth.check(height, span);
  tallest_ = std::max(tallest_, height);
}

std::uint32_t Cursor::exchange_tallest(std::uint32_t height) { return std::exchange(tallest_, height); }

}  // namespace sheaf::gql
