#pragma once

#include <optional>
#include <string_view>

#include "sheaf/value.h"

namespace sheaf::gql {

/// The value that `append_literal` spells as `text`, or nothing if there is none. Unlike a statement it has no limit on
/// size, and costs no syntax tree.
std::optional<Value> read_literal(std::string_view text);

}  // namespace sheaf::gql
