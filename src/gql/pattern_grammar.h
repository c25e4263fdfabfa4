#pragma once

#include "gql/cursor.h"

/// The productions that the parsers of full and of simplified path patterns share.
namespace sheaf::gql {

/// `term` under the quantifier or question mark that comes next, if one does.
ast::PathTerm parse_quantifier(Cursor& in, ast::PathTerm term);

/// Sequences from `parse_operand` with `|` or `|+|` between them, as one sequence.
ast::PathTerm parse_choice(Cursor& in, const std::function<ast::PathTerm()>& parse_operand);

/// What stands between the slashes of `-/ ... /->`. Its edges have no direction unless it gives them one.
ast::PathTerm parse_simplified_contents(Cursor& in);

}  // namespace sheaf::gql
