#include "lake/source.h"

#include <algorithm>
#include <filesystem>

#include "base/access.h"
#include "lake/csv.h"
#include "lake/file_set.h"
#include "lake/glob.h"
#include "lake/parquet.h"
#include "lake/table_scan.h"

namespace sheaf {

std::unique_ptr<TableSource> open_files(std::span<const std::string> patterns, const Record& options) {
  if (const std::optional<lake::TableVersion> version = lake::find_iceberg(patterns, options)) {
    Scheduler one_thread(1);
    Cancellation never;
    return lake::source_of(lake::open_parquet_table(version->describe({one_thread, never})));
  }
  const lake::FileSet set = lake::find_files(patterns, options);
  if (set.format == InputFormat::Csv) return open_csv(set);
  if (set.partitions.empty()) return open_parquet(set);
  return lake::source_of(lake::open_parquet_table(lake::describe_parquet(set, nullptr)));
}

bool is_among_files(const std::string& path, std::span<const std::string> patterns) {
  check_writable_path(path);
  std::error_code missing;
  const std::filesystem::path file = std::filesystem::canonical(path, missing);
  if (missing) return false;
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    if (pattern.contains("://")) return false;
    if (std::filesystem::is_directory(pattern, missing)) {
      return file.native().starts_with((std::filesystem::canonical(pattern, missing) / "").native());
    }
    const bool is_glob = pattern.find_first_of("*?[~") != std::string::npos;
    return std::ranges::any_of(
        is_glob ? expand_globs({&pattern, 1}) : std::vector{pattern},
        [&](const std::string& input) { return std::filesystem::equivalent(file, input, missing); });
  });
}

}  // namespace sheaf
