#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "base/file.h"
#include "vector/vector.h"

namespace sheaf {

/// Turns a table into the bytes of one file format, a block of rows at a time.
class TableEncoder {
 public:
  /// Appends an encoded block to the file. Blocks are appended one at a time and in order.
  using Append = std::move_only_function<void(OutputFile& file)>;

  virtual ~TableEncoder() = default;
  /// How many rows a block should have at most.
  [[nodiscard]] virtual Row block_rows() const = 0;
  virtual void start(OutputFile& file) = 0;
  /// Does the slow work. Threads call it at once.
  virtual Append encode(std::span<const Chunk> block) = 0;
  virtual void finish(OutputFile& /*file*/) {}
};

struct CsvDialect {
  char delimiter = ',';
  bool header = true;
  bool escape_formulas = false;
};

// `fields` must outlive the encoder.
std::unique_ptr<TableEncoder> make_csv_encoder(std::span<const Field> fields, CsvDialect dialect);
std::unique_ptr<TableEncoder> make_json_lines_encoder(std::span<const Field> fields);
std::unique_ptr<TableEncoder> make_parquet_encoder(std::span<const Field> fields, const std::string& path);

}  // namespace sheaf
