#pragma once

#include "expr/expr.h"

namespace sheaf::gql {

/// `value` as a variable or a parameter of `type` holds it. Unlike CAST, it changes no value into one of another kind.
ExprPtr make_assignment(ExprPtr value, const Type& type, Span span);
/// `value` unchanged, as a type that it fits; see `common_type`.
ExprPtr make_widened(ExprPtr value, const Type& type);

}  // namespace sheaf::gql
