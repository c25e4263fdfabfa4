#include "lake/table_bytes.h"

#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/extension_type.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <deque>
#include <optional>
#include <string>

#include "lake/arrow_library.h"

namespace sheaf {
namespace {

constexpr std::int64_t slice_rows = 1 << 17;
/// What a transport adds to each range, with room to spare.
constexpr std::size_t range_overhead = 64;
constexpr std::string_view context = "its Arrow data failed";

/// Bytes in the order in which they came.
class ByteQueue {
 public:
  [[nodiscard]] bool empty() const { return ranges_.empty(); }

  void push(ByteRange range) {
    if (range.size != 0) ranges_.push_back(std::move(range));
  }

  ByteRange pop(std::size_t limit) {
    ByteRange& front = ranges_.front();
    ByteRange taken{.buffer = front.buffer, .size = std::min(limit, front.size)};
    front = {.buffer = front.buffer.from_byte(taken.size), .size = front.size - taken.size};
    if (front.size == 0) ranges_.pop_front();
    return taken;
  }

 private:
  std::deque<ByteRange> ranges_;
};

class QueueOutput final : public arrow::io::OutputStream {
 public:
  arrow::Status Write(const void* data, std::int64_t size) override {
    return Write(
        arrow::Buffer::FromString(std::string(static_cast<const char*>(data), static_cast<std::size_t>(size))));
  }
  arrow::Status Write(const std::shared_ptr<arrow::Buffer>& data) override {
    queue.push({.buffer = Buffer::borrow(data->data(), data), .size = static_cast<std::size_t>(data->size())});
    position_ += data->size();
    return arrow::Status::OK();
  }
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return position_; }
  [[nodiscard]] bool closed() const override { return false; }

  ByteQueue queue;

 private:
  std::int64_t position_ = 0;
};

/// A slice of such an array is written with all the data that the whole array has.
bool slices_badly(const arrow::DataType& type) {
  if (type.id() == arrow::Type::EXTENSION) {
    return slices_badly(*static_cast<const arrow::ExtensionType&>(type).storage_type());
  }
  return arrow::is_binary_view_like(type.id()) || arrow::is_list_view(type.id()) ||
         std::ranges::any_of(type.fields(), [](const auto& field) { return slices_badly(*field->type()); });
}

class StreamBytes final : public TableBytes {
 public:
  explicit StreamBytes(ArrowArrayStream* stream) {
    call_arrow(status::data_exception, context, [&] {
      reader_ = require(arrow::ImportRecordBatchReader(stream));
      writer_ = require(arrow::ipc::MakeStreamWriter(&output_, reader_->schema()));
      if (slices_badly(arrow::StructType(reader_->schema()->fields()))) slice_rows_ = INT64_MAX;
    });
  }

  std::vector<ByteRange> next(std::size_t limit) override {
    std::vector<ByteRange> ranges;
    for (std::size_t size = 0; size < limit; size += ranges.back().size + range_overhead) {
      while (output_.queue.empty() && reader_) call_arrow(status::data_exception, context, [&] { write_more(); });
      if (output_.queue.empty()) break;
      ranges.push_back(output_.queue.pop(limit - size));
    }
    return ranges;
  }

 private:
  void write_more() {
    if (!batch_ || written_ == batch_->num_rows()) {
      batch_ = require(reader_->Next());
      written_ = 0;
    }
    if (!batch_) {
      reader_.reset();
      return require(writer_->Close());
    }
    const std::int64_t rows = std::min(slice_rows_, batch_->num_rows() - written_);
    require(writer_->WriteRecordBatch(*batch_->Slice(std::exchange(written_, written_ + rows), rows)));
  }

  QueueOutput output_;
  std::shared_ptr<arrow::RecordBatchReader> reader_;  // Null at the end.
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
  std::shared_ptr<arrow::RecordBatch> batch_;
  std::int64_t written_ = 0;
  std::int64_t slice_rows_ = slice_rows;
};

class QueueInput final : public arrow::io::InputStream {
 public:
  explicit QueueInput(std::function<std::vector<ByteRange>()> next) : next_(std::move(next)) {}

