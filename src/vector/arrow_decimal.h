#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "sheaf/value.h"

namespace sheaf {

// Exact numbers as Arrow has them: little-endian two's complement integers that count units of 10^-scale.

/// The precision of the Arrow decimal that a type of the Decimal family becomes.
unsigned arrow_precision(const Type& type);
/// Bytes for each value: 8 for UINT64, and otherwise 16 or 32.
std::size_t arrow_width(const Type& type);
/// Throws if the number has more digits than Arrow's type.
void write_arrow_decimal(std::string_view packed, const Type& type, std::span<unsigned char> out);
/// As text in scientific notation.
std::string read_arrow_decimal(std::span<const unsigned char> bytes, int scale);

}  // namespace sheaf
