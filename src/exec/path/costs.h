#pragma once

#include <limits>

#include "exec/path/finder.h"

/// What the searches by cost share.
namespace sheaf::paths {

inline constexpr double no_cost = std::numeric_limits<double>::infinity();

/// The last leg of a path.
struct Label {
  Vertex vertex;
  StepId step;
  Row edge;
  Row parent;
  Row length;
};

/// The forward side gives the legs up to the label, and the backward side those after it.
void append_legs(const SearchGraph& graph, std::span<const Label> labels, Row index, Side side, std::vector<Leg>& legs);

/// Throws if a total has grown past what a double adds up exactly, for integer costs, or holds at all.
void check_total_cost(const Task& task, double cost);

std::unique_ptr<Finder> make_cheapest_pair_finder(Task& task);

}  // namespace sheaf::paths
