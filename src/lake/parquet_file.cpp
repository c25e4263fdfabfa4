#include "lake/parquet_file.h"

#include <arrow/array/array_base.h>
#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/compression.h>
#include <fmt/format.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_reader.h>
#include <parquet/page_index.h>
#include <parquet/statistics.h>

#include <map>
#include <numeric>

#include "lake/arrow_library.h"
#include "lake/snappy.h"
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

/// A file as Arrow wants it. It is opened for each read, since a table may have more files than a process may hold.
class ArrowInput final : public arrow::io::RandomAccessFile {
 public:
  ArrowInput(std::shared_ptr<const lake::FileSystem> system, lake::FileStatus status)
      : system_(std::move(system)), status_(std::move(status)) {}

  [[nodiscard]] const std::string& path() const { return status_.location; }
  [[nodiscard]] bool is_remote() const { return system_->is_remote(); }
  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(status_.size); }
  void read(std::uint64_t offset, std::size_t count, void* out) const {
    if (count != 0) system_->open(status_)->read(offset, count, out);
  }

  arrow::Result<std::int64_t> ReadAt(std::int64_t position, std::int64_t count, void* out) override {
    ARROW_ASSIGN_OR_RAISE(count, within_file(position, count));
    ARROW_RETURN_NOT_OK(
        keep_error([&] { read(static_cast<std::uint64_t>(position), static_cast<std::size_t>(count), out); }));
    return count;
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(std::int64_t position, std::int64_t count) override {
    ARROW_ASSIGN_OR_RAISE(count, within_file(position, count));
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(count, budget_pool()));
    ARROW_RETURN_NOT_OK(ReadAt(position, count, buffer->mutable_data()));
    return buffer;
  }
  arrow::Result<std::int64_t> GetSize() override { return size(); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }

  // Parquet's reader names the position of every read.
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return no_position(); }
  arrow::Status Seek(std::int64_t /*position*/) override { return no_position(); }
  arrow::Result<std::int64_t> Read(std::int64_t /*count*/, void* /*out*/) override { return no_position(); }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t /*count*/) override { return no_position(); }

 private:
  static arrow::Status no_position() { return arrow::Status::NotImplemented("the file has no current position"); }

  [[nodiscard]] arrow::Result<std::int64_t> within_file(std::int64_t position, std::int64_t count) const {
    if (position < 0 || count < 0 || position > size()) return arrow::Status::Invalid("it points outside itself");
    return std::min(count, size() - position);
  }

  std::shared_ptr<const lake::FileSystem> system_;
  lake::FileStatus status_;
};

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
  explicit OpenFile(std::shared_ptr<ArrowInput> file)
      : file_(std::move(file)), context_(fmt::format("cannot read '{}' as Parquet", path())) {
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

  [[nodiscard]] const std::string& path() const override { return file_->path(); }
  [[nodiscard]] bool is_remote() const override { return file_->is_remote(); }
  void read(std::uint64_t offset, std::size_t count, void* out) const override { file_->read(offset, count, out); }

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

  [[nodiscard]] std::optional<ParquetLeaf> flat_leaf(std::size_t field) const override {
    if (leaves_[field].size() != 1) return std::nullopt;
    const parquet::ColumnDescriptor& column = *metadata_->schema()->Column(leaves_[field][0]);
    if (column.max_repetition_level() != 0 || column.schema_node()->parent() != metadata_->schema()->group_node()) {
      return std::nullopt;
    }
    const bool is_fixed = column.physical_type() == parquet::Type::FIXED_LEN_BYTE_ARRAY;
    return ParquetLeaf{.physical = static_cast<ParquetLeaf::Physical>(column.physical_type()),
                       .length = is_fixed ? static_cast<std::size_t>(std::max(column.type_length(), 0)) : 0,
                       .is_optional = column.max_definition_level() != 0,
                       .has_ordered_bounds = has_ordered_bounds(column)};
  }

  [[nodiscard]] ParquetChunk chunk(std::size_t group, std::size_t field) const override {
    ParquetChunk found;
    call_arrow(status::data_exception, context_, [&] {
      const auto chunk = metadata_->RowGroup(static_cast<int>(group))->ColumnChunk(leaves_[field][0]);
      if (chunk->crypto_metadata()) throw parquet::ParquetException("it is encrypted");
      if (!chunk->file_path().empty()) throw parquet::ParquetException("its data is in other files");
      if (!chunk->can_decompress()) throw parquet::ParquetException("its compression is not supported");
      std::int64_t start = chunk->data_page_offset();
      if (chunk->has_dictionary_page() && chunk->dictionary_page_offset() > 0) {
        start = std::min(start, chunk->dictionary_page_offset());
      }
      const std::int64_t size = chunk->total_compressed_size();
      if (start < 0 || size < 0 || size > file_->size() - start) {
        throw parquet::ParquetException("a column lies outside the file");
      }
      // Early writers did not count the header of the dictionary.
      const bool is_short =
          metadata_->writer_version().VersionLt(parquet::ApplicationVersion::PARQUET_816_FIXED_VERSION());
      constexpr std::int64_t longest_header = 100;
      found.offset = static_cast<std::uint64_t>(start);
      found.size = static_cast<std::uint64_t>(std::min(size + (is_short ? longest_header : 0), file_->size() - start));
      found.codec = chunk->compression();
      if (const auto statistics = chunk->is_stats_set() ? chunk->encoded_statistics() : nullptr) {
        if (statistics->has_min) found.bounds.min = statistics->min();
        if (statistics->has_max) found.bounds.max = statistics->max();
        if (statistics->has_null_count && statistics->null_count >= 0) found.bounds.nulls = statistics->null_count;
      }
    });
    return found;
  }

  [[nodiscard]] std::vector<lake::EncodedBounds> page_bounds(std::size_t group, std::size_t field) const override {
    std::vector<lake::EncodedBounds> pages;
    call_arrow(status::data_exception, context_, [&] {
      const int leaf = leaves_[field][0];
      const auto place = metadata_->RowGroup(static_cast<int>(group))->ColumnChunk(leaf)->GetColumnIndexLocation();
      if (!place) return;
      const auto bytes = require(file_->ReadAt(place->offset, place->length));
      const auto index =
          parquet::ColumnIndex::Make(*metadata_->schema()->Column(leaf), bytes->data(),
                                     static_cast<std::uint32_t>(bytes->size()), parquet::ReaderProperties());
      pages.resize(index->null_pages().size());
      for (std::size_t page = 0; page < pages.size(); ++page) {
        if (index->has_null_counts() && index->null_counts().at(page) >= 0)
          pages[page].nulls = index->null_counts()[page];
        if (index->null_pages()[page]) continue;
        pages[page].min = index->encoded_min_values().at(page);
        pages[page].max = index->encoded_max_values().at(page);
      }
    });
    return pages;
  }

 private:
  [[nodiscard]] bool has_ordered_bounds(const parquet::ColumnDescriptor& column) const {
    const parquet::Type::type physical = column.physical_type();
    if (physical == parquet::Type::INT96 || column.sort_order() == parquet::SortOrder::UNKNOWN) return false;
    const bool is_bytes = physical == parquet::Type::BYTE_ARRAY || physical == parquet::Type::FIXED_LEN_BYTE_ARRAY;
    const bool is_signed = column.sort_order() == parquet::SortOrder::SIGNED;
    if (!is_bytes && is_signed) return true;
    // Before orders were declared, everything compared as signed numbers or bytes. Until version 4, Arrow compared
    // the bytes of decimals wrongly.
    const parquet::ApplicationVersion& writer = metadata_->writer_version();
    return column.column_order().get_order() == parquet::ColumnOrder::TYPE_DEFINED_ORDER &&
           !(is_signed && writer.application_.starts_with("parquet-cpp") && writer.version.major < 4);
  }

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
    constexpr std::int64_t worth_a_request = std::int64_t{2} << 20U;
    if (is_remote()) properties.set_buffer_size(worth_a_request);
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
                                path(), std::accumulate(row_groups_.begin(), row_groups_.begin() + group, *row + 1),
                                schema_->field(static_cast<int>(field))->name()));
      }
    }
  }

  std::shared_ptr<ArrowInput> file_;
  std::string context_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<std::vector<int>> leaves_;  // The Parquet columns of each field.
  std::vector<std::uint64_t> row_groups_;
};

}  // namespace

