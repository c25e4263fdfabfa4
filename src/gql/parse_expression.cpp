#include <algorithm>
#include <utility>

#include "gql/grammar.h"
#include "gql/literal.h"

namespace sheaf::gql {
namespace {

using ast::ExprKind;
using ast::ExprPtr;

constexpr Refusal foreign_operators[] = {
    {"==", "compare with ="},
    {"=~", "use STARTS WITH, ENDS WITH or CONTAINS"},
    {"LIKE", "use STARTS WITH, ENDS WITH or CONTAINS"},
    {"^", "write POWER(base, exponent)"},
    {"& &", "write AND"},
    {"BETWEEN", "write low <= x AND x <= high"},
    {"::", "write CAST(value AS type)"},
};

ExprPtr parse_postfix(Cursor& in) {
  const std::size_t begin = in.offset();
  ExprPtr value = parse_primary(in);
  while (true) {
    if (in.accept(".")) {
      ast::Name name = in.name("a property name");
      auto property = make_node(in, ExprKind::Property, begin, {value});
      property->name = std::move(name);
      value = property;
    } else if (in.accept("[")) {
      const ExprPtr index = parse_expression(in);
      in.expect("]");
      value = make_call_node(in, "element", begin, {value, index});
    } else {
      return value;
    }
  }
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

ExprPtr parse_labeled(Cursor& in, const ExprPtr& element) {
  ast::LabelExpr labels = parse_label_expression(in);
  auto test = make_node(in, ExprKind::IsLabeled, element->span.begin, {element});
  test->labels = std::move(labels);
  return test;
}

/// What follows IS or IS NOT.
ExprPtr parse_test(Cursor& in, const ExprPtr& value) {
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
  if (in.accept("LABELED")) return parse_labeled(in, value);
  if (in.accept("DIRECTED")) return make_node(in, ExprKind::IsDirected, begin, {value});
  if (in.accept("SOURCE OF")) return make_node(in, ExprKind::IsSource, begin, {value, parse_postfix(in)});
  if (in.accept("DESTINATION OF")) return make_node(in, ExprKind::IsDestination, begin, {value, parse_postfix(in)});
  if (in.at_any({"NORMALIZED", "NFC", "NFD", "NFKC", "NFKD"})) throw_unsupported("IS NORMALIZED", in.peek().span());
  in.fail("NULL, TRUE, FALSE, UNKNOWN, TYPED, LABELED, DIRECTED, SOURCE OF or DESTINATION OF");
}

/// The predicate that continues `left`, or null if none does.
ExprPtr parse_predicate_tail(Cursor& in, const ExprPtr& left) {
  static constexpr std::pair<std::string_view, std::string_view> infixes[] = {
      {"IN", "in"}, {"STARTS WITH", "starts_with"}, {"ENDS WITH", "ends_with"}, {"CONTAINS", "contains"}};
  const std::size_t begin = left->span.begin;
  if (at_comparison(in)) return parse_comparison(in, left);
  if (in.accept(":")) return parse_labeled(in, left);
  if (in.accept("IS NOT")) return make_call_node(in, "not", begin, {parse_test(in, left)});
  if (in.accept("IS")) return parse_test(in, left);
  if (in.accept("NOT IN")) {
    return make_call_node(in, "not", begin, {make_call_node(in, "in", begin, {left, parse_arithmetic(in)})});
  }
  for (const auto& [phrase, function] : infixes) {
    if (in.accept(phrase)) return make_call_node(in, function, begin, {left, parse_arithmetic(in)});
  }
  in.refuse_foreign(foreign_operators);
  return nullptr;
}

ExprPtr parse_negation(Cursor& in) {
  const std::size_t begin = in.offset();
  if (in.accept("NOT")) {
    const Cursor::Nested nested(in);
    return make_call_node(in, "not", begin, {parse_negation(in)});
  }
  ExprPtr value = parse_arithmetic(in);
  while (ExprPtr predicate = parse_predicate_tail(in, value)) value = std::move(predicate);
  return value;
}

ExprPtr connect(Cursor& in, ExprKind kind, std::size_t begin, std::vector<ExprPtr> operands) {
  if (operands.size() == 1) return operands.front();
  return make_node(in, kind, begin, std::move(operands));
}

ExprPtr parse_conjunction(Cursor& in) {
  const std::size_t begin = in.offset();
  std::vector<ExprPtr> operands{parse_negation(in)};
  while (in.accept("AND")) operands.push_back(parse_negation(in));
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

// OR and XOR bind equally, from the left.
ExprPtr parse_expression(Cursor& in) {
  const Cursor::Nested nested(in);
  const std::size_t begin = in.offset();
  std::vector<ExprPtr> alternatives{parse_conjunction(in)};
  while (true) {
    while (in.accept("OR")) alternatives.push_back(parse_conjunction(in));
    ExprPtr left = connect(in, ExprKind::Or, begin, std::move(alternatives));
    if (!in.accept("XOR")) return left;
    alternatives = {make_call_node(in, "xor", begin, {left, parse_conjunction(in)})};
  }
}

ExprPtr parse_when_operand(Cursor& in, const ExprPtr& operand) {
  const Cursor::Nested nested(in);
  if (at_comparison(in) || in.at_any({"IS", ":"})) return parse_predicate_tail(in, operand);
  const std::size_t begin = in.offset();
  return make_call_node(in, "=", begin, {operand, parse_expression(in)});
}

}  // namespace sheaf::gql
