#pragma once

#include <cmath>
#include <limits>

namespace sheaf {

/// Whether a float result is infinite although its arguments are finite. It has no branch, so loops vectorize.
template <class... Arguments>
bool overflowed(double result, Arguments... arguments) {
  constexpr double largest = std::numeric_limits<double>::max();
  return ((std::abs(result) > largest) & ... & (std::abs(arguments) <= largest));
}

}  // namespace sheaf
