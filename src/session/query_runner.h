#pragma once

#include "gql/statement.h"
#include "session/statement_context.h"

namespace sheaf {

/// For the statement's graph and parameters. Nothing is bound or planned until it runs.
PreparedQuery prepare_query(const StatementContext& context, gql::ast::Clauses clauses);
/// Plans each stage that has no plan for the graph as it finds it. A `sink` may get the first parts of the answer.
std::shared_ptr<const ResultData> run_query(StatementContext& context, PreparedQuery& query,
                                            const ResultSink* sink = nullptr);
/// Plans every stage on the graph as it is, and runs none.
void plan_stages(StatementContext& context, PreparedQuery& query);
/// Runs a plan that only reads `graph`.
Result run_to_result(StatementContext& context, const std::shared_ptr<const Plan>& plan,
                     std::shared_ptr<const GraphSnapshot> graph);

/// Runs, explains or profiles the query, and keeps its plans under `cache_key` unless that is empty.
Result perform(StatementContext& context, gql::Query query, std::string_view cache_key,
               const ResultSink* sink = nullptr);

}  // namespace sheaf
