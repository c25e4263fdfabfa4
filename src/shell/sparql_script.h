#pragma once

#include <string_view>

#include "sheaf/database.h"

// With --sparql, a script mixes SPARQL queries with the GQL statements that make and choose their graph.

namespace sheaf::shell {

/// Whether it starts as a SPARQL query or update does, after any EXPLAIN or PROFILE.
bool is_sparql(std::string_view statement);
/// As `split_statements`. A SPARQL query ends at a semicolon outside its brackets.
Script split_mixed_statements(std::string_view text);

}  // namespace sheaf::shell
