#pragma once

#include <memory>

#include "session/result_data.h"

namespace sheaf {

/// Fills `out` with a stream that reads and converts a few rows of the result at a time, as they are asked for. Its
/// batches are their reader's memory, and not the database's.
void stream_result(std::shared_ptr<const ResultData> result, ArrowArrayStream* out);

}  // namespace sheaf
