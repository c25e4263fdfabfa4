#include <arrow/buffer.h>
#include <arrow/buffer_builder.h>
#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <parquet/arrow/writer.h>
#include <parquet/metadata.h>

#include <cstring>

#include "lake/arrow_library.h"
#include "lake/writer_format.h"
#include "vector/arrow_export.h"
#include "vector/arrow_owner.h"
#include "vector/arrow_schema.h"

// Arrow's writer encodes one row group at a time. To use every thread, each row group gets a writer of its own, which
// holds the encoded pages until the group's place in the file is known. Their footers are merged into one.

namespace sheaf {
namespace {

constexpr std::string_view magic = "PAR1";

/// Collects bytes that will stand at some position of the file.
class PlacedBytes final : public arrow::io::OutputStream {
 public:
  void restart_at(std::uint64_t position) {
    bytes_.Rewind(0);
    position_ = static_cast<std::int64_t>(position);
  }
  [[nodiscard]] std::string_view bytes() const {
    return {reinterpret_cast<const char*>(bytes_.data()), static_cast<std::size_t>(bytes_.length())};
  }

  arrow::Status Write(const void* data, std::int64_t size) override { return bytes_.Append(data, size); }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return position_ + bytes_.length(); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }

 private:
  arrow::BufferBuilder bytes_{budget_pool()};
  std::int64_t position_ = 0;
};

/// A footer is the metadata, its length in four bytes, and the magic.
std::string_view without_footer(std::string_view bytes) {
  std::uint32_t length = 0;
  bytes.remove_suffix(magic.size() + sizeof length);
  std::memcpy(&length, bytes.data() + bytes.size(), sizeof length);
  return bytes.substr(0, bytes.size() - length);
}

class ParquetEncoder final : public TableEncoder {
 public:
  ParquetEncoder(std::span<const Field> fields, const std::string& path)
      : fields_(fields), context_(fmt::format("cannot write '{}' as Parquet", path)) {
    call([&] {
      Owned<ArrowSchema> schema;
      export_arrow_schema(fields, AnyLayout::JsonText, schema.get());
      schema_ = require(arrow::ImportSchema(schema.get()));
      parquet::WriterProperties::Builder properties;
      properties.memory_pool(budget_pool())->compression(parquet::Compression::SNAPPY)->enable_page_checksum();
      // Past this size a dictionary costs more time than it saves space.
      properties.dictionary_pagesize_limit(std::int64_t{128} << 10U)->disable_write_page_index();
      properties_ = properties.build();

      const auto empty = open_writer(std::make_shared<PlacedBytes>());
      require(empty->Close());
      metadata_ = empty->metadata();
    });
  }

  [[nodiscard]] Row block_rows() const override { return Row{1} << 17U; }
  void start(OutputFile& file) override { file.write(magic); }

  Append encode(std::span<const Chunk> block) override {
    auto sink = std::make_shared<PlacedBytes>();
    std::unique_ptr<parquet::arrow::FileWriter> writer;
    call([&] {
      Owned<ArrowArrayStream> stream;
      export_arrow(fields_, block, nullptr, nullptr, stream.get(), AnyLayout::JsonText);
      const auto batches = require(arrow::ImportRecordBatchReader(stream.get()));
      writer = open_writer(sink);
      while (const auto batch = require(batches->Next())) require(writer->WriteRecordBatch(*batch));
    });
    return [this, sink, writer = std::move(writer)](OutputFile& file) {
      call([&] {
        check(sink->bytes() == magic, "a Parquet row group was written before its place was known");
        sink->restart_at(file.size());
        require(writer->Close());
        metadata_->AppendRowGroups(*writer->metadata());
      });
      file.write(without_footer(sink->bytes()));
    };
  }

  void finish(OutputFile& file) override {
    PlacedBytes footer;
    call([&] { require(parquet::arrow::WriteFileMetaData(*metadata_, &footer)); });
    file.write(footer.bytes());
  }

 private:
  void call(const std::function<void()>& body) const { call_arrow(status::not_supported, context_, body); }

  [[nodiscard]] std::unique_ptr<parquet::arrow::FileWriter> open_writer(std::shared_ptr<PlacedBytes> sink) const {
    // Only the Arrow schema tells a duration from an integer.
    const auto with_schema = parquet::ArrowWriterProperties::Builder().store_schema()->build();
    return require(
        parquet::arrow::FileWriter::Open(*schema_, budget_pool(), std::move(sink), properties_, with_schema));
  }

  std::span<const Field> fields_;
  std::string context_;
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<parquet::WriterProperties> properties_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
};

}  // namespace

std::unique_ptr<TableEncoder> make_parquet_encoder(std::span<const Field> fields, const std::string& path) {
  return std::make_unique<ParquetEncoder>(fields, path);
}

}  // namespace sheaf
