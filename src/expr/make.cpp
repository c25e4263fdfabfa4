#include <algorithm>
#include <utility>

#include "expr/call_names.h"
#include "expr/evaluator.h"
#include "expr/expr.h"
#include "expr/try_cast.h"
#include "function/cast.h"
#include "function/records.h"
#include "function/registry.h"
#include "vector/builder.h"
#include "vector/exact_number.h"

namespace sheaf {
namespace {

ExprPtr make_typed_constant(Type type, Value value, std::optional<Span> span = std::nullopt) {
  return std::make_shared<Expr>(Expr{.type = std::move(type), .value = std::move(value), .span = span});
}

bool is_constant(const ExprPtr& expr) { return expr->kind == ExprKind::Constant; }

/// Roughly how many values' worth of memory this takes.
std::size_t weight_of(const Value& value) {
  std::size_t weight = 1;
  if (value.type_id() == TypeId::String) weight += value.as<std::string>().size() / sizeof(Value);
  if (value.type_id() == TypeId::Bytes) weight += value.as<Bytes>().data.size() / sizeof(Value);
  if (value.type_id() == TypeId::Map) {
    for (const auto& [key, item] : value.as<Map>()) weight += weight_of(key) + weight_of(item);
  }
  if (value.type_id() == TypeId::List) {
    for (const Value& item : value.as<List>()) weight += weight_of(item);
  }
  if (value.type_id() == TypeId::Record) {
    for (const auto& field : value.as<Record>()) weight += weight_of(field.second);
  }
  return weight;
}

/// A constant lives outside the memory budget, so a chain of LETs must not double one without end.
constexpr std::size_t heaviest_constant = 1U << 18U;

bool is_foldable(const Expr& expr) {
  if (!std::ranges::all_of(expr.arguments, is_constant)) return false;
  if (expr.kernel && (!expr.kernel->traits().deterministic || expr.kernel->traits().reads_graph)) return false;
  std::size_t weight = 0;
  for (const ExprPtr& argument : expr.arguments) {
    if ((weight += weight_of(argument->value)) > heaviest_constant) return false;
  }
  // Their results are not bounded by their arguments.
  static constexpr std::string_view unbounded[] = {"range", "repeat", "lpad", "rpad", "regexp_replace", "list_join"};
  return !std::ranges::contains(unbounded, expr.name);
}

ExprPtr folded(Expr expr) {
  if (is_foldable(expr)) {
    try {
      Value value = evaluate_constant(expr, {});
      return make_typed_constant(expr.type, std::move(value), expr.span);
    } catch (const Error&) {
      // It is raised again if a row reaches the expression.
    }
  }
  return std::make_shared<Expr>(std::move(expr));
}

/// Calls `bind`, and points its error at `span`.
template <class Bind>
auto bind_at(std::optional<Span> span, Bind bind) {
  try {
    return bind();
  } catch (const Error& error) {
    throw Error(error.gqlstatus(), error.message(), span, error.hint()).about(error.subject_kind(), error.subject());
  }
}

ExprPtr make_bound_call(std::string_view name, BoundFunction function, std::vector<ExprPtr> arguments,
                        std::optional<Span> span) {
  return make_kernel_call(ExprKind::Call, std::string(name), std::move(function.type), std::move(function.kernel),
                          std::move(arguments), span);
}

ExprPtr make_connective(ExprKind kind, std::vector<ExprPtr> arguments, std::optional<Span> span) {
  const bool decisive = kind == ExprKind::Or;
  std::vector<ExprPtr> operands;
  bool decided = false;
  for (ExprPtr& argument : arguments) {
    ExprPtr operand = make_condition(std::move(argument), span);
    if (operand->kind == kind) {
      operands.insert(operands.end(), operand->arguments.begin(), operand->arguments.end());
    } else if (is_constant(operand) && !operand->value.is_null()) {
      decided = decided || operand->value.as<bool>() == decisive;
    } else {
      operands.push_back(std::move(operand));
    }
  }
  if (decided || operands.empty()) return make_literal(decided == decisive);
  if (operands.size() == 1) return operands.front();
  return folded({.kind = kind, .type = TypeId::Bool, .arguments = std::move(operands), .span = span});
}

/// The type of a CASE or a COALESCE. Beside floats, an integer literal that a float holds exactly counts as one.
Type unify_results(std::span<ExprPtr* const> results) {
  const auto is_exact = [](const ExprPtr& result) {
    return is_constant(result) && result->type == TypeId::Int64 &&
           (result->value.is_null() || exact_float(result->value.as<std::int64_t>()));
  };
  Type others;
  Type all;
  for (const ExprPtr* result : results) {
    all = common_type(all, (*result)->type);
    if (!is_exact(*result)) others = common_type(others, (*result)->type);
  }
  if (others != TypeId::Float64) return all.with_not_null(false);
  others = TypeId::Float64;
  for (ExprPtr* result : results) {
    if (is_exact(*result)) *result = make_cast(*result, others);
  }
  return others;
}

/// Casts a date that is compared with a local datetime, and a record that is compared with a map. Joins, keys and
/// indexes then see two values of one type.
void align_operands(std::string_view name, ExprPtr& left, ExprPtr& right, std::optional<Span> span) {
  static constexpr std::string_view comparisons[] = {"=", "<>", "<", "<=", ">", ">="};
  const bool is_list = name == "in" && right->type.id() == TypeId::List;
  if (!is_list && !std::ranges::contains(comparisons, name)) return;
  const TypeId first = left->type.id();
  const TypeId second = is_list ? right->type.element().id() : right->type.id();
  for (const auto& [from, to] :
       {std::pair(TypeId::Date, TypeId::LocalDateTime), std::pair(TypeId::Record, TypeId::Map)}) {
    const bool casts_left = first == from && second == to;
    if (!casts_left && (first != to || second != from)) continue;
    const Type type = to == TypeId::Map ? Type::map(TypeId::String, TypeId::Any) : Type(to);
    ExprPtr& operand = casts_left ? left : right;
    operand = make_cast(operand, is_list && !casts_left ? Type::list(type) : type, span);
  }
}

}  // namespace

ExprPtr make_literal(Value value) {
  Type type = value.type();
  return make_typed_constant(std::move(type), std::move(value));
}

ExprPtr make_null(Type type) { return make_typed_constant(std::move(type), {}); }

ExprPtr make_parameter(std::uint32_t index, Type type, std::string name) {
  return std::make_shared<Expr>(
      Expr{.kind = ExprKind::Parameter, .type = std::move(type), .name = std::move(name), .index = index});
}

ExprPtr make_column(Slot slot, Type type, std::string name) {
  return std::make_shared<Expr>(
      Expr{.kind = ExprKind::Column, .type = std::move(type), .name = std::move(name), .index = slot});
}

ExprPtr make_call(std::string_view name, std::vector<ExprPtr> arguments, std::optional<Span> span) {
  if (arguments.size() == 2) align_operands(name, arguments[0], arguments[1], span);
  std::vector<Type> types;
  types.reserve(arguments.size());
  for (const ExprPtr& argument : arguments) types.push_back(argument->type);
  return make_bound_call(name, bind_at(span, [&] { return bind_function(name, types); }), std::move(arguments), span);
}

ExprPtr make_kernel_call(ExprKind kind, std::string name, Type type, KernelPtr kernel, std::vector<ExprPtr> arguments,
                         std::optional<Span> span) {
  return folded({.kind = kind,
                 .type = std::move(type),
                 .arguments = std::move(arguments),
                 .name = std::move(name),
                 .kernel = std::move(kernel),
                 .span = span});
}

ExprPtr make_cast(ExprPtr value, const Type& type, std::optional<Span> span) {
  if (value->type == type) return value;
  KernelPtr kernel = bind_at(span, [&] { return bind_cast(value->type, type); });
  const std::string_view name = type.limits().not_null ? call_names::cast_not_null : call_names::cast;
  return make_bound_call(name, {std::move(kernel), type.with_not_null(false)}, {std::move(value)}, span);
}

ExprPtr make_try_cast(ExprPtr value, const Type& type, std::optional<Span> span) {
  const Type result = type.with_not_null(false);
  if (value->type == result) return value;
  const auto attempt = [cast = bind_at(span, [&] { return bind_cast(value->type, result); })](const KernelCall& call) {
    RowErrors ignored(0);
    return cast->apply({call.arguments, call.rows, call.size, ignored, call.graph, call.now});
  };
  return make_bound_call(call_names::try_cast, {make_kernel({}, attempt), result}, {std::move(value)}, span);
}

ExprPtr make_is_typed(ExprPtr value, const Type& type, std::optional<Span> span) {
  KernelPtr kernel = bind_type_test(value->type, type);
  return make_bound_call(std::string(call_names::type_test) + type.to_string(), {std::move(kernel), TypeId::Bool},
                         {std::move(value)}, span);
}

ExprPtr make_record(std::vector<std::string> names, std::vector<ExprPtr> values, std::optional<Span> span) {
  std::vector<Field> fields;
  fields.reserve(names.size());
  for (std::size_t i = 0; i < names.size(); ++i)
    fields.push_back({.name = std::move(names[i]), .type = values[i]->type});
  const Type type = Type::record(std::move(fields));
  return make_bound_call(call_names::record, {bind_record(type), type}, std::move(values), span);
}

ExprPtr make_field(ExprPtr record, std::string name, std::optional<Span> span) {
  BoundFunction function = bind_at(span, [&] { return bind_field(record->type, name); });
  return make_bound_call(name.insert(0, call_names::field), std::move(function), {std::move(record)}, span);
}

ExprPtr make_form(ExprKind kind, std::vector<ExprPtr> arguments, std::optional<Span> span) {
  if (kind == ExprKind::And || kind == ExprKind::Or) return make_connective(kind, std::move(arguments), span);
  check(kind == ExprKind::Case ? arguments.size() % 2 == 1 : kind == ExprKind::Coalesce && !arguments.empty(),
        "a malformed CASE or COALESCE");
  if (arguments.size() == 1) return arguments.front();
  std::vector<ExprPtr*> results;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (kind == ExprKind::Case && i % 2 == 0 && i + 1 < arguments.size()) {
      arguments[i] = make_condition(std::move(arguments[i]), span);
    } else {
      results.push_back(&arguments[i]);
    }
  }
  Type type = unify_results(results);
  return folded({.kind = kind, .type = std::move(type), .arguments = std::move(arguments), .span = span});
}

ExprPtr make_condition(ExprPtr value, std::optional<Span> span) {
  if (value->type == TypeId::Bool) return value;
  KernelPtr kernel = bind_at(span, [&] { return bind_condition(value->type); });
  return make_bound_call(call_names::condition, {std::move(kernel), TypeId::Bool}, {std::move(value)}, span);
}

}  // namespace sheaf
