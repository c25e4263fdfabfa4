#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "lake/file_system.h"
#include "lake/iceberg/json.h"

namespace sheaf::lake::iceberg {

/// Without `file:`, `./` and slashes at the end, and with `s3://` for Hadoop's `s3a://` and `s3n://`.
std::string plain_location(std::string_view location);

bool is_metadata_name(std::string_view name);
/// The metadata file at `location`, or the current one of the table in that folder.
FileStatus find_metadata(const FileSystem& system, const std::string& location);
/// Inflates it if it is gzipped. Throws Malformed.
Json read_metadata(const FileSystem& system, const FileStatus& file);

/// Finds the files that a table's metadata names, and keeps it from naming a place that the user did not.
class Storage {
 public:
  /// For a table that was opened by `metadata_file`, and may have been moved since it was written.
  static Storage around(std::shared_ptr<const FileSystem> system, const std::string& metadata_file,
                        const Json& metadata);
  /// For a table of a catalog. It may be in S3 only if `options` say something about S3.
  static Storage of_catalog(const Json& metadata, const Record& options);

  [[nodiscard]] const std::shared_ptr<const FileSystem>& system() const { return system_; }
  /// `size` saves a request. Files of a table never change, so the status has no version. Throws Malformed.
  [[nodiscard]] FileStatus find(std::string_view recorded, std::optional<std::uint64_t> size = std::nullopt) const;

 private:
  [[nodiscard]] std::string locate(std::string_view recorded) const;

  std::shared_ptr<const FileSystem> system_;
  std::string recorded_root_;
  std::optional<std::string> root_;
  std::string remote_prefix_;  // Of every location; empty if they are all local.
};

}  // namespace sheaf::lake::iceberg
