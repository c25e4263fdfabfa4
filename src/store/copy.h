#pragma once

#include <string>

#include "graph/copy_spec.h"
#include "graph/table_source.h"
#include "store/graph_version.h"

namespace sheaf {

/// Loads the rows of `source`. A few rows, and those whose keys are taken, go through `writer`. Many become new
/// segments in `directory`, or in memory if that is empty, after which the writer `wrote_segments`.
CopyCounts copy_into(VersionWriter& writer, const CopySpec& spec, TableSource& source, const std::string& directory,
                     const WorkContext& work);

}  // namespace sheaf
