#include "gql/parse_call.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "function/registry.h"
#include "function/text.h"
#include "gql/grammar.h"
#include "gql/literal.h"

namespace sheaf::gql {
namespace {

using ast::ExprKind;
using ast::ExprPtr;

ExprPtr make_lambda(Cursor& in, const std::vector<ast::Name>& variables, ExprPtr body) {
  auto lambda = make_node(in, ExprKind::Lambda, variables.front().span.begin, {std::move(body)});
  for (const ast::Name& variable : variables) {
    if (std::ranges::contains(lambda->fields, variable.text)) {
      throw Error(status::semantic_error, fmt::format("'{}' is given twice", variable.text), variable.span);
    }
    lambda->fields.push_back(variable.text);
  }
  return lambda;
}

/// An expression, or a lambda: `x -> e`, `(x, y) -> e` or `lambda x, y: e`.
ExprPtr parse_argument(Cursor& in) {
  const bool keyword = in.at("LAMBDA") && in.at_variable(1) && in.at_any({":", ","}, 2);
  const bool bracketed = in.at("(") && in.at_variable(1) && in.at(",", 2) && in.at(")", 4) && in.at_arrow("->", 5);
  if (!keyword && !bracketed && !(in.at_variable() && in.at_arrow("->", 1))) return parse_expression(in);
  if (keyword || bracketed) in.next();
  std::vector<ast::Name> variables{in.variable("a variable")};
  if (in.accept(",")) variables.push_back(in.variable("a variable"));
  if (bracketed) in.expect(")");
  if (keyword) {
    in.expect(":");
  } else {
    in.accept_arrow("->");
  }
  return make_lambda(in, variables, parse_expression(in));
}

std::vector<ExprPtr> parse_quantifier(Cursor& in) {
  const ast::Name variable = in.variable("a variable");
  in.expect("IN");
  ExprPtr list = parse_expression(in);
  in.expect("WHERE");
  return {std::move(list), make_lambda(in, {variable}, parse_expression(in))};
}

/// `total = initial, x IN list | e`.
std::vector<ExprPtr> parse_reduce(Cursor& in) {
  const ast::Name total = in.variable("a variable");
  in.expect("=");
  ExprPtr initial = parse_expression(in);
  in.expect(",");
  const ast::Name element = in.variable("a variable");
  in.expect("IN");
  ExprPtr list = parse_expression(in);
  in.expect("|");
  return {std::move(list), make_lambda(in, {total, element}, parse_expression(in)), std::move(initial)};
}

/// `[[LEADING | TRAILING | BOTH] [character] FROM] text`, or `list, count`. Changes `name` to the function that does
/// it.
std::vector<ExprPtr> parse_trim(Cursor& in, std::string& name) {
  const bool has_side = in.at_any({"LEADING", "TRAILING", "BOTH"}) && !in.at_any({")", ".", ","}, 1);
  name = "btrim";
  if (has_side && !in.at("BOTH")) name = in.at("LEADING") ? "ltrim" : "rtrim";
  if (has_side) in.next();

  ExprPtr first;
  if (!in.at("FROM") || in.at_any({")", "."}, 1)) first = parse_expression(in);
  if (!has_side && in.accept(",")) {
    name = "trim";
    return {first, parse_expression(in)};
  }
  if (!has_side && !in.at("FROM")) return {first};
  if (first &&
      (first->value.type_id() != TypeId::String || text::count_characters(first->value.as<std::string>()) != 1)) {
    first = make_call_node(in, "trim_character", first->span.begin, {first});
  }
  in.expect("FROM");
  std::vector<ExprPtr> arguments{parse_expression(in)};
  if (first) arguments.push_back(std::move(first));
  return arguments;
}

/// A word that stands for itself, as a string.
ExprPtr parse_word_as_text(Cursor& in, bool upper) {
  const std::size_t begin = in.offset();
  std::string text = in.at_string() ? unquote(in.next()) : in.name("a name").text;
  if (upper)
    std::ranges::transform(text, text.begin(), [](char c) { return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c; });
  return make_literal_node(in, std::move(text), begin);
}

/// The arguments of a function that has a syntax of its own, which may change `name`; nothing for any other.
std::vector<ExprPtr> parse_special_arguments(Cursor& in, std::string& name) {
  if (name == "trim") return parse_trim(in, name);
  if ((name == "all" || name == "any" || name == "none" || name == "single") && in.at("IN", 1))
    return parse_quantifier(in);
  if (name == "reduce") {
    name = "list_reduce";
    if (in.at("=", 1)) return parse_reduce(in);
  } else if (name == "extract" && in.at("FROM", 1)) {
    name = "date_part";
    ExprPtr field = parse_word_as_text(in, false);
    in.expect("FROM");
    return {std::move(field), parse_expression(in)};
  } else if (name == "normalize") {
    ExprPtr text = parse_expression(in);
    if (!in.accept(",")) return {std::move(text)};
    return {std::move(text),
            in.at_any({"NFC )", "NFD )", "NFKC )", "NFKD )"}) ? parse_word_as_text(in, true) : parse_expression(in)};
  }
  return {};
}

/// `x IN list` has been read as a test, and is followed by WHERE or a bar.
ExprPtr parse_comprehension(Cursor& in, const ast::Expr& start, std::size_t begin) {
  const ast::Name& variable = start.arguments[0]->name;
  ExprPtr list = start.arguments[1];
  if (in.accept("WHERE")) {
    list = make_call_node(in, "list_filter", begin,
                          {list, make_lambda(in, {variable}, parse_expression(in, EndsAt::Bar))});
  }
  if (in.accept("|")) {
    list = make_call_node(in, "list_transform", begin, {list, make_lambda(in, {variable}, parse_expression(in))});
  }
  in.expect("]");
  std::const_pointer_cast<ast::Expr>(list)->span = in.since(begin);
  return list;
}

}  // namespace

bool at_call(const Cursor& in) {
  return in.at("(", 1) || (in.at("DURATION .") && in.peek(2).kind == TokenKind::Word && in.at("(", 3));
}

ExprPtr parse_call(Cursor& in) {
  const std::size_t begin = in.offset();
  std::string name = lower_case(in.next().text);
  if (in.accept(".")) name += "." + lower_case(in.next().text);
  name = std::string(canonical_function_name(name));
  const Span name_span = in.since(begin);
  in.expect("(");

  std::vector<ExprPtr> arguments = parse_special_arguments(in, name);
  bool distinct = false;
  if (arguments.empty()) {
    distinct = in.accept("DISTINCT");
    const bool is_quantifier_call = in.at("(", 1) && in.at("IN", 3);
    const bool quantified = distinct || (!in.at_any({")", ".", ","}, 1) && !is_quantifier_call && in.accept("ALL"));
    const bool counts = name == "count";
    if (quantified || !(counts ? in.accept("*") : in.at(")"))) {
      if (counts && in.at(")")) in.fail("an expression", "count rows with count(*)");
      do {
        arguments.push_back(parse_argument(in));
      } while (in.accept(","));
    }
  }
  if (in.at("ORDER BY")) in.fail("')'", "put ORDER BY before RETURN: ... ORDER BY y RETURN collect(x)");
  in.expect(")");
  if (in.at("FILTER ( WHERE")) {
    in.fail("the end of the call", "write count_if(condition), or sum(CASE WHEN condition THEN x END)");
  }
  if (name == "duration_between" && !in.accept("DAY TO SECOND") && in.accept("YEAR TO MONTH")) name = "months_between";
  auto call = make_call_node(in, name, begin, std::move(arguments));
  call->name.span = name_span;
  call->distinct = distinct;
  return call;
}

std::vector<ExprPtr> parse_items(Cursor& in, std::string_view closing) {
  std::vector<ExprPtr> items;
  if (in.accept(closing)) return items;
  do {
    items.push_back(parse_expression(in));
  } while (in.accept(","));
  in.expect(closing);
  return items;
}

ExprPtr parse_list(Cursor& in, std::size_t begin) {
  if (!in.at_variable() || !in.at("IN", 1)) return make_call_node(in, "list", begin, parse_items(in, "]"));
  ExprPtr first = parse_expression(in);
  const bool is_test =
      first->kind == ExprKind::Call && first->name.text == "in" && first->arguments[0]->kind == ExprKind::Variable;
  if (is_test && in.at_any({"WHERE", "|"})) return parse_comprehension(in, *first, begin);
  std::vector<ExprPtr> elements{std::move(first)};
  while (in.accept(",")) elements.push_back(parse_expression(in));
  in.expect("]");
  return make_call_node(in, "list", begin, std::move(elements));
}

}  // namespace sheaf::gql
