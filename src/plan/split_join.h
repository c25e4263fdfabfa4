#pragma once

#include "plan/context.h"

namespace sheaf::planner {

/// If the query starts with two patterns that only an OR of equalities joins, makes that a UNION ALL with an arm for
/// each equality. Every arm can then use a hash table, a key or an index, where the whole would try all pairs.
void split_join_on_or(Context& context);

}  // namespace sheaf::planner
