#pragma once

#include <optional>
#include <string>
#include <vector>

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

/// What `COPY NODES` or `COPY EDGES` says about its input. What it leaves out, the input's header must say.
struct CopySpec {
  bool edges = false;
  std::vector<std::string> labels;  ///< Sorted.
  std::vector<std::string> key;     ///< Columns.
  std::optional<EndPointSpec> source;
  std::optional<EndPointSpec> destination;
  /// Absent: every column but the end points, labels and ignored ones. The key is always kept.
  std::optional<std::vector<PropertySpec>> properties;
};

}  // namespace sheaf
