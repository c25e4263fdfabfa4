#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "lake/file_system.h"

namespace sheaf::lake {

inline constexpr std::string_view s3_scheme = "s3://";
inline constexpr auto s3_options = std::to_array<std::string_view>(
    {"s3_endpoint", "s3_region", "s3_access_key_id", "s3_secret_access_key", "s3_session_token"});

/// Of a location that starts with `s3_scheme`.
inline std::string_view bucket_of(std::string_view location) {
  location.remove_prefix(s3_scheme.size());
  return location.substr(0, location.find('/'));
}

/// The endpoint, the region and the keys come from `options` or the environment, and from nowhere else.
std::shared_ptr<const FileSystem> s3_file_system(const Record& options);

}  // namespace sheaf::lake
