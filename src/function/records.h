#pragma once

#include <string>

#include "function/registry.h"

namespace sheaf {

/// Makes records of `type` from an argument for each field.
KernelPtr bind_record(const Type& type);
/// Reads a field of a record or a path by its place.
BoundFunction bind_child(const Type& type, std::size_t field);
/// Reads a field of a record, a map or a temporal value, or of an ANY that holds one. A missing field is null.
BoundFunction bind_field(const Type& record, const std::string& name);

}  // namespace sheaf
