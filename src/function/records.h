#pragma once

#include <string>

#include "function/registry.h"

namespace sheaf {

/// Makes records of `type` from an argument for each field.
KernelPtr bind_record(const Type& type);
/// Reads a field of a record, or of an ANY value that holds one. A missing field is null.
BoundFunction bind_field(const Type& record, const std::string& name);

}  // namespace sheaf
