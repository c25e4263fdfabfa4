#pragma once

#include <memory>

#include "graph/table_source.h"
#include "lake/file_set.h"

namespace sheaf {

/// Parquet files without partitions, in order, as one table whose columns go by name. Reads only their footers. Unlike
/// a lake::Table, it has any number of rows, keeps the roles that headers give, and can pass over a single bad value.
std::unique_ptr<TableSource> open_parquet(const lake::FileSet& set);

}  // namespace sheaf
