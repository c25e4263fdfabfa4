#pragma once

#include <optional>
#include <string_view>

#include "sheaf/value.h"

namespace sheaf {

/// The value that `text` spells in JSON, or nothing. A number with more digits than a float keeps is a Decimal.
std::optional<Value> parse_json_value(std::string_view text);

}  // namespace sheaf
