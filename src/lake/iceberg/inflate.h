#pragma once

#include <cstdint>
#include <string_view>

#include "base/memory.h"

namespace sheaf::lake::iceberg {

enum class Codec : std::uint8_t { Deflate, Gzip, Snappy, Zstandard };

/// Throws Malformed if `stored` is damaged, or would pass `largest_metadata`.
Array<char> inflate(Codec codec, std::string_view stored);

inline std::string_view view_of(const Array<char>& bytes) { return {bytes.data(), bytes.size()}; }

}  // namespace sheaf::lake::iceberg
