#pragma once

#include "function/kernel.h"

namespace sheaf {

/// CAST, to a type that may be NOT NULL. Throws if no value of `from` could be converted.
KernelPtr bind_cast(const Type& from, const Type& to);
/// Takes a value as a BOOL without converting it. Throws if no value of `from` is one.
KernelPtr bind_condition(const Type& from);
/// IS TYPED, which is true for null unless `wanted` is NOT NULL.
KernelPtr bind_type_test(const Type& given, const Type& wanted);

}  // namespace sheaf
