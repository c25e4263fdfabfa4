#pragma once

#include <functional>
#include <vector>

#include "gql/ast_pattern.h"
#include "graph/schema.h"

/// What can be told of a path pattern from its form.
namespace sheaf::gql {

using EdgeTables = std::function<TableSet(const ast::PathTerm& edge)>;

/// Whether a match, as its elements and named variables, might be divided among a sequence's parts in two ways, as one
/// of `-[]->+()-[]->+` can. ISO counts such a match once.
bool has_ambiguous_division(const ast::PathTerm& sequence, const EdgeTables& tables);
/// Whether the term might give one match twice, for that reason or any other but `|+|`.
bool is_ambiguous(const ast::PathTerm& term, const EdgeTables& tables);

/// The node patterns that the first or the last node of every match must fit.
std::vector<const ast::PathTerm*> end_nodes(const ast::PathTerm& term, bool first);
/// If the term has a choice at that end, and its branches give one name to the node there: their patterns with it.
std::vector<const ast::PathTerm*> common_end_nodes(const ast::PathTerm& term, bool first);

}  // namespace sheaf::gql
