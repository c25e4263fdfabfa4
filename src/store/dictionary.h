#pragma once

#include <optional>

#include "store/column_parts.h"

namespace sheaf {

struct DictionaryCoding {
  VectorPtr entries;  ///< The distinct strings in order, and then null if a row is null.
  Buffer codes;       ///< A std::uint16_t for each row.
};

/// Nothing if the strings repeat too little for a dictionary to pay.
std::optional<DictionaryCoding> find_dictionary(const ColumnParts& strings, const LoadContext& load);

}  // namespace sheaf
