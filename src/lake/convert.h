#pragma once

#include "vector/conversion.h"
#include "vector/vector.h"

namespace sheaf {

/// The same values as another type. All rows must have meaning. Throws BadValue for a value that `type` cannot hold
/// unchanged. docs/arrow.md lists the conversions.
VectorPtr convert_exactly(const VectorPtr& vector, const Type& type, Conversion how = Conversion::Load);

}  // namespace sheaf
