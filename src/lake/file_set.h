#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lake/file_system.h"
#include "lake/options.h"
#include "lake/parquet_table.h"

namespace sheaf::lake {

/// A column that folders such as `year=2024` give their files.
struct Partition {
  std::string name;
  List texts;  ///< For each file, a string or null.

  /// The narrowest of INT64, DATE and STRING that changes no value.
  [[nodiscard]] Type inferred_type() const;
  /// Throws if the text is not a value of `type`. `location` is the file's.
  [[nodiscard]] Value value(std::size_t file, const Type& type, std::string_view location) const;
};

/// The files that make one table, as they are now.
struct FileSet {
  std::shared_ptr<const FileSystem> file_system;
  std::vector<FileStatus> files;  ///< Not empty.
  std::vector<Partition> partitions;
  InputFormat format = InputFormat::Csv;
  Record options;  ///< Those that are for the format.

  /// Quoted for a message.
  [[nodiscard]] std::string name() const;
  /// Equal only for the same versions of the same files.
  [[nodiscard]] std::string fingerprint() const;
};

/// Nothing unless the locations are an Iceberg table. Throws if they are one and something more.
std::optional<TableVersion> find_iceberg(std::span<const std::string> locations, const Record& options);

/// Each location is a file, a glob or a folder. A file is taken once: location by location, and sorted within one.
FileSet find_files(std::span<const std::string> locations, const Record& options);

/// Reads the footers, in parallel if there is `work`.
ParquetTableDescription describe_parquet(const FileSet& set, const WorkContext* work);

}  // namespace sheaf::lake
