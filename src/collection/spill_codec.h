#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "vector/vector.h"

// A vector as bytes, for this process alone. Its types stay in memory.

namespace sheaf {

/// Appends all rows of a vector of any encoding to `bytes`, and the types of it and its descendants to `types`.
void encode_vector(const VectorPtr& vector, Array<char>& bytes, std::vector<Type>& types);
/// A flat vector, which borrows nothing.
VectorPtr decode_vector(std::string_view bytes, std::span<const Type> types);

}  // namespace sheaf
