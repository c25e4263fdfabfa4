#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "sheaf/type.h"

namespace sheaf {

/// How GQL spells the scalar types, in capitals. A spelling comes before those that it starts with.
std::span<const std::string_view> scalar_type_names();

/// The type with one of those names, and the numbers in parentheses after it. Throws if they do not suit it.
Type named_scalar_type(std::string_view name, std::span<const std::uint64_t> numbers);

}  // namespace sheaf
