#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "graph/virtual_definition.h"
#include "plan/settings.h"
#include "virtual/workspace.h"

// Virtual graphs that an R2RML mapping defines. Each call reads the mapping again, and serves one statement.

namespace sheaf {

namespace sparql {
class MappedGraph;
}  // namespace sparql

std::shared_ptr<const sparql::MappedGraph> open_mapped_graph(const VirtualDefinition& definition,
                                                             virt::Workspace& workspace, const WorkContext& work);

/// Throws unless the mapping is valid, and its tables and columns exist.
void check_mapping(const VirtualDefinition& definition, virt::Workspace& workspace, const WorkContext& work);

/// The triples of all of its graphs as a property graph, for GQL.
virt::GraphModel property_graph_model(const VirtualDefinition& definition, virt::Workspace& workspace,
                                      const WorkContext& work);

/// Writes each quad once, in no set order, and the file whole or not at all. Returns how many there are.
std::uint64_t write_nquads(const VirtualDefinition& definition, virt::Workspace& workspace, const WorkContext& work,
                           const Settings& settings, const std::string& path);

}  // namespace sheaf
