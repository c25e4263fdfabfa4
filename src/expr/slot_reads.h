#pragma once

#include <algorithm>

#include "expr/expr.h"

namespace sheaf {

/// `slots` is any set of slots.
template <class Slots>
bool reads_any(const Expr& expr, const Slots& slots) {
  return std::ranges::any_of(slots_read(expr), [&](Slot slot) { return slots.contains(slot); });
}

}  // namespace sheaf
