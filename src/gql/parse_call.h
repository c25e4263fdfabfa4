#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "gql/cursor.h"

// The productions that parse_expression.cpp, parse_primary.cpp and parse_call.cpp share.

namespace sheaf::gql {

/// What ends an expression although it could otherwise go on with it. Brackets inside the expression lift this.
enum class EndsAt : std::uint8_t { Nothing, In, Bar };

ast::ExprPtr parse_expression(Cursor& in, EndsAt end);
/// An expression without comparisons, predicates or logic.
ast::ExprPtr parse_operand(Cursor& in);

/// Whether a function's name and its opening bracket come next.
bool at_call(const Cursor& in);
ast::ExprPtr parse_call(Cursor& in);
/// What follows `[`: a list or a comprehension.
ast::ExprPtr parse_list(Cursor& in, std::size_t begin);
/// Expressions between commas, and then `closing`.
std::vector<ast::ExprPtr> parse_items(Cursor& in, std::string_view closing);

}  // namespace sheaf::gql
