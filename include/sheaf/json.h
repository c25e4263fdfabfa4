#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "sheaf/result.h"

namespace sheaf {

/// An array becomes a list and an object a record. Integers of any size that Sheaf has stay exact. Throws on malformed
/// text, a repeated name, more than 64 levels or more than 5 million values.
SHEAF_API Value parse_json(std::string_view text);

enum class JsonRow : std::uint8_t { Array, Object };

/// Gives `visit` each row as one line of JSON, with values as `Value::to_json` writes them.
SHEAF_API void for_each_json_row(const Result& result, JsonRow shape,
                                 const std::function<void(std::string_view)>& visit);

}  // namespace sheaf