bool decompress(int codec, std::string_view stored, std::span<char> plain) {
  static_assert(ParquetChunk::uncompressed == arrow::Compression::UNCOMPRESSED);
  if (codec == arrow::Compression::SNAPPY) return lake::decompress_snappy(stored, plain);
  thread_local std::map<int, std::unique_ptr<arrow::util::Codec>> codecs;  // Some have state.
  std::unique_ptr<arrow::util::Codec>& kept = codecs[codec];
  if (!kept) {
    call_arrow(status::not_supported, "cannot decompress a Parquet page",
               [&] { kept = parquet::GetCodec(static_cast<arrow::Compression::type>(codec)); });
  }
  const arrow::Result<std::int64_t> size =
      kept->Decompress(std::ssize(stored), reinterpret_cast<const std::uint8_t*>(stored.data()), std::ssize(plain),
                       reinterpret_cast<std::uint8_t*>(plain.data()));
  return size.ok() && *size == std::ssize(plain);
}

std::shared_ptr<const ParquetFile> ParquetFile::open(std::shared_ptr<const lake::FileSystem> file_system,
                                                     lake::FileStatus status) {
  return std::make_shared<OpenFile>(std::make_shared<ArrowInput>(std::move(file_system), std::move(status)));
}

}  // namespace sheaf
