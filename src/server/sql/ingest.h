#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "server/sql/batches.h"
#include "sheaf/database.h"

namespace sheaf::server {

/// A table to load as nodes or edges.
struct Ingest {
  enum class IfExists : std::uint8_t { Fail, Append, Replace };

  std::string graph;  ///< Its path. Empty: the session's.
  std::string table;  ///< The labels, joined by `&`.
  bool may_create = true;
  IfExists if_exists = IfExists::Append;
  /// Gives the value of an option, or an empty text.
  std::function<std::string(const std::string& name)> option;

  /// All or nothing. Returns how many elements it made or changed.
  std::int64_t run(Connection& connection, const std::shared_ptr<arrow::RecordBatchReader>& rows) const;
};

}  // namespace sheaf::server
