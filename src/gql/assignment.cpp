#include "gql/assignment.h"

#include <fmt/format.h>

#include "vector/builder.h"
#include "vector/conform.h"

namespace sheaf::gql {
namespace {

Error wrong_type(const Type& wanted, const Type& found, std::optional<Span> span) {
  return {status::invalid_value_type, fmt::format("expected {}, found {}", wanted.to_string(), found.to_string()), span,
          "convert it with CAST"};
}

}  // namespace

ExprPtr make_assignment(ExprPtr value, const Type& type, Span span) {
  const Type& given = value->type;
  const Type result = type.is_element() ? type.unconstrained() : type.with_not_null(false);
  if (!type.limits().not_null && given == result) return value;
  if (given.id() != type.id() && given != TypeId::Null && given != TypeId::Any && type != TypeId::Any &&
      !(given.is_numeric() && type.is_numeric())) {
    throw wrong_type(type, given, span);
  }
  KernelPtr kernel =
      make_value_kernel(result, {.fallible = true, .propagates_null = false}, [type](std::span<const Value> values) {
        if (values[0].is_null()) {
          if (!type.limits().not_null) return Value();
          throw Error(status::null_not_allowed, fmt::format("expected {}, found null", type.to_string()));
        }
        std::optional<Value> assigned = assign_value(values[0], type);
        if (!assigned) throw wrong_type(type, values[0].type(), std::nullopt);
        return std::move(*assigned);
      });
  return make_kernel_call(ExprKind::Call, "as " + type.to_string(), result, std::move(kernel), {std::move(value)},
                          span);
}

ExprPtr make_widened(ExprPtr value, const Type& type) {
  if (value->type == type) return value;
  if (value->type == TypeId::Null) return make_null(type);
  KernelPtr kernel =
      make_kernel({}, [type](const KernelCall& call) { return widen(call.arguments[0], call.rows, type); });
  return make_kernel_call(ExprKind::Call, "widen", type, std::move(kernel), {std::move(value)});
}

}  // namespace sheaf::gql
