#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/schema.h"

namespace sheaf {

/// For each of `names`, the type that its neighbours in `text` suggest, or `TypeId::Null`: that of a property or a
/// literal that it is compared with or assigned to, of its CAST, or of a LIMIT. Drivers that must know a type before
/// they have a value use it. It binds nothing: a parameter always has the type of its value. `text` must parse.
std::vector<Type> guess_parameter_types(std::string_view text, std::span<const std::string> names,
                                        const GraphSchema& schema);

}  // namespace sheaf
