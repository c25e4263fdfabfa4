#pragma once

#include <boost/container/small_vector.hpp>

#include "vector/vector.h"

namespace sheaf {

/// The rows of an element vector that are in one table.
struct TableGroup {
  TableId table = 0;
  Selection rows;
  /// The rows, with any between them, name consecutive rows of the table: what a filter leaves of a scan.
  bool within_run = false;
  /// The rows are a dense range and name consecutive rows of the table.
  bool consecutive = false;
};
using TableGroups = boost::container::small_vector<TableGroup, 2>;

/// Splits `rows` of a flat node or edge vector by table, leaving out nulls.
TableGroups group_by_table(const VectorPtr& flat, const Selection& rows);

}  // namespace sheaf
