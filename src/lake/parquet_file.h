#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "vector/arrow_owner.h"
#include "vector/selection.h"

namespace sheaf {

/// One top-level field of one row group, read in order by one thread at a time.
class ParquetColumn {
 public:
  virtual ~ParquetColumn() = default;
  /// The type of the arrays: the file's, or a dictionary of it.
  [[nodiscard]] virtual const ArrowSchema& schema() const = 0;
  /// The next batch, which must have `rows` rows.
  virtual Owned<ArrowArray> read(Row rows) = 0;
};

/// An open Parquet file behind the Arrow C data interface. Every failure is an Error that names the file.
class ParquetFile {
 public:
  /// Reads the footer.
  static std::shared_ptr<const ParquetFile> open(const std::string& path);
  virtual ~ParquetFile() = default;

  [[nodiscard]] virtual Owned<ArrowSchema> schema() const = 0;
  /// Equal for files whose schemas are equal.
  [[nodiscard]] virtual std::string schema_fingerprint() const = 0;
  /// The rows of each row group.
  [[nodiscard]] virtual std::span<const std::uint64_t> row_groups() const = 0;
  /// About how much memory the field of a whole row group takes once it is read.
  [[nodiscard]] virtual std::uint64_t decoded_bytes(std::size_t group, std::size_t field) const = 0;
  /// One for each of `fields`, to be read in batches of `batch_rows`. They keep the file open.
  [[nodiscard]] virtual std::vector<std::unique_ptr<ParquetColumn>> columns(std::size_t group,
                                                                            std::span<const std::size_t> fields,
                                                                            Row batch_rows) const = 0;
};

}  // namespace sheaf
