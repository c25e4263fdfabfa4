#pragma once

#include <memory>
#include <span>
#include <string>

#include "graph/table_source.h"
#include "sheaf/value.h"

namespace sheaf {

/// Parquet files, in this order, as one table whose columns go by name. Reads only their footers.
std::unique_ptr<TableSource> open_parquet(std::span<const std::string> paths, const Record& options);

}  // namespace sheaf
