#pragma once

#include "graph/virtual_definition.h"
#include "virtual/workspace.h"

namespace sheaf::virt {

/// The model of a definition that lists its tables, over those tables as they are now.
GraphModel declared_model(const VirtualDefinition& definition, Workspace& workspace, const WorkContext& work);

}  // namespace sheaf::virt
