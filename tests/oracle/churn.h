#pragma once

#include "oracle/graph.h"
#include "oracle/random.h"
#include "sheaf/sheaf.h"

namespace sheaf::oracle {

/// Changes parts of a generated graph and changes them back. The engine then holds the same graph as segments with
/// holes, changed values and labels, and new nodes and edges.
void churn(Connection& connection, const Graph& graph, Random& random);

}  // namespace sheaf::oracle
