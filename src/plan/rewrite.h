#pragma once

#include "plan/context.h"

namespace sheaf::planner {

/// Brings the context's query into the form that is lowered, and records the facts about its slots. Afterwards the
/// predicates of a Match may be tested in any order and at any point, and each Filter has one conjunct.
void rewrite_query(Context& context);

}  // namespace sheaf::planner
