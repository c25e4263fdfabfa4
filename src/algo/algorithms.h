#pragma once

#include <vector>

#include "exec/procedure.h"

namespace sheaf {

/// The procedures under `algo.` that are native kernels.
void add_native_algorithms(std::vector<Procedure>& procedures);

}  // namespace sheaf
