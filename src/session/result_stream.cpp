#include "session/result_stream.h"

#include <algorithm>
#include <cerrno>
#include <string>

#include "vector/arrow_export.h"
#include "vector/arrow_schema.h"

namespace sheaf {
namespace {

Row rows_per_block(const ResultData& result) {
  constexpr std::size_t most_bytes = std::size_t{16} << 20U;
  constexpr std::size_t most_rows = std::size_t{1} << 17U;
  std::size_t row_bytes = 1;
  for (const StoredChunk& chunk : result.chunks) {
    row_bytes = std::max(row_bytes, chunk.bytes() / std::max<Row>(chunk.size(), 1));
  }
  const std::size_t bytes = std::min(most_bytes, result.resources->budget->limit() / 16);
  return static_cast<Row>(std::clamp<std::size_t>(bytes / row_bytes, 1, most_rows));
}

class ResultStream {
 public:
  explicit ResultStream(std::shared_ptr<const ResultData> result)
      : result_(std::move(result)), blocks_(cut_into_blocks(result_->chunks, rows_per_block(*result_))) {}
  ~ResultStream() { end_block(); }
  ResultStream(const ResultStream&) = delete;
  ResultStream& operator=(const ResultStream&) = delete;

  static int get_schema(ArrowArrayStream* stream, ArrowSchema* out) noexcept {
    ResultStream& self = of(stream);
    return self.guarded([&] { export_arrow_schema(*self.result_->fields, AnyLayout::Union, out); });
  }
  static int get_next(ArrowArrayStream* stream, ArrowArray* out) noexcept {
    ResultStream& self = of(stream);
    *out = {};
    return self.guarded([&] { self.read(out); });
  }
  static const char* get_last_error(ArrowArrayStream* stream) noexcept { return of(stream).error_.c_str(); }
  static void release(ArrowArrayStream* stream) noexcept {
    delete &of(stream);
    stream->release = nullptr;
  }

 private:
  static ResultStream& of(ArrowArrayStream* stream) { return *static_cast<ResultStream*>(stream->private_data); }

  template <class Body>
  int guarded(Body body) {
    try {
      const BudgetScope scope(nullptr);
      body();
      return 0;
    } catch (const Error& error) {
      error_ = error.message();
      return error.gqlstatus() == status::io_error ? EIO : error.gqlstatus() == status::out_of_memory ? ENOMEM : EINVAL;
    } catch (const std::bad_alloc&) {
      error_ = "out of memory";
      return ENOMEM;
    }
  }

  /// After a failure it stands where it stood, so no rows are ever passed over.
  void read(ArrowArray* out) {
    while (true) {
      if (block_.release != nullptr) block_.get_next(&block_, out);
      if (out->release != nullptr) return;
      end_block();
      if (next_ == blocks_.size()) return;
      export_arrow(*result_->fields, load_block(blocks_[next_]), nullptr, result_->lender, &block_);
      ++next_;
    }
  }

  void end_block() {
    if (block_.release != nullptr) block_.release(&block_);
  }

  std::shared_ptr<const ResultData> result_;
  std::vector<std::vector<ChunkRange>> blocks_;
  std::size_t next_ = 0;
  ArrowArrayStream block_{};
  std::string error_;
};

}  // namespace

void stream_result(std::shared_ptr<const ResultData> result, ArrowArrayStream* out) {
  *out = {.get_schema = ResultStream::get_schema,
          .get_next = ResultStream::get_next,
          .get_last_error = ResultStream::get_last_error,
          .release = ResultStream::release,
          .private_data = new ResultStream(std::move(result))};
}

}  // namespace sheaf
