#pragma once

#include <optional>
#include <span>
#include <vector>

#include "lake/table.h"

// What the kinds of tables have in common.

namespace sheaf::lake {

/// Appends `rows`, in several parts if it is long enough to leave other threads idle.
void add_parts(RowRange rows, std::vector<RowRange>& parts);

ValueBounds merge_bounds(std::span<const Block> blocks);

/// How many integers or dates lie within the bounds, if they are known and of those types.
std::optional<double> word_span(const ValueBounds& bounds);

}  // namespace sheaf::lake
