#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/copy_spec.h"

namespace sheaf {

/// The `WITH {...}` record of a virtual graph's tables.
struct VirtualOptions {
  Record stored;
  Record secret;  ///< Never written anywhere, so it lasts only as long as the database stays open.

  [[nodiscard]] Record all() const {
    Record both = stored;
    both.append_range(secret);
    return both;
  }
};

/// One `NODES` or `EDGES` item.
struct VirtualTable {
  CopySpec spec;
  std::vector<std::string> locations;  ///< Absolute. None for a stream.
  VirtualOptions options;
  std::string stream_name;  ///< Such as `$people`.
  /// The lake::Table that the stream was read into. It is not stored.
  std::shared_ptr<const void> stream_rows;
};

struct R2rmlSource {
  std::string mapping;  ///< An absolute path.
  std::string tables;   ///< The absolute location of a folder.
  VirtualOptions options;
};

/// What the catalog keeps of a virtual graph. It has either `tables` or `r2rml`.
struct VirtualDefinition {
  std::vector<VirtualTable> tables;
  std::optional<R2rmlSource> r2rml;
  bool keep_min = false;
};

}  // namespace sheaf
