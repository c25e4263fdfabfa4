#pragma once

#include <string_view>

// The names of calls that are not in the registry. `same_expr` tells calls apart by name, type and arguments alone, so
// a name holds whatever else the kernel depends on.

namespace sheaf::call_names {

inline constexpr std::string_view cast = "cast";
inline constexpr std::string_view cast_not_null = "cast_not_null";
inline constexpr std::string_view try_cast = "try_cast";
inline constexpr std::string_view condition = "condition";
inline constexpr std::string_view record = "record";
/// The rows of a file, as a list. Its `value` is their number, and its `index` tells it from others.
inline constexpr std::string_view read = "read";
/// Followed by the field's name.
inline constexpr std::string_view field = ".";
/// Followed by the type.
inline constexpr std::string_view type_test = " IS TYPED ";

}  // namespace sheaf::call_names
