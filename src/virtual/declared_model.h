#pragma once

#include "graph/virtual_definition.h"
#include "lake/table_cache.h"
#include "virtual/model.h"

namespace sheaf::virt {

/// The model of a definition that lists its tables, over those tables as they are now.
GraphModel declared_model(const VirtualDefinition& definition, lake::TableCache& tables, const WorkContext& work);

}  // namespace sheaf::virt
