#include "server/sql/batches.h"

#include <arrow/c/bridge.h>
#include <arrow/util/byte_size.h>

#include <algorithm>

#include "sheaf/arrow_schema.h"

namespace sheaf::server {

void require(const arrow::Status& outcome) {
  if (outcome.ok()) return;
  throw Error(outcome.IsOutOfMemory() ? status::out_of_memory : status::data_exception, outcome.message());
}

SchemaPtr schema_of(std::span<const Field> columns) {
  ArrowSchema exported{};
  to_arrow_schema(columns, &exported);
  return value_of(arrow::ImportSchema(&exported));
}

std::shared_ptr<arrow::RecordBatchReader> batches_of(const Result& result) {
  ArrowArrayStream exported{};
  result.to_arrow(&exported);
  return value_of(arrow::ImportRecordBatchReader(&exported));
}

ExportedStream::ExportedStream(std::shared_ptr<arrow::RecordBatchReader> reader) {
  require(arrow::ExportRecordBatchReader(std::move(reader), &stream_));
}

ExportedStream::~ExportedStream() {
  if (stream_.release != nullptr) stream_.release(&stream_);
}

std::size_t bytes_of(const arrow::RecordBatch& batch) {
  // Arrow cannot measure the used part of every layout.
  const arrow::Result<std::int64_t> used = arrow::util::ReferencedBufferSize(batch);
  return static_cast<std::size_t>(used.ok() ? *used : arrow::util::TotalBufferSize(batch));
}

void for_each_message(const Batch& batch, const std::function<void(Batch, std::size_t)>& take) {
  constexpr std::size_t largest = 3'500'000;  // gRPC's clients take 4 MiB unless told otherwise.
  constexpr std::int64_t aligned_rows = 64;   // Bitmaps that are cut elsewhere have to be copied.
  const auto whole = static_cast<std::size_t>(arrow::util::TotalBufferSize(*batch));
  const std::size_t bytes = whole <= largest ? whole : bytes_of(*batch);
  const std::int64_t rows = batch->num_rows();
  if (bytes <= largest || rows <= 1) return take(batch, bytes);
  std::int64_t step = 1 + ((rows - 1) / static_cast<std::int64_t>(1 + (bytes / largest)));
  if (step > aligned_rows * 8) step += -step & (aligned_rows - 1);
  for (std::int64_t begin = 0; begin < rows; begin += step) for_each_message(batch->Slice(begin, step), take);
}

}  // namespace sheaf::server
