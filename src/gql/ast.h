#pragma once

// All that can stand inside a query. Whole statements are in gql/ast_statement.h.

#include "gql/ast_catalog.h"  // IWYU pragma: export
#include "gql/ast_query.h"    // IWYU pragma: export
