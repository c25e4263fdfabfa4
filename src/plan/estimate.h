#pragma once

#include "plan/context.h"

/// Estimates from the graph's statistics. Costs are nanoseconds on one thread.
namespace sheaf::planner {

double count_rows(const GraphSchema& schema, TypeId kind, const TableSet& tables);

/// What it costs to read one entry, at a random place, of an array that has one for each of `rows`.
double miss_cost(double rows);

/// The share of rows for which the predicate is true.
double selectivity(const Context& context, const Expr& predicate);
/// How many values an expression takes, or infinity if that is unknown.
double distinct_values(const Context& context, const Expr& expr);
double list_length(const Expr& list);
/// For each row.
double evaluation_cost(const Expr& expr);

}  // namespace sheaf::planner
