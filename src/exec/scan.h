#pragma once

#include "exec/batch.h"

// What the scans of stored and of outside tables share.

namespace sheaf {

void count_up(ElementId* ids, ElementId first, std::size_t count);

/// A batch of `size` rows in which the columns of one row of flat `input` are constants.
Batch repeat_row(const Batch& input, Row row, Row size, std::size_t slots);

}  // namespace sheaf
