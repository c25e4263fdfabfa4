#include <fmt/format.h>

#include <cstring>
#include <mutex>

#include "lake/arrow_columns.h"
#include "lake/rows_that_fit.h"
#include "lake/source.h"

namespace sheaf {
namespace {

void check_stream(int code, ArrowArrayStream* stream, std::string_view name) {
  if (code == 0) return;
  const char* reason = stream->get_last_error(stream);
  throw Error(status::data_exception,
              fmt::format("cannot read {}: {}", name, reason != nullptr ? reason : std::strerror(code)));
}

class StreamScan final : public TableScan {
 public:
  StreamScan(Owned<ArrowArrayStream> stream, std::string name, const ArrowColumns& columns,
             std::span<const ColumnRequest> requests, bool lists_bad_rows, const WorkContext& work)
      : stream_(std::move(stream)),
        name_(std::move(name)),
        cancellation_(work.cancellation),
        types_(columns.types(requests)),
        part_rows_(rows_that_fit(requests.size() * sizeof(StringView), work.threads(), arrow_part_rows)),
        lists_bad_rows_(lists_bad_rows) {
    for (const ColumnRequest& request : requests) {
      readers_.emplace_back(*columns.field(0, request.column), *columns.reader(0, request));
    }
  }

  [[nodiscard]] std::span<const Type> types() const override { return types_; }

  std::optional<Part> next() override {
    cancellation_.check();
    std::unique_lock lock(mutex_);
    if (!find_rows()) return std::nullopt;
    const std::shared_ptr<const Owned<ArrowArray>> owner = batch_;
    const ArrowArray& batch = **owner;
    const auto size = static_cast<Row>(std::min<std::int64_t>(part_rows_, batch.length - taken_));
    const std::int64_t begin = batch.offset + std::exchange(taken_, taken_ + size);
    const std::uint64_t first_row = std::exchange(rows_, rows_ + size);
    Part part{.number = first_rows_.size(), .chunk = {.size = size}};
    first_rows_.push_back(first_row);
    lock.unlock();

    for (const auto& [field, reader] : readers_) {
      part.chunk.columns.push_back(reader.read({*batch.children[field], begin, size, owner}, first_row,
                                               lists_bad_rows_ ? &part.bad_rows : nullptr));
    }
    return part;
  }

  [[nodiscard]] Array<RowPlace> places(std::span<const InputRow> rows) const override {
    const std::scoped_lock lock(mutex_);
    Array<RowPlace> places;
    for (const auto [part, row] : rows) {
      places.push_back({RowPlace::Kind::StreamRow, name_, first_rows_.at(part) + row + 1});
    }
    return places;
  }

 private:
  /// Fetches batches until one has rows left. A stream that has ended or failed is never asked again.
  bool find_rows() {
    while (!batch_ || taken_ == (*batch_)->length) {
      batch_ = nullptr;
      if (failure_) std::rethrow_exception(failure_);
      if (ended_) return false;
      auto batch = std::make_shared<Owned<ArrowArray>>();
      try {
        check_stream(stream_->get_next(stream_.get(), batch->get()), stream_.get(), name_);
        if (*batch) check_batch(**batch);
      } catch (const Error&) {
        failure_ = std::current_exception();
        throw;
      }
      ended_ = !*batch;
      if (!ended_) batch_ = std::move(batch);
      taken_ = 0;
    }
    return true;
  }

  void check_batch(const ArrowArray& batch) const {
    if (batch.null_count > 0) throw Error(status::data_exception, fmt::format("{} has a row that is null", name_));
    for (const auto& [field, reader] : readers_) {
      if (std::cmp_less(field, batch.n_children) && batch.children[field]->length >= batch.offset + batch.length) {
        continue;
      }
      throw Error(status::data_exception, fmt::format("a batch of {} does not match its schema", name_));
    }
  }

  Owned<ArrowArrayStream> stream_;
  std::string name_;
  Cancellation& cancellation_;
  std::vector<Type> types_;
  Row part_rows_;
  bool lists_bad_rows_;
  std::vector<std::pair<std::size_t, ArrowColumnReader>> readers_;  // Each with its field.

  mutable std::mutex mutex_;
  std::shared_ptr<const Owned<ArrowArray>> batch_;
  std::int64_t taken_ = 0;  // Rows of `batch_`.
  std::uint64_t rows_ = 0;
  std::vector<std::uint64_t> first_rows_;  // By part.
  bool ended_ = false;
  std::exception_ptr failure_;
};

class StreamSource final : public TableSource {
 public:
  StreamSource(Owned<ArrowArrayStream> stream, std::string name, ArrowColumns columns)
      : stream_(std::move(stream)), name_(std::move(name)), columns_(std::move(columns)) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_.columns(); }

  std::unique_ptr<TableScan> scan(std::span<const ColumnRequest> requests, const WorkContext& work) override {
    check(static_cast<bool>(stream_), "a stream is scanned twice");
    return std::make_unique<StreamScan>(std::move(stream_), name_, columns_, requests, lists_bad_rows(), work);
  }

 private:
  Owned<ArrowArrayStream> stream_;
  std::string name_;
  ArrowColumns columns_;
};

}  // namespace

std::unique_ptr<TableSource> open_stream(ArrowArrayStream* stream, std::string name, const Record& options) {
  Owned<ArrowArrayStream> owned(stream);
  if (!owned) throw Error(status::data_exception, fmt::format("the stream {} has been read already", name));
  const ReadOptions parsed = parse_read_options(options, InputFormat::Stream);
  std::vector<ArrowColumns::Input> inputs(1);
  inputs[0].name = name;
  check_stream(owned->get_schema(owned.get(), inputs[0].schema.get()), owned.get(), name);
  if (std::string_view(inputs[0].schema->format) != "+s") {
    throw Error(status::invalid_value_type, fmt::format("{} is a single column, not a table", name));
  }
  ArrowColumns columns(std::move(inputs), parsed, name);
  return std::make_unique<StreamSource>(std::move(owned), std::move(name), std::move(columns));
}

}  // namespace sheaf
