#pragma once

#include "store/column.h"
#include "store/column_parts.h"

namespace sheaf {

struct WrittenColumn {
  ColumnPtr column;
  ColumnStatistics statistics;
};

/// Chooses a layout for `parts` and writes them. Their row i becomes row `places[i]`, or row i if `places` is null.
WrittenColumn write_column(const ColumnParts& parts, const Row* places, SegmentWriter& segment,
                           const LoadContext& load);

}  // namespace sheaf
