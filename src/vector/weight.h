#pragma once

#include <cstdint>
#include <limits>

namespace sheaf {

/// How many flat rows a row stands for. Arithmetic on weights saturates, and a saturated weight means "too many to
/// count": it is an overflow only for whoever needs the exact number.
using Weight = std::uint64_t;
inline constexpr Weight saturated_weight = std::numeric_limits<Weight>::max();
constexpr Weight add_weights(Weight left, Weight right) {
  const Weight sum = left + right;
  return sum < left ? saturated_weight : sum;
}
constexpr Weight multiply_weights(Weight left, Weight right) {
  Weight product = 0;
  return __builtin_mul_overflow(left, right, &product) ? saturated_weight : product;
}

}  // namespace sheaf
