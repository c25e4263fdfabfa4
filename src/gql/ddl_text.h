#pragma once

#include <string>
#include <string_view>

#include "graph/graph_type.h"
#include "graph/schema.h"
#include "graph/virtual_definition.h"

// Statements that declare again what the catalog holds under a key. Each ends with a semicolon and a line end.

namespace sheaf::gql {

std::string schema_ddl(std::string_view name);
std::string graph_type_ddl(std::string_view name, const GraphType& type);
/// The graph and its tables, but not its indexes.
std::string graph_ddl(std::string_view name, const GraphSchema& schema, bool replace);
/// Without its secrets. It reads no stream.
std::string virtual_graph_ddl(std::string_view name, const VirtualDefinition& definition);
std::string index_ddl(std::string_view graph, const IndexDefinition& index);

}  // namespace sheaf::gql
