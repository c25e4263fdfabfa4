#pragma once

#include <span>
#include <vector>

#include "function/library.h"
#include "vector/decimal.h"

namespace sheaf {

// Kernels for the Decimal family. docs/types.md gives the types of their results.

inline Overload decimal_overload(decltype(Overload::bind) bind, std::vector<TypeId> parameters = {TypeId::Decimal}) {
  return {.parameters = std::move(parameters), .result = TypeId::Decimal, .bind = bind};
}

/// `+`, `-`, `*`, `/` or `%`. One side may be of the Int64 family.
BoundFunction bind_decimal_operator(char symbol, const Type& left, const Type& right);
BoundFunction bind_decimal_negation(std::span<const Type> types);
BoundFunction bind_decimal_magnitude(std::span<const Type> types);
BoundFunction bind_decimal_sign(std::span<const Type> types);
/// To a whole number.
BoundFunction bind_decimal_rounding(const Type& type, Rounding rounding);
/// To as many places as the second argument says.
BoundFunction bind_decimal_places(std::span<const Type> types);

KernelPtr decimal_to_float_kernel();

/// Numbers of any type as bytes that compare with packed numbers as the numbers do.
VectorPtr comparable_packed(const VectorPtr& numbers, const Selection& rows);

}  // namespace sheaf
