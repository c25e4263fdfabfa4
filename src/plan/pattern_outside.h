#pragma once

#include "plan/pattern.h"

namespace sheaf::planner {

/// In a virtual graph, lets a match start from the rows of an edge table, which needs no adjacency. Such an access has
/// no conditions.
void add_edge_scans(Pattern& pattern, const Context& context);

/// `predicate`, or a call that has a storage service decide it, if that spares fetching the properties.
ExprPtr pushed_down(Context& context, const ExprPtr& predicate);

}  // namespace sheaf::planner
