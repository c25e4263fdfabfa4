#pragma once

#include <string>

#include "store/store.h"
#include "store/stored_graph.h"

namespace sheaf {

/// Appends the rows of `source` to `graph`, in new segments in `directory`, or in memory if that is empty. They are
/// synced but not committed. After a failure `graph` is of no use.
CopyCounts copy_into(GraphData& graph, const CopySpec& spec, TableSource& source, const std::string& directory,
                     const WorkContext& work);

}  // namespace sheaf
