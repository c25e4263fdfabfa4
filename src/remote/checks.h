#pragma once

#include <cstdint>
#include <string_view>

#include "sheaf/type.h"

// What decoded values and vectors must meet before the engine reads them.

namespace sheaf::remote {

/// Types, values and vectors nest no deeper. It is more than a statement or an ANY can make.
inline constexpr unsigned deepest_nesting = 512;

/// Whether the word is a BOOL, an INT64 or a temporal value of that type.
bool is_valid_word(TypeId id, std::int64_t word, std::int64_t zone_offset);
bool is_packed_decimal(std::string_view packed);

}  // namespace sheaf::remote
