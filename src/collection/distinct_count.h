#pragma once

#include <memory>

#include "collection/key_column.h"
#include "function/aggregate_accumulator.h"

namespace sheaf {

/// count(DISTINCT x) for a single group, as a bitmap. Every code must lie in the range that `shape` expects.
std::unique_ptr<Accumulator> make_distinct_count(const KeyShape& shape);

}  // namespace sheaf
