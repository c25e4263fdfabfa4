#pragma once

#include <string>

#include "store/graph_version.h"

namespace sheaf {

/// Whether each table of the schema would be one table of an open graph: none shares its labels or has label columns.
bool has_distinct_tables(const GraphSchema& schema);

/// Loads such a graph, table by table as COPY does, into an open graph that is empty.
void copy_tables(const GraphSnapshot& source, VersionWriter& target, const std::string& directory,
                 const WorkContext& work);

}  // namespace sheaf
