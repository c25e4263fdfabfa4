#pragma once

#include <optional>

#include "sheaf/value.h"

namespace sheaf {

/// `=` in three-valued logic. Unlike types are unequal. A null inside a list or a record makes the answer unknown only
/// if everything else is equal.
std::optional<bool> values_equal(const Value& left, const Value& right);

}  // namespace sheaf
