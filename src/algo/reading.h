#pragma once

// How a projection's arrays are read from a snapshot. Each of these waits for a provider that is not ready.

#include "algo/projection.h"

namespace sheaf::algo {

/// Whether some element of the table may have one of the labels.
bool may_have(const ElementTable& table, const LabelChoice& labels);

/// The nodes that have one of the labels.
NodeNumbers number_nodes(const Execution& execution, const LabelChoice& labels);

/// The edges of `hops` that have one of the labels and join two of `nodes`. Each hop starts at a table that has some.
Arcs read_arcs(const Execution& execution, const NodeNumbers& nodes, std::span<const Hop> hops,
               const LabelChoice& labels, bool with_edges);

/// See Projection::weights.
Buffer read_weights(const Execution& execution, const Arcs& arcs, const std::string& property);

}  // namespace sheaf::algo
