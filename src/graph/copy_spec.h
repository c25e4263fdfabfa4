#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/writer.h"

namespace sheaf {

/// `SOURCE Person(src)`: the columns hold the key of a node in any table with all of these labels.
struct EndPointSpec {
  std::vector<std::string> labels;
  std::vector<std::string> columns;
};

/// `qty AS stock`.
struct PropertySpec {
  std::string column;
  std::string property;
};

/// What a bad row does to a COPY.
enum class OnError : std::uint8_t { Fail, Skip, SkipAndList };

/// What `COPY NODES` or `COPY EDGES` says about its input. What it leaves out, the input's header must say.
struct CopySpec {
  bool edges = false;
  std::vector<std::string> labels;  ///< Sorted.
  std::vector<std::string> key;     ///< Columns.
  std::optional<EndPointSpec> source;
  std::optional<EndPointSpec> destination;
  /// Absent: every column but the end points, labels and ignored ones. The key is always kept.
  std::optional<std::vector<PropertySpec>> properties;
  bool source_in_key = false;
  bool destination_in_key = false;
  OnConflict on_conflict = OnConflict::Error;  ///< Never Replace.
  OnError on_error = OnError::Fail;
  /// For IMPORT: there may be no labels, and an end point is a row of the table with exactly its labels.
  bool from_export = false;
  bool undirected = false;
};

/// Each row of the input is counted once.
struct CopyCounts {
  std::uint64_t loaded = 0;
  std::uint64_t skipped = 0;  ///< Rows with a null end point.
  std::uint64_t updated = 0;
  std::uint64_t unchanged = 0;  ///< Their key is taken, and they change nothing or give way to another row.
  std::uint64_t rejected = 0;
  /// For `OnError::SkipAndList`: the file, line and reason of each rejected row, in the order of the input.
  Chunk rejects;
};

}  // namespace sheaf
