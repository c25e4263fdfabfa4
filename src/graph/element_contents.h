#pragma once

#include "expr/expr.h"
#include "graph/schema.h"

namespace sheaf {

/// The properties of a node or an edge in one of `tables` that are not null: an ANY that holds a record of them, or a
/// list of their names.
ExprPtr make_properties(ExprPtr element, bool names_only, const TableSet& tables, const GraphSchema& schema);
/// A path from a list of nodes and a list of one edge fewer. It fails unless each edge joins the nodes beside it.
ExprPtr make_checked_path(ExprPtr nodes, ExprPtr edges, Span span);

}  // namespace sheaf
