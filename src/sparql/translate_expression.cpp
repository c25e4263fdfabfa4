#include <algorithm>
#include <utility>

#include "sparql/functions.h"
#include "sparql/kernels.h"
#include "sparql/translator.h"

namespace sheaf::sparql {
namespace {

using ast::Expression;
using Kind = Expression::Kind;

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::contains(names, name);
}

bool is_repeatable(const Expr& value) {
  constexpr std::size_t most_parts = 32;
  std::size_t parts = 0;
  walk(value, [&](const Expr& part) { parts += part.kind == ExprKind::Exists ? most_parts + 1 : 1; });
  return parts <= most_parts && is_deterministic(value);
}

}  // namespace

ExprPtr Translator::settle(ExprPtr value, Solutions& rows) {
  return is_repeatable(*value) ? value : let("", std::move(value), rows);
}

Binding Translator::settle(const Expression& expression, Solutions& rows) {
  Binding result = evaluate(expression, rows);
  for (ExprPtr& value : result.shape.values) value = settle(value, rows);
  return result;
}

ExprPtr Translator::solution_label(Solutions& rows) {
  if (!solution_label_) solution_label_ = let("solution", make_uuid(), rows);
  return solution_label_;
}

Binding Translator::evaluate(const Expression& expression, Solutions& rows) {
  const std::string& name = expression.name;
  if (expression.kind == Kind::Constant) return constant_binding(name);
  if (expression.kind == Kind::Variable) return rows.binding(name);
  if (expression.kind == Kind::Aggregate) return aggregates_.at(&expression);
  if (expression.kind == Kind::Extension) return call_cast(name, settle(expression.arguments[0], rows));
  if (ExprPtr truth = logical_value(expression, rows, Truth::Exact)) return value_binding(std::move(truth));
  if (name == "IF") {
    const ExprPtr condition = settle(test(expression.arguments[0], rows, Truth::Exact), rows);
    Binding if_true = settle(expression.arguments[1], rows);
    return choice(condition, std::move(if_true), settle(expression.arguments[2], rows));
  }
  std::vector<Binding> arguments;
  for (const Expression& argument : expression.arguments) arguments.push_back(settle(argument, rows));
  if (name.size() == 1) return arithmetic(name[0], arguments[0], arguments[1]);
  if (name == "PLUS" || name == "NEGATE") {
    return arithmetic('*', arguments[0], constant_binding(rdf::xsd_literal("integer", name == "PLUS" ? "1" : "-1")));
  }
  return call_function(name, arguments, {source_.base, options_.now, [&] { return solution_label(rows); }});
}

ExprPtr Translator::test(const Expression& expression, Solutions& rows, Truth truth) {
  ExprPtr value = logical_value(expression, rows, truth);
  return value ? value : effective_boolean(evaluate(expression, rows));
}

/// Null unless the expression is one of the operators that give a boolean.
ExprPtr Translator::logical_value(const Expression& expression, Solutions& rows, Truth truth) {
  if (expression.kind == Kind::Exists) {
    ast::Names outer = substituted_;
    for (const auto& entry : rows.scope) substituted_.insert(entry.first);
    ExprPtr found = exists(rows, [&](Solutions& body) { join(*expression.pattern, body); });
    substituted_ = std::move(outer);
    return found;
  }
  if (expression.kind != Kind::Call) return nullptr;
  const std::string& name = expression.name;
  const std::span operands = expression.arguments;
  if (name == "!") return negation(test(operands[0], rows, Truth::Exact));
  if (name == "BOUND") return bound_test(rows.binding(operands[0].name));
  std::vector<ExprPtr> tests;
  if (name == "&&" || name == "||") {
    for (const Expression& operand : operands) tests.push_back(test(operand, rows, truth));
    return make_form(name == "&&" ? ExprKind::And : ExprKind::Or, std::move(tests));
  }
  if (!is_among(name, {"=", "!=", "<", "<=", ">", ">=", "IN", "SAMETERM"})) return nullptr;
  const Binding left = settle(operands[0], rows);
  for (const Expression& operand : operands.subspan(1)) {
    const Binding right = settle(operand, rows);
    tests.push_back(name == "SAMETERM" ? identical(left, right, truth)
                                       : comparison(name == "IN" ? "=" : name, left, right, truth));
  }
  return make_form(ExprKind::Or, std::move(tests));
}

void Translator::filter(std::span<const Expression> conditions, Solutions& rows) {
  for (const Expression& condition : conditions) {
    solution_label_ = nullptr;
    rows.filter(test(condition, rows, Truth::OnlyIfTrue));
  }
}

}  // namespace sheaf::sparql
