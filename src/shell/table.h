#pragma once

#include <cstddef>

#include "sheaf/result.h"

namespace sheaf::shell {

/// Zero means no limit.
struct TableLimits {
  std::size_t rows = 0;   ///< The middle of a longer result is left out.
  std::size_t width = 0;  ///< In terminal cells. The widest columns are cut first.
};

void print_table(const Result& result, TableLimits limits);

}  // namespace sheaf::shell
