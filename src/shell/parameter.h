#pragma once

#include <string_view>

#include "sheaf/database.h"

namespace sheaf::shell {

/// Adds or replaces the parameter that `name=value` describes. The value is JSON if it reads as JSON, else text.
void set_parameter(Parameters& parameters, std::string_view assignment);

}  // namespace sheaf::shell
