#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lake/file_system.h"
#include "lake/parquet_encoding.h"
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

/// How a column that is not nested is stored.
struct ParquetLeaf {
  /// The numbers are the format's.
  enum class Physical : std::uint8_t { Boolean, Int32, Int64, Int96, Float, Double, ByteArray, FixedLength };
  Physical physical = Physical::Boolean;
  std::size_t length = 0;  ///< Of a `FixedLength`; else 0.
  bool is_optional = false;
  bool has_ordered_bounds = false;  ///< Its writer's statistics follow the order of its logical type.
};

/// Where such a column of one row group lies in the file.
struct ParquetChunk {
  static constexpr int uncompressed = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  int codec = uncompressed;
  lake::EncodedBounds bounds;
};

/// False unless `stored` is valid and fills `plain` exactly. Both have the padding of a Buffer.
bool decompress(int codec, std::string_view stored, std::span<char> plain);

/// The footer of one version of a Parquet file, and Arrow's reader behind the Arrow C data interface. It holds no
/// descriptor between reads. Every failure is an Error that names the file.
class ParquetFile {
 public:
  /// Reads the footer.
  static std::shared_ptr<const ParquetFile> open(std::shared_ptr<const lake::FileSystem> file_system,
                                                 lake::FileStatus status);
  virtual ~ParquetFile() = default;

  [[nodiscard]] virtual const std::string& path() const = 0;
  [[nodiscard]] virtual bool is_remote() const = 0;
  virtual void read(std::uint64_t offset, std::size_t count, void* out) const = 0;

  [[nodiscard]] virtual Owned<ArrowSchema> schema() const = 0;
  /// Equal for files whose schemas are equal.
  [[nodiscard]] virtual std::string schema_fingerprint() const = 0;
  /// The rows of each row group.
  [[nodiscard]] virtual std::span<const std::uint64_t> row_groups() const = 0;
  /// About how much memory the field of a whole row group takes once it is read.
  [[nodiscard]] virtual std::uint64_t decoded_bytes(std::size_t group, std::size_t field) const = 0;
  /// One for each of `fields`, to be read in batches of `batch_rows`.
  [[nodiscard]] virtual std::vector<std::unique_ptr<ParquetColumn>> columns(std::size_t group,
                                                                            std::span<const std::size_t> fields,
                                                                            Row batch_rows) const = 0;

  /// Nothing if the field is nested. The calls that follow are for fields that are not.
  [[nodiscard]] virtual std::optional<ParquetLeaf> flat_leaf(std::size_t field) const = 0;
  [[nodiscard]] virtual ParquetChunk chunk(std::size_t group, std::size_t field) const = 0;
  /// For each page, from the page index; none if there is no index.
  [[nodiscard]] virtual std::vector<lake::EncodedBounds> page_bounds(std::size_t group, std::size_t field) const = 0;
};

}  // namespace sheaf
