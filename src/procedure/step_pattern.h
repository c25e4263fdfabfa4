#pragma once

#include "procedure/program.h"

// Who finds the matches of a step: the kernel, or the planner.

namespace sheaf::procedure {

/// Gives `step` the pattern of `clauses`, if that is one node or one edge and no key leads to it.
bool take_pattern(const logical::Clauses& clauses, const GraphSchema& schema, MatchStep& step);

/// Makes `query` give the variables that the step's blocks read, which are among its first `pattern_slots` slots.
void add_outputs(logical::Query& query, Slot pattern_slots, MatchStep& step);

/// Makes a first MATCH that has a condition `v IN set` start from the set. `members` gives its nodes as a list.
void start_from_set(logical::Clauses& clauses, const std::function<ExprPtr(SetId)>& members);

/// Makes a first FOR over a set or a table the input of the query, which threads share and the planner can count.
void start_from_list(Work& work, const GraphSchema& schema);

}  // namespace sheaf::procedure
