#pragma once

#include <algorithm>
#include <cmath>

#include "plan/estimate.h"
#include "plan/pattern.h"

// The estimates that several kinds of move share.

namespace sheaf::planner {

/// Of running a pipeline at all.
inline constexpr double pipeline_cost = 2000;
/// Nodes that a pattern has joined already are far likelier than any two to have an edge.
inline constexpr double least_closing_share = 0.05;

/// The nodes whose lists are searched have been reached along edges, so they are mostly hubs.
inline double search_cost(const Way& way) {
  constexpr double compared_at_once = 8;
  const double halvings = std::log2(std::max(way.hub_fan_out / compared_at_once, 1.0));
  return way.hops_per_node * (3 + (halvings * (1 + (miss_cost(way.edges) / 2))));
}

/// Of a probe, when the neighbours of a node that stays for `repeats` rows are marked in an array.
inline double marking_cost(const Way& way, double repeats) { return 4 + ((30 + way.hub_fan_out) / repeats); }

}  // namespace sheaf::planner
