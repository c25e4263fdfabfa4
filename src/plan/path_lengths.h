#pragma once

#include "plan/context.h"

namespace sheaf::planner {

/// Reads the length of a matched path or of its list of edges, and a path's nodes, from slots that have just that, so
/// that a query that wants no more of the path does not have it built.
void use_path_lengths(Context& context);

}  // namespace sheaf::planner
