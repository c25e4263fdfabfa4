#include "lake/parquet_file.h"

#include <arrow/array/array_base.h>
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_reader.h>

#include <numeric>

#include "lake/arrow_library.h"
#include "sheaf/error.h"
#include "vector/string_view.h"

namespace sheaf {
namespace {

using parquet::arrow::FileReader;

void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) add_leaves(child, leaves);
}

/// Plain text takes at least a 4-byte length for each value, so a smaller chunk is mostly dictionary indices.
bool has_small_dictionary(const parquet::ColumnChunkMetaData& chunk) {
  return chunk.type() == parquet::Type::BYTE_ARRAY && chunk.has_dictionary_page() &&
         chunk.total_uncompressed_size() / 4 < chunk.num_values();
}

bool fits_microseconds(const parquet::Int96& value) {
  constexpr std::int64_t most_days = 100'000'000;
  const std::int64_t days = std::int64_t{value.value[2]} - parquet::kJulianToUnixEpochDays;
  const std::uint64_t nanoseconds = (std::uint64_t{value.value[1]} << 32U) | value.value[0];
  return days < most_days && std::cmp_less_equal(nanoseconds, parquet::kNanosecondsPerDay) && nanoseconds % 1000 == 0;
}

/// Arrow silently truncates or wraps an INT96 timestamp that its unit cannot hold. Gives the first row with one.
std::optional<std::uint64_t> find_inexact_timestamp(parquet::Int96Reader& reader) {
  constexpr std::int64_t batch = 1024;
  std::vector<parquet::Int96> values(batch);
  std::vector<std::int16_t> definitions(batch);
  std::vector<std::int16_t> repetitions(batch);
  std::uint64_t rows = 0;
  for (std::int64_t levels = 1, present = 0; levels != 0;) {
    levels = reader.ReadBatch(batch, definitions.data(), repetitions.data(), values.data(), &present);
    for (std::size_t level = 0, value = 0; std::cmp_less(level, levels); ++level) {
      if (repetitions[level] == 0) ++rows;
      if (definitions[level] != reader.descr()->max_definition_level()) continue;
      if (!fits_microseconds(values[value++])) return rows - 1;
    }
  }
  return std::nullopt;
}

class Column final : public ParquetColumn {
 public:
  Column(std::shared_ptr<FileReader> file, int group, const std::vector<int>& leaves, std::string context)
      : file_(std::move(file)),
        batches_(require(file_->GetRecordBatchReader({group}, leaves))),
        context_(std::move(context)) {
    if (batches_->schema()->num_fields() != 1) throw parquet::ParquetException("a column has no values");
    require(arrow::ExportField(*batches_->schema()->field(0), schema_.get()));
  }

  [[nodiscard]] const ArrowSchema& schema() const override { return *schema_; }

  Owned<ArrowArray> read(Row rows) override {
    Owned<ArrowArray> array;
    call_arrow(status::data_exception, fmt::format("{}, column '{}'", context_, schema_->name), [&] {
      const std::shared_ptr<arrow::RecordBatch> batch = require(batches_->Next());
      if (!batch || batch->num_rows() != rows)
        throw parquet::ParquetException("it has fewer rows than the footer says");
      require(batch->Validate());
      require(arrow::ExportArray(*batch->column(0), array.get()));
    });
    return array;
  }

 private:
  std::shared_ptr<FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  std::string context_;
  Owned<ArrowSchema> schema_;
};

class OpenFile final : public ParquetFile {
 public:
  explicit OpenFile(const std::string& path) : path_(path), context_(fmt::format("cannot read '{}' as Parquet", path)) {
    call_arrow(status::io_error, fmt::format("cannot open '{}'", path),
               [&] { file_ = require(arrow::io::ReadableFile::Open(path, budget_pool())); });
    call_arrow(status::data_exception, context_, [&] {
      const std::shared_ptr<FileReader> reader = make_reader(arrow_properties());
      metadata_ = reader->parquet_reader()->metadata();
      require(reader->GetSchema(&schema_));
      for (const auto& field : reader->manifest().schema_fields) add_leaves(field, leaves_.emplace_back());
      // Some writers leave the file's own row count at 0.
      for (int group = 0; group < metadata_->num_row_groups(); ++group) {
        const std::int64_t rows = metadata_->RowGroup(group)->num_rows();
        if (rows < 0) throw parquet::ParquetException("a row group has a negative size");
        row_groups_.push_back(static_cast<std::uint64_t>(rows));
      }
    });
  }

