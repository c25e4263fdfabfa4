#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "expr/call_names.h"
#include "expr/expr.h"
#include "function/text.h"
#include "vector/scalar_text.h"

namespace sheaf {
namespace {

struct Spelling {
  std::string_view name;
  std::string_view before;
  std::string_view between;
  std::string_view after;
};

constexpr auto operators = std::to_array<Spelling>({
    {"=", "", " = ", ""},
    {"<>", "", " <> ", ""},
    {"<", "", " < ", ""},
    {"<=", "", " <= ", ""},
    {">", "", " > ", ""},
    {">=", "", " >= ", ""},
    {"+", "", " + ", ""},
    {"-", "", " - ", ""},
    {"*", "", " * ", ""},
    {"/", "", " / ", ""},
    {"%", "", " % ", ""},
    {"||", "", " || ", ""},
    {"xor", "", " XOR ", ""},
    {"in", "", " IN ", ""},
    {"negate", "-", "", ""},
    {"not", "NOT ", "", ""},
    {"is_null", "", "", " IS NULL"},
    {"is_true", "", "", " IS TRUE"},
    {"is_false", "", "", " IS FALSE"},
});

/// How an expression is spelled if it is an operator, whose operands may need parentheses.
std::optional<Spelling> operator_of(const Expr& expr) {
  if (expr.kind == ExprKind::And) return Spelling{.between = " AND "};
  if (expr.kind == ExprKind::Or) return Spelling{.between = " OR "};
  if (expr.kind != ExprKind::Call) return std::nullopt;
  if (expr.name.starts_with(call_names::type_test)) return Spelling{.after = expr.name};
  const auto* found = std::ranges::find(operators, expr.name, &Spelling::name);
  return found == operators.end() ? std::nullopt : std::optional(*found);
}

std::string operand(const Expr& expr) { return operator_of(expr) ? "(" + to_string(expr) + ")" : to_string(expr); }

template <class Print>
std::string joined(const Expr& expr, std::string_view separator, Print print) {
  std::string text;
  for (std::size_t i = 0; i < expr.arguments.size(); ++i) {
    if (i != 0) text += separator;
    text += print(*expr.arguments[i], i);
  }
  return text;
}

std::string listed(const Expr& expr) {
  return joined(expr, ", ", [](const Expr& argument, std::size_t) { return to_string(argument); });
}

std::string print_constant(const Value& value) {
  constexpr std::size_t most_shown = 100;
  std::string literal;
  append_literal(literal, value);
  const std::size_t shown = text::bytes_of_first(literal, most_shown);
  return shown < literal.size() ? literal.substr(0, shown) + "..." : literal;
}

std::string print_case(const Expr& expr) {
  const auto print = [&](const Expr& argument, std::size_t i) {
    return (i + 1 == expr.arguments.size() ? "ELSE " : i % 2 == 0 ? "WHEN " : "THEN ") + to_string(argument);
  };
  return fmt::format("CASE {} END", joined(expr, " ", print));
}

/// `index` counts the arguments that were written, and `value` has the names of the variables.
std::string print_lambda_call(const Expr& call) {
  std::vector<std::string> variables;
  for (const Value& name : call.value.as<List>()) variables.push_back(name.to_string());
  const std::string first = to_string(*call.arguments[0]);
  if (call.name == "let") return fmt::format("LET {} = {} IN {} END", variables[0], first, to_string(*call.body));
  return fmt::format("{}({}, lambda {}: {}{})", call.name, first, fmt::join(variables, ", "), to_string(*call.body),
                     call.index > 1 ? ", " + to_string(*call.arguments[1]) : "");
}

std::string print_call(const Expr& expr) {
  const std::string& name = expr.name;
  if (expr.body) return print_lambda_call(expr);
  if (name == call_names::condition) return operand(*expr.arguments[0]);
  if (name == call_names::cast) return fmt::format("CAST({} AS {})", listed(expr), expr.type.to_string());
  if (name.starts_with(call_names::field)) return operand(*expr.arguments[0]) + name;
  if (name == "list") return fmt::format("[{}]", listed(expr));
  if (name == "element") return fmt::format("{}[{}]", operand(*expr.arguments[0]), to_string(*expr.arguments[1]));
  if (name != call_names::record) return fmt::format("{}({})", name, listed(expr));
  const auto print = [&](const Expr& value, std::size_t i) {
    return expr.type.fields()[i].name + ": " + to_string(value);
  };
  return fmt::format("{{{}}}", joined(expr, ", ", print));
}

}  // namespace

std::string to_string(const Expr& expr) {
  if (const auto spelling = operator_of(expr)) {
    const auto print = [&](const Expr& argument, std::size_t) {
      // Everything but AND, OR and XOR binds tighter than they do.
      const bool plain = expr.kind != ExprKind::Call && argument.kind == ExprKind::Call && argument.name != "xor";
      return plain ? to_string(argument) : operand(argument);
    };
    return fmt::format("{}{}{}", spelling->before, joined(expr, spelling->between, print), spelling->after);
  }
  switch (expr.kind) {
    case ExprKind::Constant:
      return print_constant(expr.value);
    case ExprKind::Parameter:
      return "$" + expr.name;
    case ExprKind::Column:
      return expr.name.empty() ? fmt::format("#{}", expr.index) : expr.name;
    case ExprKind::Property:
      return fmt::format("{}.{}", operand(*expr.arguments[0]), expr.name);
    case ExprKind::Case:
      return print_case(expr);
    case ExprKind::Coalesce:
      return fmt::format("coalesce({})", listed(expr));
    case ExprKind::Exists:
      return fmt::format("{} {{subquery {}}}", expr.type == TypeId::Bool ? "EXISTS" : "VALUE", expr.index + 1);
    default:
      return print_call(expr);
  }
}

}  // namespace sheaf
