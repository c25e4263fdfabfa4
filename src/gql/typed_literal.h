#pragma once

#include <optional>

#include "gql/cursor.h"
#include "sheaf/value.h"

namespace sheaf::gql {

/// Reads `X'..'`, `INTERVAL '..' unit`, or DATE, TIME, DATETIME, TIMESTAMP or DURATION and a string, with or without
/// LOCAL or ZONED. Gives nothing, and reads nothing, if no such literal is next.
std::optional<Value> parse_typed_literal(Cursor& in);

}  // namespace sheaf::gql
