#pragma once

#include <string>

#include "session/statement_context.h"

// What a statement's references and standalone expressions stand for.

namespace sheaf {

/// The catalog key that `path` names, whether or not anything has it.
std::string resolve(const StatementContext& context, const gql::ast::CatalogPath& path);
/// The same for a graph. It reads the catalog only if the expression holds a query.
std::string resolve(StatementContext& context, const gql::ast::GraphExpr& graph);
/// Throws if there is no such graph.
std::string resolve_existing(StatementContext& context, const gql::ast::GraphExpr& graph);
/// Whether it names the same graph whenever the session's graph and schema are the same, so that a plan may be kept.
bool is_fixed(const gql::ast::GraphExpr& graph);

/// The value of an expression that reads no variable. It may hold queries.
Value evaluate_standalone(StatementContext& context, const gql::ast::ExprPtr& expression);

}  // namespace sheaf
