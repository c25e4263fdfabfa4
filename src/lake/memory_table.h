#pragma once

#include <string>
#include <vector>

#include "graph/table_source.h"
#include "lake/table.h"

namespace sheaf::lake {

/// The rows of `chunks`, in order. `name` is quoted for a message.
TablePtr make_memory_table(std::string name, std::vector<Field> columns, const std::vector<Chunk>& chunks);

/// Reads all of a source, such as CSV files or an Arrow stream, into memory.
TablePtr load_table(TableSource& source, const WorkContext& work);

}  // namespace sheaf::lake
