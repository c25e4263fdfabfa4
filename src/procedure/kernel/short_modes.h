#pragma once

#include "procedure/kernel/edge_loops.h"

namespace sheaf::procedure {

/// Sets `modes[row]` to the `list_mode` of the integers that one batch's links bring to each node that has an edge,
/// and makes no list. False, with `modes` arbitrary, unless the links take runs, all the lists are short, and the
/// messages of nearby nodes are close enough together to be told apart in half a word.
bool find_short_modes(std::span<const Pull> pulls, Word* modes);

}  // namespace sheaf::procedure
