#include <algorithm>
#include <limits>
#include <utility>

#include "gql/grammar.h"
#include "gql/literal.h"
#include "gql/parse_call.h"

namespace sheaf::gql {
namespace {

using ast::ExprKind;
using ast::ExprPtr;

constexpr Refusal foreign_operators[] = {
    {"==", "compare with ="},
    {"^", "write POWER(base, exponent)"},
    {"& &", "write AND"},
    {"BETWEEN", "write low <= x AND x <= high"},
    {"::", "write CAST(value AS type)"},
};

/// What follows `[`: a place or a key, or `from..to` with either end left out.
ExprPtr parse_subscript(Cursor& in, const ExprPtr& value, std::size_t begin) {
  const ExprPtr first = in.at("..") ? make_literal_node(in, 0, begin) : parse_expression(in);
  if (!in.accept("..")) {
    if (!in.accept("]")) in.fail("']'", in.at(":") ? "a slice is written list[1..3]" : "");
    return make_call_node(in, "element", begin, {value, first});
  }
  const ExprPtr end =
      in.at("]") ? make_literal_node(in, std::numeric_limits<std::int64_t>::max(), begin) : parse_expression(in);
  in.expect("]");
  return make_call_node(in, "slice", begin, {value, first, end});
}

/// What follows `@`.
ExprPtr parse_aggregator(Cursor& in, std::size_t begin, std::vector<ExprPtr> owner) {
  ast::Name name = in.name("an aggregator's name");
  auto read = make_call_node(in, "@", begin, std::move(owner));
  read->fields = {std::move(name.text)};
  return read;
}

/// What follows the dot.
ExprPtr parse_member(Cursor& in, const ExprPtr& owner, std::size_t begin) {
  if (in.accept("@")) return parse_aggregator(in, begin, {owner});
  ast::Name name = in.name("a property name");
  if (in.accept("(")) {
    std::vector<ExprPtr> arguments = parse_items(in, ")");
    arguments.insert(arguments.begin(), owner);
    return make_call_node(in, "." + lower_case(name.text), begin, std::move(arguments));
  }
  auto property = make_node(in, ExprKind::Property, begin, {owner});
  property->name = std::move(name);
  return property;
}

ExprPtr parse_signed(Cursor& in) {
  const std::size_t begin = in.offset();
  if (!in.at_any({"-", "+"})) return parse_postfix(in);
  const bool negative = in.next().text == "-";
  if (in.peek().kind == TokenKind::Number) return make_literal_node(in, read_number(in.next(), negative), begin);
  const Cursor::Nested nested(in);
  return make_call_node(in, negative ? "negate" : "unary_plus", begin, {parse_signed(in)});
}

/// How tightly the next token binds as an arithmetic operator, or 0 if it is none.
int precedence(const Cursor& in) {
  if (in.at_any({"*", "/", "%"})) return 3;
  if (in.at_any({"+", "-"})) return 2;
  return in.at("||") ? 1 : 0;
}

ExprPtr parse_arithmetic(Cursor& in, int looser = 0) {
  const std::size_t begin = in.offset();
  ExprPtr left = parse_signed(in);
  for (int level = precedence(in); level > looser; level = precedence(in)) {
    const std::string_view symbol = in.next().text;
    const Cursor::Nested nested(in);
    left = make_call_node(in, symbol, begin, {left, parse_arithmetic(in, level)});
  }
  return left;
}

bool at_comparison(const Cursor& in) { return in.at_any({"=", "<>", "!=", "<", "<=", ">", ">="}); }

ExprPtr parse_comparison(Cursor& in, const ExprPtr& left) {
  const std::string_view symbol = in.next().text;
  ExprPtr result = make_call_node(in, symbol == "!=" ? "<>" : symbol, left->span.begin, {left, parse_arithmetic(in)});
  if (at_comparison(in)) in.fail("the end of the comparison", "comparisons do not chain: write a < b AND b < c");
  return result;
}

/// In the condition of a comprehension, a bar outside brackets starts the result.
ast::LabelExpr parse_labels_before_bar(Cursor& in) {
  using Kind = ast::LabelExpr::Kind;
  const Cursor::Nested nested(in);
  ast::LabelExpr all{.kind = Kind::And};
  do {
    bool negated = false;
    while (in.accept("!")) negated = !negated;
    ast::LabelExpr factor;
    if (in.accept("(")) {
      factor = parse_label_expression(in);
      in.expect(")");
    } else if (!in.accept("%")) {
      factor = parse_label(in);
    }
    all.operands.push_back(negated ? ast::LabelExpr{.kind = Kind::Not, .operands = {factor}} : factor);
  } while (in.accept("&"));
  return all;
}

ExprPtr parse_labeled(Cursor& in, const ExprPtr& element, EndsAt end) {
  ast::LabelExpr labels = end == EndsAt::Bar ? parse_labels_before_bar(in) : parse_label_expression(in);
  auto test = make_node(in, ExprKind::IsLabeled, element->span.begin, {element});
  test->labels = std::move(labels);
  return test;
}

/// What follows IS or IS NOT.
ExprPtr parse_test(Cursor& in, const ExprPtr& value, EndsAt end) {
  const std::size_t begin = value->span.begin;
  if (in.at_any({"NULL", "TRUE", "FALSE", "UNKNOWN"})) {
    return make_call_node(in, "is_" + lower_case(in.next().text), begin, {value});
  }
  if (in.at_any({"TYPED", "::"})) {
    const ValueType type = parse_value_type(in);
    auto test = make_node(in, ExprKind::IsTyped, begin, {value});
    test->type = type.type;
    test->not_null = type.not_null;
    return test;
  }
  if (in.accept("LABELED")) return parse_labeled(in, value, end);
  if (in.accept("DIRECTED")) return make_node(in, ExprKind::IsDirected, begin, {value});
  if (in.accept("SOURCE OF")) return make_node(in, ExprKind::IsSource, begin, {value, parse_postfix(in)});
  if (in.accept("DESTINATION OF")) return make_node(in, ExprKind::IsDestination, begin, {value, parse_postfix(in)});
  if (in.accept("DISTINCT FROM")) return make_call_node(in, "is_distinct", begin, {value, parse_arithmetic(in)});
  for (const std::string_view form : {"NFC", "NFD", "NFKC", "NFKD"}) {
    if (!in.accept(form) && !in.at("NORMALIZED")) continue;
    in.expect("NORMALIZED");
    return make_call_node(in, "is_normalized", begin, {value, make_literal_node(in, form, begin)});
  }
  in.fail("NULL, TRUE, FALSE, UNKNOWN, TYPED, LABELED, DIRECTED, SOURCE OF or DESTINATION OF");
}

ExprPtr parse_like(Cursor& in, const ExprPtr& text) {
  const std::string name = lower_case(in.next().text);
  std::vector<ExprPtr> arguments{text, parse_arithmetic(in)};
  if (in.accept("ESCAPE")) arguments.push_back(parse_arithmetic(in));
  return make_call_node(in, name, text->span.begin, std::move(arguments));
}

/// The predicate that continues `left`, or null if none does.
ExprPtr parse_predicate_tail(Cursor& in, const ExprPtr& left, EndsAt end) {
  static constexpr std::pair<std::string_view, std::string_view> infixes[] = {{"IN", "in"},
                                                                              {"STARTS WITH", "starts_with"},
                                                                              {"ENDS WITH", "ends_with"},
                                                                              {"CONTAINS", "contains"},
                                                                              {"=~", "regexp_full_match"}};
  const std::size_t begin = left->span.begin;
  if (end == EndsAt::In && in.at("IN")) return nullptr;
  if (at_comparison(in)) return parse_comparison(in, left);
  if (in.at_any({"LIKE", "ILIKE"})) return parse_like(in, left);
  if (in.at_any({"NOT LIKE", "NOT ILIKE"}) && in.accept("NOT"))
    return make_call_node(in, "not", begin, {parse_like(in, left)});
  if (in.accept(":")) return parse_labeled(in, left, end);
  if (in.accept("IS NOT")) return make_call_node(in, "not", begin, {parse_test(in, left, end)});
  if (in.accept("IS")) return parse_test(in, left, end);
  if (in.accept("NOT IN")) {
    return make_call_node(in, "not", begin, {make_call_node(in, "in", begin, {left, parse_arithmetic(in)})});
  }
  for (const auto& [phrase, function] : infixes) {
    if (in.accept(phrase)) return make_call_node(in, function, begin, {left, parse_arithmetic(in)});
  }
  in.refuse_foreign(foreign_operators);
  return nullptr;
}

ExprPtr parse_negation(Cursor& in, EndsAt end) {
  const std::size_t begin = in.offset();
  if (in.accept("NOT")) {
    const Cursor::Nested nested(in);
    return make_call_node(in, "not", begin, {parse_negation(in, end)});
  }
  ExprPtr value = parse_arithmetic(in);
  while (ExprPtr predicate = parse_predicate_tail(in, value, end)) value = std::move(predicate);
  return value;
}

ExprPtr connect(Cursor& in, ExprKind kind, std::size_t begin, std::vector<ExprPtr> operands) {
  if (operands.size() == 1) return operands.front();
  return make_node(in, kind, begin, std::move(operands));
}

ExprPtr parse_conjunction(Cursor& in, EndsAt end) {
  const std::size_t begin = in.offset();
  std::vector<ExprPtr> operands{parse_negation(in, end)};
  while (in.accept("AND")) operands.push_back(parse_negation(in, end));
  return connect(in, ExprKind::And, begin, std::move(operands));
}

}  // namespace

std::shared_ptr<ast::Expr> make_node(Cursor& in, ExprKind kind, std::size_t begin, std::vector<ExprPtr> arguments) {
  auto node = std::make_shared<ast::Expr>();
  node->kind = kind;
  node->span = in.since(begin);
  for (const ExprPtr& argument : arguments) node->height = std::max(node->height, argument->height + 1);
  in.count_height(node->height, node->span);
  node->arguments = std::move(arguments);
  return node;
}

std::shared_ptr<ast::Expr> make_call_node(Cursor& in, std::string_view name, std::size_t begin,
                                          std::vector<ExprPtr> arguments) {
  auto call = make_node(in, ExprKind::Call, begin, std::move(arguments));
  call->name = {std::string(name), call->span};
  return call;
}

ExprPtr make_literal_node(Cursor& in, Value value, std::size_t begin) {
  auto literal = make_node(in, ExprKind::Literal, begin);
  literal->value = std::move(value);
  return literal;
}

ExprPtr parse_postfix(Cursor& in) {
  const std::size_t begin = in.offset();
  ExprPtr value = in.accept("@") ? parse_aggregator(in, begin, {}) : parse_primary(in);
  while (true) {
    if (in.accept(".")) {
      value = parse_member(in, value, begin);
    } else if (in.accept("[")) {
      value = parse_subscript(in, value, begin);
    } else {
      return value;
    }
  }
}

ExprPtr parse_expression(Cursor& in) { return parse_expression(in, EndsAt::Nothing); }

ExprPtr parse_operand(Cursor& in) {
  const Cursor::Nested nested(in);
  return parse_arithmetic(in);
}

// OR and XOR bind equally, from the left.
ExprPtr parse_expression(Cursor& in, EndsAt end) {
  const Cursor::Nested nested(in);
  const std::size_t begin = in.offset();
  std::vector<ExprPtr> alternatives{parse_conjunction(in, end)};
  while (true) {
    while (in.accept("OR")) alternatives.push_back(parse_conjunction(in, end));
    ExprPtr left = connect(in, ExprKind::Or, begin, std::move(alternatives));
    if (!in.accept("XOR")) return left;
    alternatives = {make_call_node(in, "xor", begin, {left, parse_conjunction(in, end)})};
  }
}

ExprPtr parse_when_operand(Cursor& in, const ExprPtr& operand) {
  const Cursor::Nested nested(in);
  if (at_comparison(in) || in.at_any({"IS", ":"})) return parse_predicate_tail(in, operand, EndsAt::Nothing);
  const std::size_t begin = in.offset();
  return make_call_node(in, "=", begin, {operand, parse_expression(in)});
}

}  // namespace sheaf::gql
