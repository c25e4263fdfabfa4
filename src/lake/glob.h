#pragma once

#include <span>
#include <string>
#include <vector>

namespace sheaf {

/// The regular files that `patterns` match, each once: pattern by pattern, and sorted within one. A pattern that names
/// a file as it stands is not a glob. Throws `status::io_error` if a pattern matches nothing.
std::vector<std::string> expand_globs(std::span<const std::string> patterns);

}  // namespace sheaf
