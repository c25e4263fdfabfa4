#pragma once

#include "remote/exchange.h"
#include "store/graph_version.h"

namespace sheaf::remote {

/// Answers one of the requests from Op::Gather to Op::FindRanges, whose snapshot has been read. Returns the last part.
Message serve_read(Op op, const GraphVersionPtr& graph, Exchange& exchange);

}  // namespace sheaf::remote
