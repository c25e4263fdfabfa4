#pragma once

#include <vector>

#include "exec/relational.h"

// The arms of a set operation fill one RowsBridge, one after another.

namespace sheaf {

/// As `make_collect`, with `columns` renamed to `slots`. Unless it is the first, it adds to the bridge that is there.
SinkPlanPtr make_append(std::vector<TypedSlot> columns, std::vector<Slot> slots, bool is_first);

struct SinkColumns;
/// What a sink of `make_collect` keeps. Null for any other.
const SinkColumns* collected_columns(const SinkPlan& sink);

/// Makes each flat row stand for as many as its value of `count`, which is positive.
struct RepeatSpec {
  Slot count = 0;
};
OperatorPlanPtr make_operator(RepeatSpec spec);

}  // namespace sheaf
