#include <algorithm>
#include <stdexcept>
#include <utility>

#include "oracle/interpreter.h"
#include "oracle/operations.h"

namespace sheaf::oracle {
namespace {

using ast::ExprKind;

bool is_aggregate_call(const ast::Expr& expr) { return expr.kind == ExprKind::Call && is_aggregate(expr.name.text); }

/// The group variable whose properties `expr` reads outside any aggregate, or null.
const std::string* group_property(const ast::Expr& expr, const std::set<std::string>& groups) {
  if (is_aggregate_call(expr)) return nullptr;
  for (const ast::ExprPtr& argument : expr.arguments) {
    if (expr.kind == ExprKind::Property && argument->kind == ExprKind::Variable &&
        groups.contains(argument->name.text)) {
      return &argument->name.text;
    }
    if (const std::string* name = group_property(*argument, groups)) return name;
  }
  return nullptr;
}

/// The group variable that an aggregate ranges over, or null if it ranges over rows.
const std::string* horizontal_variable(const ast::Expr& call, const std::set<std::string>& groups) {
  if (call.arguments.empty()) return nullptr;
  const ast::Expr& argument = *call.arguments.front();
  if (argument.kind == ExprKind::Variable && groups.contains(argument.name.text)) return &argument.name.text;
  return group_property(argument, groups);
}

Row shadowed(Row row, const std::string& name, const Value& value) {
  row.emplace(row.begin(), name, value);
  return row;
}

Value special_form(const ast::Expr& expr, const List& arguments) {
  const auto element = [&](std::size_t index) -> const Element& { return arguments.at(index).as<Element>(); };
  switch (expr.kind) {
    case ExprKind::Property:
      return field(arguments[0].type_id() == TypeId::Record ? arguments[0].as<Record>() : element(0).properties,
                   expr.name.text);
    case ExprKind::PropertyExists:
      return !field(element(0).properties, expr.name.text).is_null();
    case ExprKind::Cast:
      return cast(arguments[0], expr.type);
    case ExprKind::IsLabeled:
      return expr.labels && has_labels(element(0), *expr.labels);
    case ExprKind::IsDirected:
      return !element(0).undirected;
    case ExprKind::IsSource:
      return !element(1).undirected && element(0).id == element(1).source;
    case ExprKind::IsDestination:
      return !element(1).undirected && element(0).id == element(1).destination;
    default:
      throw std::logic_error("the oracle lacks this kind of expression");
  }
}

/// Computes expressions for one row.
class Calculator {
 public:
  Calculator(Interpreter& state, const Row& row, const Table* group) : state_(&state), row_(&row), group_(group) {}

  Value value(const ast::Expr& expr) {
    switch (expr.kind) {
      case ExprKind::Literal:
        return expr.value;
      case ExprKind::Parameter:
        return field(*state_->parameters, expr.name.text);
      case ExprKind::Variable:
        return variable(expr.name.text);
      case ExprKind::And:
        return connective(expr, false);
      case ExprKind::Or:
        return connective(expr, true);
      case ExprKind::Case:
        return chosen_case(expr);
      case ExprKind::Let:
        return state_->value(*expr.arguments[1], shadowed(*row_, expr.name.text, operand(expr, 0)), group_);
      case ExprKind::Exists:
        return !state_->run_nested(expr.body, *row_).empty();
      case ExprKind::Subquery:
        return subquery(expr);
      default:
        break;
    }
    if (is_aggregate_call(expr)) return aggregate_of(expr);
    const auto is_lambda = [](const ast::ExprPtr& argument) { return argument->kind == ExprKind::Lambda; };
    if (std::ranges::any_of(expr.arguments, is_lambda)) return over_list(expr);
    List arguments;
    for (std::size_t i = 0; i < expr.arguments.size(); ++i) arguments.push_back(operand(expr, i));
    if (expr.kind == ExprKind::Call) return call(expr.name.text, arguments);
    if (expr.kind == ExprKind::Record) {
      Record record;
      for (std::size_t i = 0; i < arguments.size(); ++i) record.emplace_back(expr.fields[i], arguments[i]);
      return record;
    }
    if (std::ranges::any_of(arguments, &Value::is_null)) return {};
    return special_form(expr, arguments);
  }

 private:
  Value operand(const ast::Expr& expr, std::size_t index) {
    return state_->value(*expr.arguments.at(index), *row_, group_);
  }

  [[nodiscard]] const Value& variable(const std::string& name) const {
    const Value* found = state_->find(*row_, name);
    if (found == nullptr) throw std::logic_error("no variable " + name);
    return *found;
  }

