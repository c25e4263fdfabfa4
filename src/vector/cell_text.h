#pragma once

#include <string>

#include "vector/vector.h"

namespace sheaf {

/// Appends a value that is not null and not a string as text, and a nested one as JSON.
void append_cell(std::string& out, const Vector& flat, Row row);
/// Appends what `Value::to_json` would give, and for the common types makes no Value.
void append_json_cell(std::string& out, const Vector& flat, Row row);

}  // namespace sheaf
