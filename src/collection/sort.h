#pragma once

#include <span>

#include "base/scheduler.h"
#include "collection/sort_key.h"

namespace sheaf {

/// The rows that a stable sort would put at the places from `begin` up to `end`, which is at most `rows.size`.
/// No work goes into ordering the others.
Array<Row> sorted_rows(const Chunk& rows, std::span<const OrderBy> order, Row begin, Row end, const WorkContext& work);

}  // namespace sheaf
