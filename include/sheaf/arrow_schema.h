#pragma once

#include <span>

#include "sheaf/arrow_abi.h"
#include "sheaf/type.h"

namespace sheaf {

/// Fills `out`, which the caller releases, with the schema that `Result::to_arrow` gives for such columns.
SHEAF_API void to_arrow_schema(std::span<const Field> columns, ArrowSchema* out);

}  // namespace sheaf
