#pragma once

#include <arrow/record_batch.h>
#include <arrow/result.h>

#include <functional>
#include <memory>
#include <span>

#include "sheaf/result.h"

// Between Sheaf's public types and Arrow's C++ ones.

namespace sheaf::server {

using Batch = std::shared_ptr<arrow::RecordBatch>;
using SchemaPtr = std::shared_ptr<arrow::Schema>;

void require(const arrow::Status& outcome);

template <class T>
T value_of(arrow::Result<T> outcome) {
  require(outcome.status());
  return std::move(outcome).ValueUnsafe();
}

SchemaPtr schema_of(std::span<const Field> columns);
std::shared_ptr<arrow::RecordBatchReader> batches_of(const Result& result);
/// An Arrow C stream that releases itself unless it has been taken over.
class ExportedStream {
 public:
  explicit ExportedStream(std::shared_ptr<arrow::RecordBatchReader> reader);
  ~ExportedStream();
  ExportedStream(const ExportedStream&) = delete;
  ExportedStream& operator=(const ExportedStream&) = delete;

  [[nodiscard]] ArrowArrayStream* get() { return &stream_; }

 private:
  ArrowArrayStream stream_{};
};

/// Of the parts of its buffers that it uses.
std::size_t bytes_of(const arrow::RecordBatch& batch);
/// Passes on the batch in slices that stay below what clients accept as one message, with their sizes.
void for_each_message(const Batch& batch, const std::function<void(Batch, std::size_t)>& take);

}  // namespace sheaf::server
