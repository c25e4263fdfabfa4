#pragma once

#include <vector>

#include "exec/operator.h"

namespace sheaf {

/// A count for each node of some tables: how many ways a part of a pattern matches there.
struct NodeWeights final : Bridge {
  std::vector<Buffer> by_table;  ///< Absent for a table whose weights are all 0.
  bool bytes = false;            ///< The weights are bytes, not Weights.
  /// Every weight is below 2^32, so a sum over an adjacency list cannot overflow.
  bool small = true;

  /// Calls `body` with a typed pointer to a table's weights, unless they are all 0.
  template <class Body>
  SHEAF_INLINE void visit(TableId table, Body&& body) const {
    if (table >= by_table.size() || !by_table[table]) return;
    if (bytes) {
      body(static_cast<const std::uint8_t*>(by_table[table].as<std::uint8_t>()));
    } else {
      body(static_cast<const Weight*>(by_table[table].as<Weight>()));
    }
  }
};

}  // namespace sheaf
