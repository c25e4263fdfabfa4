#pragma once

#include <string>
#include <string_view>

// Enforces the policy of `restrict_access`. Whatever opens, lists or writes a path or URL that a statement or a file
// names asks here first. A refusal throws `status::access_denied`, and is the same whether or not the thing exists.

namespace sheaf {

[[nodiscard]] bool is_access_restricted();

[[nodiscard]] bool may_read_path(const std::string& path);
void check_readable_path(const std::string& path);
void check_writable_path(const std::string& path);
void check_readable_url(std::string_view url);

/// Whether `url` is `prefix` or lies below it, in a way that no server could read otherwise.
[[nodiscard]] bool is_url_within(std::string_view url, std::string_view prefix);

}  // namespace sheaf
