#include "sparql/parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "sparql/grammar.h"
#include "vector/scalar_text.h"

namespace sheaf::sparql {
namespace {

using ast::Expression;
using rdf::TokenKind;

ast::Item plain_item(const std::string& name, Span span = {}) {
  return {.variable = name, .value = {.kind = Expression::Kind::Variable, .name = name, .span = span}};
}

/// The variables that the projection sees.
std::vector<std::string> variables_before_projection(const ast::Select& select) {
  std::vector<std::string> names = select.aggregates ? std::vector<std::string>() : ast::in_scope(select.where);
  for (const ast::Item& key : select.keys) names.push_back(key.variable);
  if (select.values) names.append_range(select.values->variables);
  ast::Names seen{""};
  std::erase_if(names, [&](const std::string& name) { return !ast::is_visible(name) || !seen.insert(name).second; });
  return names;
}

void project_all(ast::Select& select) {
  for (const std::string& name : variables_before_projection(select)) select.items.push_back(plain_item(name));
}

void require_grouped(const Expression& value, const ast::Names& known) {
  if (value.kind == Expression::Kind::Aggregate) return;
  if (value.kind == Expression::Kind::Variable && !known.contains(value.name)) {
    throw Error(status::semantic_error, fmt::format("?{} is neither grouped by nor aggregated", value.name), value.span,
                fmt::format("add it to GROUP BY, or write SAMPLE(?{})", value.name));
  }
  for (const Expression& argument : value.arguments) require_grouped(argument, known);
}

[[noreturn]] void refuse_rebinding(const ast::Item& item) {
  throw Error(status::semantic_error, fmt::format("?{} is already in use, so AS cannot bind it", item.variable),
              item.value.span, "choose another name");
}

void check_projection(ast::Select& select) {
  ast::Names known(std::from_range, variables_before_projection(select));
  ast::Names projected;
  std::vector<ast::Item> items;
  for (ast::Item& item : select.items) {
    if (select.aggregates) require_grouped(item.value, known);
    if (!known.insert(item.variable).second && item.is_computed) refuse_rebinding(item);
    if (projected.insert(item.variable).second) items.push_back(std::move(item));
  }
  select.items = std::move(items);
}

}  // namespace

ast::Query parse(std::string_view text) {
  constexpr std::size_t most_bytes = 64U << 20U;
  if (text.size() > most_bytes) {
    throw Error(status::limit_exceeded, fmt::format("a query can have at most {} bytes", most_bytes));
  }
  return Parser(text).query();
}

Parser::Parser(std::string_view text) : lexer_(text, rdf::Dialect::Sparql), token_(lexer_.next()) {}

rdf::Token Parser::take() {
  require({500'000, "tokens"}, ++tokens_);
  previous_end_ = token_.span.end;
  return std::exchange(token_, lexer_.next());
}

bool Parser::accept(std::string_view symbol) {
  const bool found = token_.is(symbol);
  if (found) take();
  return found;
}

bool Parser::accept_keyword(std::string_view keyword) {
  const bool found = token_.is_keyword(keyword);
  if (found) take();
  return found;
}

void Parser::expect(std::string_view symbol) {
  if (!accept(symbol)) expected(fmt::format("'{}'", symbol));
}

void Parser::expect_keyword(std::string_view keyword) {
  if (!accept_keyword(keyword)) expected(keyword);
}

void Parser::expected(std::string_view what) const {
  throw Error(status::syntax_error,
              fmt::format("expected {}{}", what, token_.kind == TokenKind::End ? ", but the query ends" : ""),
              token_.span);
}

void Parser::require(const Limit& limit, std::size_t count) const {
  if (count <= limit.most) return;
  throw Error(status::limit_exceeded, fmt::format("a query can have at most {} {}", limit.most, limit.what),
              token_.span);
}

bool Parser::at_iri() const { return token_.kind == TokenKind::Iri || token_.kind == TokenKind::PrefixedName; }

bool Parser::at_literal() const {
  return token_.kind == TokenKind::String || token_.kind == TokenKind::Integer || token_.kind == TokenKind::Decimal ||
         token_.kind == TokenKind::Double || token_.is_keyword("TRUE") || token_.is_keyword("FALSE");
}

std::string Parser::iri() {
  if (!at_iri()) expected("an IRI");
  const rdf::Token token = take();
  if (token.kind == TokenKind::Iri) return rdf::resolve_iri(query_.base, token.text);
  const auto prefix = prefixes_.find(token.prefix);
  if (prefix != prefixes_.end()) return prefix->second + token.text;
  throw Error(status::invalid_reference, fmt::format("the prefix '{}:' is not declared", token.prefix), token.span,
              fmt::format("start the query with PREFIX {}: <...>", token.prefix));
}

std::string Parser::variable() {
  if (token_.kind != TokenKind::Variable) expected("a variable");
  return take().text;
}

rdf::Term Parser::literal() {
  const rdf::Token token = take();
  if (token.kind == TokenKind::Integer) return rdf::xsd_literal("integer", token.text);
  if (token.kind == TokenKind::Decimal) return rdf::xsd_literal("decimal", token.text);
  if (token.kind == TokenKind::Double) return rdf::xsd_literal("double", token.text);
  if (token.kind == TokenKind::Word) return rdf::xsd_literal("boolean", token.is_keyword("TRUE") ? "true" : "false");
  if (token_.kind == TokenKind::LanguageTag) return rdf::language_literal(take().text, token.text);
  return accept("^^") ? rdf::typed_literal(iri(), token.text) : rdf::string_literal(token.text);
}

PatternTerm Parser::variable_or_iri() {
  if (token_.kind == TokenKind::Variable) return {.variable = variable()};
  if (!at_iri()) expected("a variable or an IRI");
  return {.constant = rdf::iri(iri())};
}

ast::Query Parser::query() {
  if (accept_keyword("EXPLAIN")) {
    query_.mode = ast::Mode::Explain;
  } else if (accept_keyword("PROFILE")) {
    query_.mode = ast::Mode::Profile;
  }
  prologue();
  if (token_.is_keyword("SELECT")) {
    query_.select = select(true);
  } else if (accept_keyword("CONSTRUCT")) {
    construct();
  } else if (accept_keyword("DESCRIBE")) {
    describe();
  } else if (accept_keyword("ASK")) {
    query_.form = ast::Form::Ask;
    dataset();
    where_and_modifiers(query_.select);
  } else {
    for (const char* word : {"INSERT", "DELETE", "LOAD", "CLEAR", "CREATE", "DROP", "COPY", "MOVE", "ADD", "WITH"}) {
      if (!token_.is_keyword(word)) continue;
      throw Error(status::not_supported, "SPARQL Update is not supported", token_.span,
                  "a mapped graph changes when its tables do");
    }
    expected("SELECT, ASK, CONSTRUCT or DESCRIBE");
  }
  if (token_.kind != TokenKind::End) expected("the end of the query");
  if (unsupported_) throw Error(*unsupported_);
  return std::move(query_);
}

void Parser::prologue() {
  const auto reference = [&] {
    if (token_.kind != TokenKind::Iri) expected("an IRI between < and >");
    return iri();
  };
  while (true) {
    if (accept_keyword("BASE")) {
      query_.base = reference();
    } else if (accept_keyword("PREFIX")) {
      if (token_.kind != TokenKind::PrefixedName || !token_.text.empty()) expected("a prefix that ends in ':'");
      const std::string prefix = take().prefix;
      prefixes_[prefix] = reference();
    } else {
      return;
    }
  }
}

void Parser::dataset() {
  query_.dataset_span.begin = token_.span.begin;
  while (accept_keyword("FROM")) {
    require(most_patterns, ++patterns_);
    if (!query_.dataset) query_.dataset.emplace();
    std::vector<rdf::Term>& graphs = accept_keyword("NAMED") ? query_.dataset->named : query_.dataset->defaults;
    if (rdf::Term graph = rdf::iri(iri()); !std::ranges::contains(graphs, graph)) graphs.push_back(std::move(graph));
  }
  query_.dataset_span.end = token_.span.begin;
}

void Parser::construct() {
  query_.form = ast::Form::Construct;
  ast::Select& select = query_.select;
  std::vector<ast::Element> triples;
  if (token_.is("{")) {
    triples = triples_template();
    blank_labels_.clear();
    dataset();
    where_and_modifiers(select);
  } else {
    dataset();
    expect_keyword("WHERE");
    triples = select.where.elements = triples_template();
    modifiers(select);
  }
  for (ast::Element& element : triples) query_.constructed.push_back(std::move(element.triple));
  project_all(select);
}

void Parser::describe() {
  query_.form = ast::Form::Describe;
  const bool all = accept("*");
  while (!all && (query_.described.empty() || at_iri() || token_.kind == TokenKind::Variable)) {
    query_.described.push_back(variable_or_iri());
    require(most_items, query_.described.size());
  }
  dataset();
  token_.is("{") || token_.is_keyword("WHERE") ? where_and_modifiers(query_.select) : modifiers(query_.select);
  project_all(query_.select);
  if (!all) return;
  for (const ast::Item& item : query_.select.items) query_.described.push_back({.variable = item.variable});
}

ast::Select Parser::select(bool is_whole_query) {
  ast::Select select;
  bool* const outer = std::exchange(saw_aggregate_, &select.aggregates);
  expect_keyword("SELECT");
  select.distinct = accept_keyword("DISTINCT");
  if (!select.distinct) accept_keyword("REDUCED");
  const Span star = token_.span;
  const bool all = accept("*");
  while (!all && (token_.is("(") || token_.kind == TokenKind::Variable)) {
    if (const Span span = token_.span; accept("(")) {
      ast::Item item{.value = expression(), .is_computed = true};
      expect_keyword("AS");
      item.variable = variable();
      expect(")");
      select.items.push_back(std::move(item));
    } else {
      select.items.push_back(plain_item(variable(), span));
    }
    require(most_items, select.items.size());
  }
  if (!all && select.items.empty()) expected("a variable, (expression AS variable) or *");
  if (is_whole_query) dataset();
  where_and_modifiers(select);
  saw_aggregate_ = outer;
  if (all && select.aggregates) {
    throw Error(status::semantic_error, "SELECT * cannot be used with GROUP BY or aggregates", star,
                "list the keys and aggregates");
  }
  all ? project_all(select) : check_projection(select);
  return select;
}

void Parser::where_and_modifiers(ast::Select& select) {
  accept_keyword("WHERE");
  select.where = group();
  modifiers(select);
}

ast::Item Parser::grouping_key() {
  ast::Item key;
  if (token_.kind == TokenKind::Variable) {
    key.value = primary();
  } else if (accept("(")) {
    key.value = expression();
    if (accept_keyword("AS")) key.variable = variable();
    expect(")");
  } else {
    key.value = constraint();
  }
  const bool is_variable = key.value.kind == Expression::Kind::Variable;
  if (is_variable && key.variable.empty()) key.variable = key.value.name;
  key.is_computed = !is_variable || key.variable != key.value.name;
  return key;
}

void Parser::modifiers(ast::Select& select) {
  bool* const outer = std::exchange(saw_aggregate_, nullptr);
  if (accept_keyword("GROUP")) {
    expect_keyword("BY");
    select.aggregates = true;
    do {
      select.keys.push_back(grouping_key());
      require(most_items, select.keys.size());
    } while (token_.kind == TokenKind::Variable || at_constraint());
  }
  saw_aggregate_ = &select.aggregates;
  if (accept_keyword("HAVING")) {
    do {
      select.having.push_back(constraint());
      require(most_items, select.having.size());
    } while (at_constraint());
  }
  if (accept_keyword("ORDER")) {
    expect_keyword("BY");
    do {
      const bool descending = accept_keyword("DESC");
      if ((descending || accept_keyword("ASC")) && !token_.is("(")) expected("'('");
      select.order.push_back({token_.kind == TokenKind::Variable ? primary() : constraint(), descending});
      require(most_items, select.order.size());
    } while (token_.kind == TokenKind::Variable || token_.is_keyword("ASC") || token_.is_keyword("DESC") ||
             at_constraint());
  }
  saw_aggregate_ = outer;
  if (accept_keyword("LIMIT")) select.limit = row_count();
  if (accept_keyword("OFFSET")) select.offset = row_count();
  if (!select.limit && accept_keyword("LIMIT")) select.limit = row_count();
  if (accept_keyword("VALUES")) select.values = values();
}

std::int64_t Parser::row_count() {
  if (token_.kind != TokenKind::Integer || token_.text[0] == '+' || token_.text[0] == '-') {
    expected("a whole number without a sign");
  }
  constexpr std::int64_t more_than_any_result = std::numeric_limits<std::int64_t>::max() / 2;
  return std::min(parse_integer(take().text).value_or(more_than_any_result), more_than_any_result);
}

}  // namespace sheaf::sparql
