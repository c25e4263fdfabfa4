#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <memory>
#include <vector>

#include "sheaf/result.h"

namespace sheaf::python {

inline constexpr const char* stream_capsule_name = "arrow_array_stream";

/// A result, and how far the row-by-row methods have read it. The Arrow methods always give every row.
class ResultCursor {
 public:
  explicit ResultCursor(Result result) : result_(std::move(result)) {}

  [[nodiscard]] const Result& result() const { return result_; }
  /// The next rows, at most `limit`, as tuples.
  nanobind::list fetch(std::size_t limit);
  [[nodiscard]] nanobind::object to_arrow() const;
  [[nodiscard]] nanobind::object stream_capsule() const;

 private:
  using Columns = std::vector<ColumnChunk>;
  /// Makes `chunk_` a chunk with unread rows, unless there is none.
  bool advance();

  Result result_;
  std::shared_ptr<const Columns> chunk_;  ///< Shared, since another thread may move on while rows are being built.
  std::size_t next_chunk_ = 0;
  std::size_t next_row_ = 0;
};

void bind_result(nanobind::module_& module);

}  // namespace sheaf::python
