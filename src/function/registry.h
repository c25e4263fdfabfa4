#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "function/kernel.h"

namespace sheaf {

/// A kernel for some argument types, and the type of its result.
struct BoundFunction {
  KernelPtr kernel;
  Type type;
};

/// Picks the overload of a function or an operator. The kernel takes the arguments as they are: it turns INT64 into
/// FLOAT64 where that is needed, and picks again for each type that an ANY argument holds. Throws if nothing fits.
BoundFunction bind_function(std::string_view name, std::span<const Type> arguments);

/// The name under which a function is registered: `name` itself, unless it is an alias.
std::string_view canonical_function_name(std::string_view name);
/// Whether some overload of the function has a list at that position.
bool takes_list(std::string_view name, std::size_t position);

struct FunctionInfo {
  std::string name;
  std::string signature;
  std::string description;
  std::string topic;
  std::vector<std::string> aliases;
};

/// Every overload of the functions that are called by name, sorted by name.
std::vector<FunctionInfo> list_functions();

}  // namespace sheaf
