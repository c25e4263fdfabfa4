#pragma once

#include "exec/graph_operators.h"

namespace sheaf {

/// Counts the paths of two edges between two bound nodes. It tallies where all such paths from the first end, once for
/// each run of rows that share that node, so it pays if the runs are long and the second hop has few edges.
struct TwoHopCountSpec {
  LevelId level = root_level;
  Traversal first;
  std::vector<Hop> second;
  Slot into = 0;
  CountUse use;
};
OperatorPlanPtr make_operator(TwoHopCountSpec spec);

}  // namespace sheaf
