#pragma once

#include <optional>

#include "function/kernel.h"

namespace sheaf {

/// `=` in three-valued logic. Unlike types are unequal. A null inside a list or a record makes the answer unknown only
/// if everything else is equal.
std::optional<bool> values_equal(const Value& left, const Value& right);

/// Whether one is a DATE and the other a LOCAL DATETIME. Where the types say so, `make_call` casts the date. Where only
/// the values do, comparing them is an error, because keys and indexes hold the two apart.
bool is_date_and_datetime(TypeId left, TypeId right);
/// A kernel that compares values of the two types, marked as fallible if it can meet that error.
KernelPtr with_date_errors(KernelPtr kernel, const Type& left, const Type& right);

}  // namespace sheaf