  Value connective(const ast::Expr& expr, bool decisive) {
    Value result = !decisive;
    for (std::size_t i = 0; i < expr.arguments.size(); ++i) {
      const Value truth = operand(expr, i);
      if (truth.is_null()) {
        result = {};
      } else if (truth.as<bool>() == decisive) {
        return decisive;
      }
    }
    return result;
  }

  Value chosen_case(const ast::Expr& expr) {
    for (std::size_t i = 0; i + 1 < expr.arguments.size(); i += 2) {
      if (is_true(operand(expr, i))) return operand(expr, i + 1);
    }
    return operand(expr, expr.arguments.size() - 1);
  }

  Value subquery(const ast::Expr& expr) {
    const Table rows = state_->run_nested(expr.body, *row_);
    if (expr.name.text == "count") return std::ssize(rows);
    List column;
    for (const Row& row : rows) column.push_back(expr.name.text == "table" ? Value(row) : row.at(0).second);
    if (expr.name.text != "value") return column;
    return column.empty() ? Value() : column.front();
  }

  Value aggregate_of(const ast::Expr& expr) {
    List inputs;
    if (const std::string* name = horizontal_variable(expr, state_->group_variables)) {
      const Value elements = variable(*name);
      if (elements.is_null()) return {};
      for (const Value& element : elements.as<List>()) {
        inputs.push_back(state_->value(*expr.arguments[0], shadowed(*row_, *name, element)));
      }
    } else if (group_ == nullptr) {
      throw std::logic_error("an aggregate has no rows to range over");
    } else if (expr.arguments.empty()) {
      return std::ssize(*group_);
    } else {
      for (const Row& row : *group_) inputs.push_back(state_->value(*expr.arguments[0], row));
    }
    return aggregate(expr.name.text, expr.distinct, std::move(inputs),
                     expr.arguments.size() > 1 ? operand(expr, 1) : Value());
  }

  Value apply(const ast::Expr& lambda, const List& arguments) {
    Row row = *row_;
    for (std::size_t i = 0; i < lambda.fields.size(); ++i) row.emplace(row.begin(), lambda.fields[i], arguments.at(i));
    return state_->value(*lambda.arguments[0], row, group_);
  }

  /// A call whose arguments are a list and a lambda.
  Value over_list(const ast::Expr& expr) {
    const std::string& name = expr.name.text;
    const ast::Expr& lambda = *expr.arguments.at(1);
    const Value list = operand(expr, 0);
    if (name == "list_reduce") {
      Value result = operand(expr, 2);
      if (list.is_null()) return {};
      for (const Value& element : list.as<List>()) result = apply(lambda, {result, element});
      return result;
    }
    if (list.is_null()) return {};
    List results;
    for (const Value& element : list.as<List>()) {
      const Value result = apply(lambda, {element});
      if (name != "list_filter") {
        results.push_back(result);
      } else if (is_true(result)) {
        results.push_back(element);
      }
    }
    return name == "list_filter" || name == "list_transform" ? Value(results) : quantify(name, results);
  }

  /// Unknown unless the answer is the same however the unknown truths fall.
  static Value quantify(std::string_view name, const List& truths) {
    const auto holds_for = [&](std::ptrdiff_t count) {
      if (name.ends_with("all")) return count == std::ssize(truths);
      if (name.ends_with("any")) return count > 0;
      if (name.ends_with("none")) return count == 0;
      if (name.ends_with("single")) return count == 1;
      throw std::logic_error("the oracle lacks " + std::string(name));
    };
    const std::ptrdiff_t surely = std::ranges::count_if(truths, is_true);
    for (std::ptrdiff_t more = std::ranges::count_if(truths, &Value::is_null); more > 0; --more) {
      if (holds_for(surely + more) != holds_for(surely)) return {};
    }
    return holds_for(surely);
  }

  Interpreter* state_;
  const Row* row_;
  const Table* group_;
};

}  // namespace

Value Interpreter::value(const ast::Expr& expr, const Row& row, const Table* group) {
  spend();
  try {
    return Calculator(*this, row, group).value(expr);
  } catch (const DataError&) {
    // Goes on, so that a query that is too large is still recognized as such.
    failed = true;
    return {};
  }
}

bool Interpreter::holds(const ast::ExprPtr& condition, const Row& row, const Table* group) {
  return !condition || is_true(value(*condition, row, group));
}

bool Interpreter::has_vertical_aggregate(const ast::Expr& expr) const {
  if (is_aggregate_call(expr) && horizontal_variable(expr, group_variables) == nullptr) return true;
  return std::ranges::any_of(expr.arguments, [&](const ast::ExprPtr& part) { return has_vertical_aggregate(*part); });
}

}  // namespace sheaf::oracle
