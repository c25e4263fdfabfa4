#pragma once

#include <algorithm>
#include <cstddef>

#include "base/memory.h"
#include "vector/selection.h"

namespace sheaf {

/// How many rows of about `row_bytes`, from 1 to `most`, a thread may work on at once. Leaves most of the current
/// budget to others.
inline Row rows_that_fit(std::size_t row_bytes, unsigned threads, Row most) {
  constexpr std::size_t share_of_budget = 32;
  std::size_t bytes = std::size_t{32} << 20U;
  if (const MemoryBudget* budget = MemoryBudget::current()) {
    bytes = std::min(bytes, budget->limit() / share_of_budget / threads);
  }
  return static_cast<Row>(std::clamp<std::size_t>(bytes / std::max<std::size_t>(row_bytes, 1), 1, most));
}

}  // namespace sheaf
