#pragma once

#include "plan/pattern.h"

namespace sheaf::planner {

/// In a virtual graph, lets a match start from the rows of an edge table, which needs no adjacency. Such an access has
/// no conditions.
void add_edge_scans(Pattern& pattern, const Context& context);

}  // namespace sheaf::planner
