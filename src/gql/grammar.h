#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gql/ast.h"
#include "gql/cursor.h"

/// The productions that the parser's files share. Each takes its tokens from the cursor, or throws.
namespace sheaf::gql {

/// A subquery costs later stages far more stack than a bracket does, so it counts as this many levels of nesting.
inline constexpr std::uint32_t subquery_levels = 4;

// parser.cpp: the catalog.

bool accept_graph(Cursor& in);
bool accept_graph_type(Cursor& in);
bool accept_current_graph(Cursor& in);

// parse_expression.cpp: operators and predicates.

ast::ExprPtr parse_expression(Cursor& in);
/// A primary with its properties, subscripts, aggregators and methods.
ast::ExprPtr parse_postfix(Cursor& in);
/// Whether a WHEN of the simple CASE matches `operand`.
ast::ExprPtr parse_when_operand(Cursor& in, const ast::ExprPtr& operand);
/// An expression that runs from `begin` to the last token taken.
std::shared_ptr<ast::Expr> make_node(Cursor& in, ast::ExprKind kind, std::size_t begin,
                                     std::vector<ast::ExprPtr> arguments = {});
std::shared_ptr<ast::Expr> make_call_node(Cursor& in, std::string_view name, std::size_t begin,
                                          std::vector<ast::ExprPtr> arguments);
ast::ExprPtr make_literal_node(Cursor& in, Value value, std::size_t begin);

// parse_primary.cpp: what operators apply to.

ast::ExprPtr parse_primary(Cursor& in);
/// `{name: value, ...}`, with no name repeated.
std::vector<ast::PropertyTest> parse_fields(Cursor& in);

// parse_pattern.cpp

/// All that follows the word MATCH.
ast::Match parse_graph_pattern(Cursor& in);
ast::LabelExpr parse_label_expression(Cursor& in);
/// A name, or `$(value)`.
ast::LabelExpr parse_label(Cursor& in);
/// `A&B`, sorted.
std::vector<std::string> parse_label_set(Cursor& in);

// parse_query.cpp

/// Ends with a Return or a Finish.
ast::Clauses parse_query(Cursor& in);
/// What stands in the brackets of an EXISTS.
ast::Clauses parse_exists_body(Cursor& in);

// parse_write.cpp

bool at_write(const Cursor& in);
ast::Write parse_write(Cursor& in);

// parse_value_type.cpp

struct ValueType {
  Type type;
  bool not_null = false;
};
/// Takes a leading `::` or TYPED too.
ValueType parse_value_type(Cursor& in);

}  // namespace sheaf::gql
