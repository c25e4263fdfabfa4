#pragma once

#include "plan/stream.h"

namespace sheaf::planner {

// These work on sketches too. Each evaluates at the cheapest level that it can.

void lower_filter(Stream& stream, const ExprPtr& predicate);
/// Returns the slot that has the value, which is `into` if given.
Slot lower_value(Stream& stream, const ExprPtr& value, std::optional<Slot> into = std::nullopt);
void lower_unnest(Stream& stream, UnnestSpec unnest);
/// Applies the stream's threshold if its key can be computed by now.
void offer_threshold(Stream& stream);

/// Notes in the stream that each row of `level` has `mean_count` matches, used as `use` says.
void expect_count(Stream& stream, LevelId level, const CountUse& use, double mean_count);

/// Runs `body` for each row; `needed` are the slots that are read afterwards.
void lower_optional(Stream& stream, const logical::Clauses& body, const SlotSet& needed, bool counts_matter);

}  // namespace sheaf::planner
