#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sheaf/error.h"

// People write one column as `unit_price`, `UNIT_PRICE`, `unitPrice` and `Unit Price`.

namespace sheaf {

/// Whether two names differ at most in letter case, and in the spaces, `_` and `-` between their words.
bool are_alike(std::string_view one, std::string_view other);

/// The place of `name` in `names`, or else of the only one that is like it.
std::optional<std::size_t> match_column(std::string_view name, std::span<const std::string> names);

/// As `match_column`, but throws if there is none. `source` is quoted for a message.
std::size_t require_column(std::string_view name, std::span<const std::string> names, std::string_view source,
                           std::optional<Span> span = std::nullopt);

}  // namespace sheaf
