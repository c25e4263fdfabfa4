#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include <exception>

#include "server/http/table_answer.h"

namespace sheaf::server::http {
namespace {

/// Keeps the reply's exception from passing through Arrow.
class ReplyStream final : public arrow::io::OutputStream {
 public:
  explicit ReplyStream(Reply& reply) : reply_(reply) {}

  using OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size) override {
    try {
      reply_.write({static_cast<const char*>(data), static_cast<std::size_t>(size)});
    } catch (const std::exception&) {
      failure_ = std::current_exception();
      return arrow::Status::IOError();
    }
    position_ += size;
    return arrow::Status::OK();
  }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }

  void check(const arrow::Status& outcome) const {
    if (failure_) std::rethrow_exception(failure_);
    if (outcome.ok()) return;
    throw Error(outcome.IsOutOfMemory() ? status::out_of_memory : status::io_error, outcome.message());
  }

  template <class T>
  T value_of(arrow::Result<T> result) const {
    check(result.status());
    return result.MoveValueUnsafe();
  }

 private:
  Reply& reply_;
  std::int64_t position_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

void write_arrow_table(QueryCall& call, std::optional<std::size_t> max_rows, const Producer& produce) {
  if (max_rows) throw Error(status::protocol_violation, "max_rows is for JSON answers; use LIMIT");
  call.reply().start(200, arrow_type, "Vary: Accept\r\n");
  ReplyStream out(call.reply());
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer;
  produce([&](const Result& part) {
    ArrowArrayStream exported{};
    part.to_arrow(&exported);
    const auto batches = out.value_of(arrow::ImportRecordBatchReader(&exported));
    if (!writer) writer = out.value_of(arrow::ipc::MakeStreamWriter(&out, batches->schema()));
    while (const auto batch = out.value_of(batches->Next())) {
      out.check(writer->WriteRecordBatch(*batch));
      call.metrics().rows_sent += static_cast<std::uint64_t>(batch->num_rows());
    }
  });
  out.check(writer->Close());
}

}  // namespace sheaf::server::http
