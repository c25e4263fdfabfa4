#pragma once

#include <optional>
#include <string>

#include "sheaf/value.h"

namespace sheaf {

/// `value` as `type`, or nothing if that would change it. Text is parsed, and any scalar can become text.
std::optional<Value> convert_value(const Value& value, const Type& type);

/// A value as a message shows it: a string in quotes, and cut short if long.
std::string show_value(const Value& value);

}  // namespace sheaf
