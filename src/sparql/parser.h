#pragma once

#include <string_view>

#include "sparql/ast.h"

namespace sheaf::sparql {

/// Parses a query, which may follow EXPLAIN or PROFILE, and makes all of SPARQL's static checks.
ast::Query parse(std::string_view text);

}  // namespace sheaf::sparql
