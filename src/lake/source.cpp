#include "lake/source.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "lake/csv.h"
#include "lake/glob.h"
#include "lake/options.h"
#include "lake/parquet.h"

namespace sheaf {
namespace {

InputFormat format_by_name(const std::string& path) {
  constexpr auto parquet = std::to_array<std::string_view>({".parquet", ".parq", ".pq"});
  constexpr auto unreadable = std::to_array<std::string_view>(
      {".json", ".jsonl", ".ndjson", ".xls", ".xlsx", ".arrow", ".feather", ".zip", ".zst", ".bz2", ".xz"});
  std::string extension = std::filesystem::path(path).extension();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  if (std::ranges::contains(unreadable, extension)) {
    throw Error(status::not_supported, fmt::format("cannot read '{}': {} files are not supported", path, extension),
                std::nullopt, "the formats are CSV, gzipped CSV and Parquet");
  }
  return std::ranges::contains(parquet, extension) ? InputFormat::Parquet : InputFormat::Csv;
}

InputFormat common_format(std::span<const std::string> paths) {
  const InputFormat format = format_by_name(paths.front());
  for (const std::string& path : paths) {
    if (format_by_name(path) == format) continue;
    throw Error(status::data_exception, fmt::format("'{}' and '{}' are in different formats", paths.front(), path),
                std::nullopt, "load each format with a statement of its own");
  }
  return format;
}

}  // namespace

std::unique_ptr<TableSource> open_files(std::span<const std::string> patterns, const Record& options) {
  if (patterns.empty()) throw Error(status::data_exception, "the list of files to read is empty");
  const std::vector<std::string> paths = expand_globs(patterns);
  const std::optional<InputFormat> chosen = format_option(options);
  if ((chosen ? *chosen : common_format(paths)) == InputFormat::Parquet) return open_parquet(paths, options);
  return open_csv(paths, options);
}

}  // namespace sheaf