  [[nodiscard]] Owned<ArrowSchema> schema() const override {
    Owned<ArrowSchema> schema;
    call_arrow(status::data_exception, context_, [&] { require(arrow::ExportSchema(*schema_, schema.get())); });
    return schema;
  }

  [[nodiscard]] std::string schema_fingerprint() const override { return schema_->ToString(); }
  [[nodiscard]] std::span<const std::uint64_t> row_groups() const override { return row_groups_; }

  [[nodiscard]] std::uint64_t decoded_bytes(std::size_t group, std::size_t field) const override {
    std::uint64_t bytes = 0;
    call_arrow(status::data_exception, context_, [&] {
      const auto row_group = metadata_->RowGroup(static_cast<int>(group));
      for (const int leaf : leaves_[field]) {
        const auto chunk = row_group->ColumnChunk(leaf);
        bytes += static_cast<std::uint64_t>(chunk->total_uncompressed_size()) +
                 (static_cast<std::uint64_t>(chunk->num_values()) * sizeof(StringView));
      }
    });
    return bytes;
  }

  [[nodiscard]] std::vector<std::unique_ptr<ParquetColumn>> columns(std::size_t group,
                                                                    std::span<const std::size_t> fields,
                                                                    Row batch_rows) const override {
    std::vector<std::unique_ptr<ParquetColumn>> columns;
    call_arrow(status::data_exception, context_, [&] {
      const auto index = static_cast<int>(group);
      const auto row_group = metadata_->RowGroup(index);
      parquet::ArrowReaderProperties properties = arrow_properties();
      properties.set_batch_size(batch_rows);
      for (const std::size_t field : fields) {
        if (schema_->field(static_cast<int>(field))->type()->id() != arrow::Type::STRING) continue;
        const int leaf = leaves_[field].at(0);
        properties.set_read_dictionary(leaf, has_small_dictionary(*row_group->ColumnChunk(leaf)));
      }
      const std::shared_ptr<FileReader> reader = make_reader(properties);
      for (const std::size_t field : fields) {
        check_timestamps(*reader, index, field);
        columns.push_back(std::make_unique<Column>(reader, index, leaves_[field], context_));
      }
    });
    return columns;
  }

 private:
  static parquet::ArrowReaderProperties arrow_properties() {
    parquet::ArrowReaderProperties properties(/*use_threads=*/false);
    properties.set_pre_buffer(false);
    properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    properties.set_arrow_extensions_enabled(true);  // Tells UUIDs from other bytes.
    return properties;
  }

  /// Reads a page at a time, so a row group may be larger than the budget.
  [[nodiscard]] std::shared_ptr<FileReader> make_reader(const parquet::ArrowReaderProperties& arrow_properties) const {
    parquet::ReaderProperties properties(budget_pool());
    properties.enable_buffered_stream();
    properties.set_page_checksum_verification(true);
    return require(FileReader::Make(budget_pool(), parquet::ParquetFileReader::Open(file_, properties, metadata_),
                                    arrow_properties));
  }

  void check_timestamps(const FileReader& reader, int group, std::size_t field) const {
    for (const int leaf : leaves_[field]) {
      if (metadata_->schema()->Column(leaf)->physical_type() != parquet::Type::INT96) continue;
      const auto values = reader.parquet_reader()->RowGroup(group)->Column(leaf);
      if (const auto row = find_inexact_timestamp(static_cast<parquet::Int96Reader&>(*values))) {
        throw Error(status::datetime_overflow,
                    fmt::format("'{}' row {}, column '{}': an INT96 timestamp is out of range or has digits past "
                                "microseconds",
                                path_, std::accumulate(row_groups_.begin(), row_groups_.begin() + group, *row + 1),
                                schema_->field(static_cast<int>(field))->name()));
      }
    }
  }

  std::string path_;
  std::string context_;
  std::shared_ptr<arrow::io::ReadableFile> file_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<std::vector<int>> leaves_;  // The Parquet columns of each field.
  std::vector<std::uint64_t> row_groups_;
};

}  // namespace

std::shared_ptr<const ParquetFile> ParquetFile::open(const std::string& path) {
  return std::make_shared<OpenFile>(path);
}

}  // namespace sheaf
