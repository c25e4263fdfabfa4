#pragma once

#include <expected>
#include <functional>
#include <string>
#include <vector>

#include "graph/table_source.h"

namespace sheaf {

/// Gives `count` rows of a column from `first` on, or else why one of them is bad.
using ReadRange = std::function<std::expected<VectorPtr, std::string>(Row first, Row count)>;

/// All `size` rows, with a null for each bad one, which is added to `bad`. It finds them by halving the range, so that
/// the readers' loops stay as they are for good input.
VectorPtr read_around_bad_rows(Row size, const ReadRange& read, const Type& type, std::vector<BadRow>& bad);

}  // namespace sheaf
