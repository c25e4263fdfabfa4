#include "server/sql/upload.h"

#include <arrow/type.h>
#include <arrow/util/align_util.h>
#include <arrow/util/byte_size.h>

namespace sheaf::server {

Upload::Upload(FlightCall& call, flight::FlightMessageReader& reader, std::size_t largest_batch)
    : call_(call), reader_(reader), largest_batch_(largest_batch) {
  call.set_waiting_for_client(true);
  const arrow::Result<SchemaPtr> sent = reader.GetSchema();
  call.set_waiting_for_client(false);
  if (call.context.is_cancelled()) throw Error(status::cancelled, "the upload broke off");
  // Flight reports a stream without a schema as an I/O error.
  schema_ = sent.status().IsIOError() ? arrow::schema(arrow::FieldVector()) : value_of(sent);
  if (schema_->fingerprint().size() + schema_->metadata_fingerprint().size() > largest_batch) {
    throw Error(status::limit_exceeded, "a schema is larger than the server's --max-request");
  }
}

arrow::Status Upload::ReadNext(Batch* batch) {
  flight::FlightStreamChunk chunk;
  do {
    call_.set_waiting_for_client(true);
    arrow::Result<flight::FlightStreamChunk> next = reader_.Next();
    call_.set_waiting_for_client(false);
    ARROW_ASSIGN_OR_RAISE(chunk, std::move(next));
  } while (!chunk.data && chunk.app_metadata);
  *batch = nullptr;
  // To Flight, a client that is killed has simply finished.
  if (!chunk.data)
    return call_.context.is_cancelled() ? arrow::Status::IOError("the upload broke off") : arrow::Status::OK();
  // Compression and columns of nulls can say more than their size.
  if (std::cmp_greater(std::max(arrow::util::TotalBufferSize(*chunk.data), chunk.data->num_rows()), largest_batch_)) {
    return arrow::Status::CapacityError("a batch is larger than the server's --max-request");
  }
  ARROW_RETURN_NOT_OK(chunk.data->Validate());
  ARROW_ASSIGN_OR_RAISE(
      *batch, arrow::util::EnsureAlignment(chunk.data, arrow::util::kValueAlignment, arrow::default_memory_pool()));
  rows_ += chunk.data->num_rows();
  return (*batch)->ValidateFull();
}

}  // namespace sheaf::server
