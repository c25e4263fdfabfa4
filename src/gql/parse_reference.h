#pragma once

#include <string_view>

#include "gql/cursor.h"

// References to schemas, graphs and graph types. No space stands inside a path.

namespace sheaf::gql {

/// Lives while a procedure body is parsed. It takes the body's `AT schema`, if there is one, and at its end forgets
/// that, the body's graph variables and its USE clauses.
class CatalogScope {
 public:
  explicit CatalogScope(Cursor& in);
  ~CatalogScope() { in_.catalog.scope = std::move(outer_); }
  CatalogScope(const CatalogScope&) = delete;
  CatalogScope& operator=(const CatalogScope&) = delete;

 private:
  Cursor& in_;
  CatalogContext::Scope outer_;
};

ast::CatalogPath parse_schema_reference(Cursor& in);
/// Of a graph or a graph type. `what` is for the error.
ast::CatalogPath parse_object_reference(Cursor& in, std::string_view what);
ast::GraphExpr parse_graph_expression(Cursor& in);
/// What follows USE, or FROM in a SELECT: it becomes the working graph.
ast::GraphExpr parse_working_graph(Cursor& in);
/// `[[TYPED] graph type] = graph`, which follows the name of a graph variable or parameter.
ast::GraphExpr parse_graph_initializer(Cursor& in);
/// Takes a whole `[PROPERTY] GRAPH g = ...` if that comes next. Later graph expressions of the scope know the variable.
bool accept_graph_variable(Cursor& in);
/// CURRENT_GRAPH, HOME_GRAPH, `GRAPH g`, a graph variable, CURRENT_SCHEMA or HOME_SCHEMA as a value. Null, with nothing
/// taken, if none of them comes next.
ast::ExprPtr accept_reference_value(Cursor& in);

/// Whether what comes next belongs to the program around a query: its end, COMMIT, ROLLBACK, a session command, or NEXT
/// and a catalog statement.
bool at_end_of_query(const Cursor& in);

}  // namespace sheaf::gql
