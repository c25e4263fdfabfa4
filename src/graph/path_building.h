#pragma once

#include <span>

#include "expr/expr.h"

namespace sheaf {

/// A flat vector of a type that is 64 bits wide.
VectorPtr make_elements(TypeId kind, Array<ElementId> elements);
/// List i runs from `ends[i - 1]`, or from 0, up to `ends[i]`.
VectorPtr make_lists(VectorPtr elements, std::span<const Row> ends);
/// Paths from their lists of nodes and of edges.
MutableVectorPtr make_paths(VectorPtr nodes, VectorPtr edges);

/// The path through `pieces`, which a pattern has matched: a node, and then edges each with the node that it leads to,
/// and paths that start where the piece before them ends. None is null.
ExprPtr make_joined_path(std::vector<ExprPtr> pieces);
/// Each argument is an edge or a path, and not null.
ExprPtr make_share_no_edge(ExprPtr left, ExprPtr right);

}  // namespace sheaf
