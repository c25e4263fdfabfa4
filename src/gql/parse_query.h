#pragma once

#include <cstddef>
#include <vector>

#include "gql/cursor.h"
#include "gql/limits.h"

// The parts of a query. `parse_query` and `parse_exists_body` are in gql/grammar.h.

namespace sheaf::gql {

/// Whether a comma comes next that starts another `graph MATCH ...` of a SELECT, and not another path pattern.
bool at_next_graph_match(const Cursor& in);

// parse_query.cpp: how statements combine.

/// `{ ... }` as the body of a CALL. It ends in a result.
ast::Clauses parse_call_body(Cursor& in);
/// Adds the rest of a query, of which `clauses` holds the first: a NamedCall.
void parse_query_after_call(Cursor& in, ast::Clauses& clauses);
void append_clause(Cursor& in, ast::Clauses& clauses, std::size_t begin, ast::Clause clause);

// parse_clause.cpp: single clauses.

/// Adds the next clause, which is none of those that start a statement. Tells whether it gives a result.
bool parse_clause(Cursor& in, ast::Clauses& clauses);
/// `MATCH ...` or `OPTIONAL ...`.
void parse_match(Cursor& in, ast::Clauses& clauses);
/// `name [type] =`, which a value follows.
ast::Let parse_variable_head(Cursor& in);
/// What follows RETURN or SELECT, up to the end of its items.
ast::Return parse_return_items(Cursor& in);
void parse_group_by(Cursor& in, ast::Return& result);
ast::OrderAndPage parse_order_and_page(Cursor& in);
ast::Name parse_procedure_name(Cursor& in);
/// What follows YIELD.
std::vector<ast::YieldItem> parse_yield_items(Cursor& in);
/// Raises an error with the GQL spelling if a clause of another language comes next.
void refuse_foreign_clause(const Cursor& in);

}  // namespace sheaf::gql
