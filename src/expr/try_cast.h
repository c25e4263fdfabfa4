#pragma once

#include "expr/expr.h"

namespace sheaf {

/// Like `make_cast`, but a value that cannot be converted gives null.
ExprPtr make_try_cast(ExprPtr value, const Type& type, std::optional<Span> span);

}  // namespace sheaf
