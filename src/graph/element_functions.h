#pragma once

#include <string>

#include "expr/expr.h"
#include "graph/schema.h"

namespace sheaf {

// Expressions over nodes and edges. `element` has type NODE or EDGE, and `tables` holds every table that it can be in.
// A null element gives null.

/// Has the common type of the tables' columns of that name, and is null for a table without one.
/// `element` may also be ANY, holding nodes, edges or records; `tables` is then ignored.
ExprPtr make_property(ExprPtr element, const std::string& name, const TableSet& tables, const GraphSchema& schema);
/// Whether the element is in one of `tables`, which is how a label expression is tested.
ExprPtr make_in_tables(ExprPtr element, const TableSet& tables, const GraphSchema& schema);
ExprPtr make_has_label(ExprPtr element, const std::string& label, const GraphSchema& schema);
/// A sorted `LIST<STRING>`.
ExprPtr make_labels(ExprPtr element, const GraphSchema& schema);
/// The node that the edge leaves (`Forward`) or enters (`Backward`).
ExprPtr make_end_point(ExprPtr edge, Direction from);
/// `value` with labels and properties loaded into each node and edge in it, however deep, as a result needs.
/// `tables` narrows them when `value` itself is a node or an edge, and may be null.
ExprPtr make_loaded(ExprPtr value, const TableSet* tables, const GraphSchema& schema);

/// Whether a value of the type can be, or hold, a node or an edge that is not loaded.
bool may_hold_elements(const Type& type);
/// `value` as it is, but an error if a node or an edge in it, however deep, has been deleted.
ExprPtr make_existing(ExprPtr value, Span span);
inline constexpr std::string_view existing_call = "existing";

}  // namespace sheaf
