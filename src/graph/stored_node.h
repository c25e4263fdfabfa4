#pragma once

#include "expr/expr.h"
#include "graph/schema.h"

namespace sheaf {

/// Whether a scan of `tables` would find the node, which may be null or deleted. Never null.
ExprPtr make_is_stored_node(ExprPtr node, TableSet tables);

}  // namespace sheaf
