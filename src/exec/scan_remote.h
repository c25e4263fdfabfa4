#pragma once

#include "exec/graph_operators.h"
#include "graph/pushdown.h"

namespace sheaf {

/// As ScanSpec, but a storage service goes through the nodes, and sends only those that meet the predicate.
struct RemoteScanSpec {
  ScanSpec scan;
  PushedPredicate predicate;
  /// How many rows the first request asks for. Each later one asks for twice as many, up to a batch.
  Row first_rows = no_row;
};
OperatorPlanPtr make_operator(RemoteScanSpec spec);

}  // namespace sheaf
