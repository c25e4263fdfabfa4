#pragma once

#include "plan/pattern.h"

namespace sheaf::planner {

/// The ways in which secondary indexes can find a pattern's nodes, and its edges with both of their ends.
std::vector<Pattern::IndexAccess> find_index_accesses(const Pattern& pattern, Context& context);

}  // namespace sheaf::planner
