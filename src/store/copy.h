#pragma once

#include <string>

#include "store/graph_version.h"
#include "store/store.h"

namespace sheaf {

/// Appends the rows of `source` to `graph`, in new segments in `directory`, or in memory if that is empty. They are
/// synced but not committed. After a failure `graph` is of no use.
CopyCounts copy_into(GraphData& graph, const CopySpec& spec, TableSource& source, const std::string& directory,
                     const WorkContext& work);

/// Appends the rows of `source`: a few through `writer`, and many as new segments, after which it `wrote_segments`.
CopyCounts copy_into(VersionWriter& writer, const CopySpec& spec, TableSource& source, const std::string& directory,
                     const WorkContext& work);

}  // namespace sheaf
