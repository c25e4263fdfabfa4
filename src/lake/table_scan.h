#pragma once

#include <memory>

#include "graph/table_source.h"
#include "lake/table.h"

namespace sheaf::lake {

/// The live rows of a table, in order, for COPY and `read()`. A scan leaves nothing in the cache.
std::unique_ptr<TableSource> source_of(TablePtr table);

}  // namespace sheaf::lake
