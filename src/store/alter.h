#pragma once

#include <span>
#include <string>

#include "graph/alteration.h"
#include "store/graph_version.h"

namespace sheaf {

/// Takes the steps in order. Some write segments, to `directory` or to memory if that is empty.
void alter_graph(VersionWriter& graph, std::span<const alter::Step> steps, const std::string& directory,
                 const WorkContext& work);

GraphType alter_graph_type(const GraphType& type, std::span<const alter::Step> steps, const WorkContext& work);

}  // namespace sheaf
