#pragma once

#include "plan/pattern_search.h"

namespace sheaf::planner {

/// The moves that are valid next; never none while nodes are left. The first follows the pattern as written.
std::vector<Move> valid_moves(const Pattern& pattern, const Goal& goal, const Progress& progress);

/// Whether an intersection for `node` can take the place of the predicate.
bool is_absorbable(const Pattern::Predicate& predicate, const Goal& goal, std::size_t node, Mask bound);

/// Whether the goal asks more of its root than that it exists.
bool needs_weights(const Pattern& pattern, const Goal& reached);

}  // namespace sheaf::planner
