#pragma once

#include <arrow/flight/type_fwd.h>
#include <arrow/status.h>
#include <arrow/type_fwd.h>

#include <memory>
#include <optional>

#include "sheaf/link.h"

// A message as Flight data. Its header is the application metadata. Its buffers are the data buffers of a binary_view
// column with a row for each, which Arrow hands to gRPC as they are. So every stream has the one schema.

namespace arrow::flight {
class MetadataRecordBatchReader;
class MetadataRecordBatchWriter;
}  // namespace arrow::flight

namespace sheaf::flight {

/// The descriptor of a DoExchange call for that service.
arrow::flight::FlightDescriptor descriptor_of(wire::Service service);
std::optional<wire::Service> service_of(const arrow::flight::FlightDescriptor& descriptor);

struct Framed {
  std::shared_ptr<arrow::Buffer> metadata;
  std::shared_ptr<arrow::RecordBatch> batch;  ///< Null for a message without buffers.
};

/// Copies no buffer.
Framed frame(wire::Message message);
/// Nothing if `frame` does not make such data.
std::optional<wire::Message> unframe(const Framed& framed);

/// Either end of a DoExchange call, but for hanging up.
class ExchangeLink : public wire::Link {
 public:
  ExchangeLink(arrow::flight::MetadataRecordBatchReader& reader, arrow::flight::MetadataRecordBatchWriter& writer)
      : reader_(reader), writer_(writer) {}

  bool write(wire::Message message) final;
  std::expected<wire::Message, wire::Ending> read() final;

 private:
  arrow::flight::MetadataRecordBatchReader& reader_;
  arrow::flight::MetadataRecordBatchWriter& writer_;
  bool has_sent_schema_ = false;
};

wire::Ending ending_of(const arrow::Status& failure);

}  // namespace sheaf::flight
