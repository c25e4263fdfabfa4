#pragma once

#include "function/library.h"

namespace sheaf {

/// `list_mode`.
void add_list_mode(Library& library);

}  // namespace sheaf
