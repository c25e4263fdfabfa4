#pragma once

#include <vector>

#include "gql/query_binder.h"

// An aggregate is horizontal, and stays within its row, if its argument reads the elements of a group variable.
// Otherwise it is vertical, and takes its values from many rows.

namespace sheaf::gql {

/// The group variables that make the aggregate `call` horizontal, without repeats.
std::vector<Variable> group_variables_of(const ast::Expr& call, const Scope& scope);
/// Throws if a vertical aggregate reads a variable of the lambda or the LET `expr`, or of one inside it.
void refuse_aggregate_of_local(const ast::Expr& expr, const Scope& scope);
/// Leaves out subqueries, whose aggregates are their own.
bool has_vertical_aggregate(const ast::Expr& expr, const Scope& scope);

}  // namespace sheaf::gql
