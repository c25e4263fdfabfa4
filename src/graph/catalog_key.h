#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// The catalog knows a schema, a graph or a graph type by its key: the names on the way from the root, joined by `/`.
// A backslash comes before a `/` or a backslash in a name. The root's key is empty.

namespace sheaf {

std::string catalog_key(std::span<const std::string> names);
std::vector<std::string> names_in_key(std::string_view key);
/// The key of the schema or directory that holds `key`.
std::string parent_key(std::string_view key);

}  // namespace sheaf
