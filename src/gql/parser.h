#pragma once

#include <string_view>
#include <vector>

#include "gql/ast_statement.h"

namespace sheaf::gql {

/// The statements and commands of `text`, whose programs semicolons separate; none if it is blank. Spans, of errors
/// too, are within `text`.
std::vector<ast::Statement> parse(std::string_view text);

}  // namespace sheaf::gql
