#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "lake/paged_column.h"
#include "lake/parquet_file.h"
#include "lake/parquet_table.h"

// The kinds of chunks that a column of a Parquet file is read by.

namespace sheaf::lake {

struct SharedCounters {
  std::atomic<std::uint64_t> rows_decoded{0};
  std::atomic<std::uint64_t> bytes_decoded{0};
  std::atomic<std::uint64_t> bytes_read{0};
};

/// One field of one file, as a column of a table. All that it refers to outlives its chunks.
struct FileField {
  const ParquetFile& file;
  const ArrowSchema& schema;
  std::size_t index;
  const TableColumn& column;
  PagedColumn& pages;
  SharedCounters& counters;

  /// Runs `body`, and turns Damage and BadValue into an Error that names the file and the column.
  void explain_failure(const std::function<void()>& body) const;
};

/// In order, none empty.
using Chunks = std::vector<std::unique_ptr<ColumnChunk>>;

/// One for each row group that has rows. The file's first row is the table's `first_row`.
Chunks field_chunks(const FileField& field, Row first_row);
/// A row group that is left to Arrow's reader, which decodes only forwards.
std::unique_ptr<ColumnChunk> arrow_chunk(const FileField& field, std::size_t group, RowRange rows, ValueBounds bounds);
std::unique_ptr<ColumnChunk> constant_chunk(PagedColumn& column, Value value, RowRange rows);

/// The child of `parent` that holds a field, if any does.
std::optional<std::size_t> find_field(const ArrowSchema& parent, const FieldIdentity& identity, std::string_view name);

}  // namespace sheaf::lake
