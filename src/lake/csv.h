#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "graph/table_source.h"
#include "lake/file_set.h"

namespace sheaf {

/// Small enough that a block's text and field positions stay in a core's cache while its columns are converted.
inline constexpr std::size_t csv_block_bytes = std::size_t{512} << 10U;

/// Delimited text files, gzipped or not, as one table. A part is made from about `block_bytes` of text, or from less
/// under a small memory budget.
std::unique_ptr<TableSource> open_csv(const lake::FileSet& set, std::size_t block_bytes = csv_block_bytes);

/// Says that the rows are for a graph, so that empty ones are passed over, and which columns, if any, identify
/// elements, so that none is inferred as a float. Other sources have their own types.
void mark_csv_keys(TableSource& source, std::span<const std::string> names);

}  // namespace sheaf
