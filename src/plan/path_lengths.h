#pragma once

#include "plan/context.h"

namespace sheaf::planner {

/// Reads the length of a matched path, or of its list of edges, from the slot that has it, so that a query that wants
/// no more of the path does not have it listed.
void use_path_lengths(Context& context);

}  // namespace sheaf::planner
