#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "sparql/functions.h"
#include "sparql/grammar.h"

namespace sheaf::sparql {
namespace {

using ast::Expression;
using Kind = Expression::Kind;
using rdf::TokenKind;

Expression apply(std::string_view name, Expression operand) {
  Expression call{.kind = Kind::Call, .name = std::string(name), .span = operand.span};
  call.arguments.push_back(std::move(operand));
  return call;
}

Expression apply(std::string_view name, Expression left, Expression right) {
  Expression call = apply(name, std::move(left));
  call.span.end = right.span.end;
  call.arguments.push_back(std::move(right));
  return call;
}

std::string upper_case(std::string word) {
  for (char& letter : word) letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  return word;
}

bool is_aggregate(std::string_view name) {
  static constexpr std::string_view names[] = {"COUNT", "SUM", "MIN", "MAX", "AVG", "SAMPLE", "GROUP_CONCAT"};
  return std::ranges::contains(names, name);
}

bool is_signed_number(const rdf::Token& token) {
  const bool is_number =
      token.kind == TokenKind::Integer || token.kind == TokenKind::Decimal || token.kind == TokenKind::Double;
  return is_number && (token.text[0] == '+' || token.text[0] == '-');
}

}  // namespace

Expression Parser::connective(std::string_view symbol) {
  const auto operand = [&] { return symbol == "||" ? connective("&&") : relation(); };
  Expression first = operand();
  if (!token_.is(symbol)) return first;
  Expression all = apply(symbol, std::move(first));
  while (accept(symbol)) all.arguments.push_back(operand());
  all.span.end = previous_end_;
  return all;
}

Expression Parser::relation() {
  Expression left = sum();
  for (const std::string_view symbol : {"=", "!=", "<", "<=", ">", ">="}) {
    if (accept(symbol)) return apply(symbol, std::move(left), sum());
  }
  const bool negated = accept_keyword("NOT");
  if (!negated && !token_.is_keyword("IN")) return left;
  expect_keyword("IN");
  Expression test = apply("IN", std::move(left));
  expect("(");
  argument_list(test);
  return negated ? apply("!", std::move(test)) : std::move(test);
}

Expression Parser::sum() {
  Nesting nesting(*this);
  Expression left = product(unary());
  while (token_.is("+") || token_.is("-") || is_signed_number(token_)) {
    nesting.deepen();
    // In `?a -1`, the sign is a part of the number.
    const std::string symbol = is_signed_number(token_) ? "+" : take().text;
    left = apply(symbol, std::move(left), product(unary()));
  }
  return left;
}

Expression Parser::product(Expression first) {
  std::optional<Nesting> nesting;
  while (token_.is("*") || token_.is("/")) {
    nesting ? nesting->deepen() : void(nesting.emplace(*this));
    const std::string symbol = take().text;
    first = apply(symbol, std::move(first), unary());
  }
  return first;
}

Expression Parser::unary() {
  if (accept("!")) return apply("!", primary());
  if (accept("+")) return apply("PLUS", primary());
  return accept("-") ? apply("NEGATE", primary()) : primary();
}

Expression Parser::primary() {
  const std::size_t begin = token_.span.begin;
  if (token_.kind == TokenKind::Variable) return {.kind = Kind::Variable, .name = variable(), .span = since(begin)};
  if (at_literal()) return {.name = literal(), .span = since(begin)};
  if (token_.kind == TokenKind::Word) return built_in();
  if (accept("(")) {
    Expression inner = expression();
    expect(")");
    return inner;
  }
  if (!at_iri()) expected("an expression");
  Expression call{.kind = Kind::Extension, .name = iri(), .span = since(begin)};
  if (!accept("(")) return {.name = rdf::iri(call.name), .span = call.span};
  const bool distinct = accept_keyword("DISTINCT");
  if (distinct || !is_cast(call.name)) {
    unsupported_.emplace(status::not_supported,
                         fmt::format("there is no {} <{}>", distinct ? "aggregate" : "function", call.name), call.span);
  }
  argument_list(call);
  if (is_cast(call.name) && call.arguments.size() != 1) {
    throw Error(status::semantic_error, "a cast takes one argument", call.span);
  }
  return call;
}

bool Parser::at_constraint() const {
  if (token_.kind != TokenKind::Word) return token_.is("(") || at_iri();
  const std::string name = upper_case(token_.text);
  return name == "NOT" || name == "EXISTS" || is_aggregate(name) || arity_of(name);
}

Expression Parser::constraint() {
  if (!at_constraint()) expected("an expression in parentheses, or a function call");
  const bool is_call = at_iri();
  Expression value = primary();
  if (is_call && value.kind != Kind::Extension) expected("'('");
  return value;
}

Expression Parser::built_in() {
  const Span word = token_.span;
  const std::string name = upper_case(take().text);
  if (name == "NOT" || name == "EXISTS") {
    if (name == "NOT") expect_keyword("EXISTS");
    Expression test{.kind = Kind::Exists, .pattern = std::make_shared<ast::Group>(group()), .span = since(word.begin)};
    return name == "NOT" ? apply("!", std::move(test)) : std::move(test);
  }
  if (is_aggregate(name)) return aggregate(name, word.begin);
  const std::optional<Arity> arity = arity_of(name);
  if (!arity) throw Error(status::syntax_error, fmt::format("SPARQL has no function {}", name), word);
  Expression call{.kind = Kind::Call, .name = name, .span = word};
  expect("(");
  if (name == "BOUND") {
    if (token_.kind != TokenKind::Variable) expected("a variable");
    call.arguments.push_back(primary());
    expect(")");
    return call;
  }
  argument_list(call);
  if (const std::size_t count = call.arguments.size(); count < arity->least || count > arity->most) {
    const std::string wanted =
        arity->least == arity->most ? std::to_string(arity->least) : fmt::format("{} to {}", arity->least, arity->most);
    throw Error(status::syntax_error,
                fmt::format("{} takes {} argument{}, not {}", name, wanted, wanted == "1" ? "" : "s", count),
                call.span);
  }
  return call;
}

Expression Parser::aggregate(std::string name, std::size_t begin) {
  bool* const seen = std::exchange(saw_aggregate_, nullptr);
  if (seen == nullptr) {
    throw Error(status::semantic_error, fmt::format("{} cannot stand here", name), since(begin),
                "an aggregate belongs in SELECT, HAVING or ORDER BY, and not inside another");
  }
  *seen = true;
  expect("(");
  Expression call{
      .kind = Kind::Aggregate, .name = std::move(name), .distinct = accept_keyword("DISTINCT"), .separator = " "};
  if (call.name != "COUNT" || !accept("*")) call.arguments.push_back(expression());
  if (call.name == "GROUP_CONCAT" && accept(";")) {
    expect_keyword("SEPARATOR");
    expect("=");
    if (token_.kind != TokenKind::String) expected("a string");
    call.separator = take().text;
  }
  expect(")");
  call.span = since(begin);
  saw_aggregate_ = seen;
  return call;
}

/// After the opening parenthesis.
void Parser::argument_list(Expression& call) {
  if (!token_.is(")")) {
    do {
      call.arguments.push_back(expression());
      if (call.name != "IN") require(most_items, call.arguments.size());
    } while (accept(","));
  }
  expect(")");
  call.span.end = previous_end_;
}

}  // namespace sheaf::sparql
