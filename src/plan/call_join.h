#pragma once

#include <span>

#include "plan/lower_clauses.h"

namespace sheaf::planner {

/// If the body of the Call reads nothing of the stream, and Filters near the start of `following` equate its values
/// with the stream's, joins the two by a hash table. The Filters are still to be lowered. Otherwise returns false.
bool lower_call_as_join(Stream& stream, const logical::Call& call, std::span<const logical::Clause> following,
                        const Demand& after);

}  // namespace sheaf::planner
