#pragma once

#include "plan/stream.h"

namespace sheaf::planner {

/// What the rest of a query wants of the rows at some point.
struct Demand {
  SlotSet needed;
  /// Otherwise repeating a row, or dropping a repeat, changes nothing.
  bool counts_matter = true;
  /// Sets of slots that will be read together, and so are best kept on one path of the tree.
  std::vector<SlotSet> ties;
  /// An order that the query has given the rows would show.
  bool order_matters = false;
};

/// Adds the clauses to the stream, which they may end and replace.
void lower_clauses(Stream& stream, const logical::Clauses& clauses, Demand afterwards);

/// Fills the context's plan.
void lower_query(Context& context);

}  // namespace sheaf::planner
