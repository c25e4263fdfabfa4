#pragma once

#include "graph/schema.h"

namespace sheaf {

/// The exact number of elements in a table. Where the schema is only an estimate, it reads the table.
Row count_elements(const GraphSchema& schema, TypeId kind, TableId table);

}  // namespace sheaf
