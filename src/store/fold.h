#pragma once

#include "store/column_parts.h"
#include "store/stored_graph.h"

namespace sheaf {

/// Writes the secondary indexes of a table of `graph` anew, into a segment of their own.
void write_indexes(GraphData& graph, TypeId kind, TableId table, const std::string& directory, const LoadContext& load);

}  // namespace sheaf
