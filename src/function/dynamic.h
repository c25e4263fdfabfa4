#pragma once

#include <functional>
#include <span>

#include "function/kernel.h"

namespace sheaf {

/// The kernel for some argument types, none of them ANY. Throws an Error if there is none.
using KernelResolver = std::function<KernelPtr(std::span<const Type>)>;

/// A kernel for ANY arguments. It splits the rows by the types that they hold, counting null as the type Null, and runs
/// a typed kernel on each part. The rows of a part that `resolve` refuses fail with its error. All results must fit
/// `type`.
KernelPtr make_dynamic_kernel(Type type, KernelTraits traits, KernelResolver resolve);

}  // namespace sheaf
