#pragma once

#include <string_view>

#include "lake/csv_structure.h"
#include "vector/vector.h"

namespace sheaf::csv {

/// The column as text, in memory of its own. Unquoted cells that are empty or equal to `null` are null. Throws a Fault
/// for a value that is not UTF-8.
VectorPtr read_strings(const Cells& cells, std::string_view null);

}  // namespace sheaf::csv