  /// The format marks its end, so bytes that run out are a table cut short, and never a shorter table.
  arrow::Result<std::int64_t> Read(std::int64_t size, void* out) override {
    ARROW_RETURN_NOT_OK(keep_error([&] {
      for (std::size_t done = 0; std::cmp_less(done, size);) {
        if (queue_.empty()) std::ranges::for_each(next_(), [&](const ByteRange& range) { queue_.push(range); });
        if (queue_.empty()) throw Error(status::protocol_violation, "its data is cut short");
        const ByteRange range = queue_.pop(static_cast<std::size_t>(size) - done);
        std::memcpy(static_cast<char*>(out) + done, range.buffer.as<char>(), range.size);
        done += range.size;
      }
    }));
    position_ += size;
    return size;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(size, budget_pool()));
    ARROW_RETURN_NOT_OK(Read(size, buffer->mutable_data()));
    return buffer;
  }

  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return position_; }
  [[nodiscard]] bool closed() const override { return false; }

 private:
  std::function<std::vector<ByteRange>()> next_;
  ByteQueue queue_;
  std::int64_t position_ = 0;
};

class BytesStream {
 public:
  BytesStream(std::function<std::vector<ByteRange>()> next, std::function<void(const Error&)> failed)
      : input_(std::move(next)), failed_(std::move(failed)) {}

  static int get_schema(ArrowArrayStream* stream, ArrowSchema* out) noexcept {
    return of(stream).guarded([&](auto& reader) { require(arrow::ExportSchema(*reader.schema(), out)); });
  }

  static int get_next(ArrowArrayStream* stream, ArrowArray* out) noexcept {
    *out = {};
    return of(stream).guarded([&](auto& reader) {
      if (of(stream).has_ended_) return;
      const std::shared_ptr<arrow::RecordBatch> batch = require(reader.Next());
      of(stream).has_ended_ = !batch;
      if (!batch) return;
      require(batch->ValidateFull());
      require(arrow::ExportRecordBatch(*batch, out));
    });
  }

  static const char* get_last_error(ArrowArrayStream* stream) noexcept {
    const std::optional<Error>& error = of(stream).error_;
    return error ? error->message().c_str() : nullptr;
  }

  static void release(ArrowArrayStream* stream) noexcept {
    delete &of(stream);
    stream->release = nullptr;
  }

 private:
  static BytesStream& of(ArrowArrayStream* stream) { return *static_cast<BytesStream*>(stream->private_data); }

  int guarded(const std::function<void(arrow::RecordBatchReader&)>& body) {
    if (error_) return EINVAL;
    try {
      call_arrow(status::data_exception, context, [&] {
        auto options = arrow::ipc::IpcReadOptions::Defaults();
        options.memory_pool = budget_pool();
        options.use_threads = false;
        if (!reader_) reader_ = require(arrow::ipc::RecordBatchStreamReader::Open(&input_, options));
        body(*reader_);
      });
      return 0;
    } catch (const Error& error) {
      failed_(error_.emplace(error));
      return EINVAL;
    }
  }

  QueueInput input_;
  std::function<void(const Error&)> failed_;
  std::shared_ptr<arrow::RecordBatchReader> reader_;
  bool has_ended_ = false;
  std::optional<Error> error_;
};

}  // namespace

std::unique_ptr<TableBytes> TableBytes::of(ArrowArrayStream* stream) { return std::make_unique<StreamBytes>(stream); }

void stream_of_bytes(std::function<std::vector<ByteRange>()> next, std::function<void(const Error&)> failed,
                     ArrowArrayStream* out) {
  *out = {.get_schema = BytesStream::get_schema,
          .get_next = BytesStream::get_next,
          .get_last_error = BytesStream::get_last_error,
          .release = BytesStream::release,
          .private_data = new BytesStream(std::move(next), std::move(failed))};
}

}  // namespace sheaf
