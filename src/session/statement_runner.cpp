#include "session/statement_runner.h"

#include <algorithm>

#include "gql/parser.h"
#include "session/catalog_statements.h"
#include "session/copy_statements.h"
#include "session/database_transfer.h"
#include "session/query_runner.h"
#include "session/schema_statements.h"
#include "session/session_statements.h"

namespace sheaf {
namespace {

bool writes_to_graph(const gql::ast::Statement& statement) {
  const auto* query = std::get_if<gql::Query>(&statement.body);
  if (query == nullptr) {
    return std::holds_alternative<gql::ast::CopyFrom>(statement.body) ||
           std::holds_alternative<gql::Alter>(statement.body);
  }
  return query->mode != gql::QueryMode::Explain && std::ranges::any_of(query->clauses, [](const auto& clause) {
           return std::holds_alternative<gql::ast::Write>(clause);
         });
}

/// A query is cached under `cache_key` unless that is empty.
Result run_statement(StatementContext& context, gql::ast::Statement statement, std::string_view cache_key) {
  if (statement.use) {
    const auto& name = statement.use->graph;
    context.graph_name = name ? name->text : home_graph;
    if (writes_to_graph(statement)) context.transaction();
    if (name) about(*name, [&] { return context.graph(); });
  }
  gql::BoundStatement bound = gql::bind(std::move(statement), describe_parameters(context.parameters));
  return std::visit(Overloaded{[&](gql::Query& query) { return perform(context, std::move(query), cache_key); },
                               [&](auto& other) { return perform(context, other); }},
                    bound);
}

}  // namespace

Result run_statements(StatementContext& context, std::string_view text) {
  if (PreparedQuery* query = context.session.plans.find(text, context.parameters)) {
    return context.atomically(query->graph_name, [&] { return Result(run_query(context, *query)); });
  }
  std::vector<gql::ast::Statement> statements = gql::parse(text);
  const std::string_view cache_key = statements.size() == 1 ? text : std::string_view();
  Result result = no_table();
  for (gql::ast::Statement& statement : statements) {
    context.work.cancellation.check();
    result = context.atomically(context.session.graph,
                                [&] { return run_statement(context, std::move(statement), cache_key); });
  }
  return result;
}

}  // namespace sheaf
