#pragma once

#include <span>
#include <string_view>

namespace sheaf::lake {

/// False unless `stored` is valid Snappy data that fills `plain` exactly. It may read and write up to 64 bytes past
/// their ends.
///
/// A column of numbers compresses to elements of a few bytes, and the library makes several calls for each. That was
/// half the time of a first read.
bool decompress_snappy(std::string_view stored, std::span<char> plain);

}  // namespace sheaf::lake
