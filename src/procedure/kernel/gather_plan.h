#pragma once

#include "procedure/kernel/edge_loops.h"

namespace sheaf::procedure {

/// A one-hop step, restated with one row for each receiver that has a match, in place of one for each match. That is
/// possible if all that the block does is either idempotent and the same for all edges of a receiver, or the
/// combination of a message, which can then be reduced over the edges first. A comparison holds for some edge if it
/// holds for the least message, or the greatest.
struct GatherPlan {
  struct Reduced {
    Reduction reduction = Reduction::Count;
    Message message;  ///< None for a count.
    ExprPtr column;   ///< What stands for the result in the rest of the plan.
  };

  End receiver = 1;
  std::vector<Reduced> reduced;
  /// Of a receiver, before its edges are read, and after. Either may be null. The conjuncts of the sender are the
  /// caller's to test.
  ExprPtr before;
  ExprPtr after;
  Block block;
  /// Of `plan_listing`. The block is then that of PER NODE.
  std::optional<AggregatorId> list;
  /// `list_mode` of the list's column, if it is of integers and the block reads it in no other way.
  ExprPtr mode;
  /// Whether the block only adds sums and counts, so that to run it on a receiver without a match changes nothing.
  bool only_adds = false;
};

/// Nothing if the step cannot be restated so.
std::optional<GatherPlan> plan_gather(Variables& variables, const OneHop& hop, End receiver);

/// For a step whose PER PATH only fills a list that its one PER NODE reads and then clears. While the lists are empty
/// before the step, they need never be stored: a batch of them is gathered, and the block runs on it at once.
std::optional<GatherPlan> plan_listing(Variables& variables, const OneHop& hop, const PerNode& per_node);

}  // namespace sheaf::procedure
