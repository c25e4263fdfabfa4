#include "flight/framing.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/flight/types.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/binary_view_util.h>

#include <cstring>

namespace sheaf::flight {
namespace {

using View = arrow::BinaryViewType::c_type;

/// The validity and the views come first.
constexpr std::size_t first_data_buffer = 2;

const std::shared_ptr<arrow::Schema>& schema() {
  // Never destroyed, since a stream may still run while the process exits.
  static const auto* const one = new auto(arrow::schema({arrow::field("buffer", arrow::binary_view(), false)}));
  return *one;
}

class BorrowedBuffer final : public arrow::Buffer {
 public:
  explicit BorrowedBuffer(wire::Buffer buffer)
      : Buffer(reinterpret_cast<const std::uint8_t*>(buffer.data), static_cast<std::int64_t>(buffer.size)),
        owner_(std::move(buffer.owner)) {}

 private:
  std::shared_ptr<const void> owner_;
};

std::size_t varint_size(std::size_t number) { return number < 0x80 ? 1 : 1 + varint_size(number >> 7U); }
std::size_t padded(std::size_t size) { return (size + 7) / 8 * 8; }

/// A large message arrives in one aligned block: three protobuf fields, of which the last is the buffers. So they are
/// aligned, and need no copy, if what comes before them is a multiple of 8 bytes.
std::size_t padding_for(const wire::Message& message) {
  constexpr std::size_t tags = 4;
  constexpr std::size_t ipc_header_base = 160;  // A multiple of 8, like all the rest of that flatbuffer.
  constexpr std::size_t ipc_header_per_buffer = 16;
  std::size_t body = message.buffers.size() * sizeof(View);
  for (const wire::Buffer& buffer : message.buffers) body += padded(buffer.size);
  const std::size_t others =
      tags + varint_size(ipc_header_base + ipc_header_per_buffer * message.buffers.size()) + varint_size(body);
  std::size_t size = message.header.size() + 1;
  while ((others + varint_size(size) + size) % wire::buffer_alignment != 0) ++size;
  return size - message.header.size();
}

}  // namespace

arrow::flight::FlightDescriptor descriptor_of(wire::Service service) {
  return arrow::flight::FlightDescriptor::Path({"sheaf", service == wire::Service::Client ? "client" : "storage"});
}

std::optional<wire::Service> service_of(const arrow::flight::FlightDescriptor& descriptor) {
  for (const wire::Service service : {wire::Service::Client, wire::Service::Storage}) {
    if (descriptor == descriptor_of(service)) return service;
  }
  return std::nullopt;
}

Framed frame(wire::Message message) {
  // Each byte of the padding is its length.
  const std::size_t padding = message.buffers.empty() ? 1 : padding_for(message);
  message.header.append(padding, static_cast<char>(padding));
  Framed framed{.metadata = arrow::Buffer::FromString(std::move(message.header))};
  if (message.buffers.empty()) return framed;

  std::vector<View> views;
  arrow::BufferVector buffers(first_data_buffer);
  for (wire::Buffer& buffer : message.buffers) {
    static constexpr std::byte nothing{};
    if (buffer.size == 0) buffer.data = &nothing;
    views.push_back(arrow::util::ToBinaryView(buffer.data, static_cast<std::int32_t>(buffer.size),
                                              static_cast<std::int32_t>(views.size()), 0));
    buffers.push_back(std::make_shared<BorrowedBuffer>(std::move(buffer)));
  }
  const auto rows = std::ssize(views);
  buffers[1] = arrow::Buffer::FromVector(std::move(views));
  const arrow::ArrayDataVector columns{arrow::ArrayData::Make(schema()->field(0)->type(), rows, std::move(buffers), 0)};
  framed.batch = arrow::RecordBatch::Make(schema(), rows, columns);
  return framed;
}

std::optional<wire::Message> unframe(const Framed& framed) {
  if (!framed.metadata || framed.metadata->size() == 0) return std::nullopt;
  const std::string_view metadata(*framed.metadata);
  const auto padding = static_cast<unsigned char>(metadata.back());
  if (padding == 0 || padding > metadata.size()) return std::nullopt;
  wire::Message message{.header = std::string(metadata.substr(0, metadata.size() - padding))};
  if (!framed.batch) return message;

  if (!framed.batch->schema()->Equals(*schema())) return std::nullopt;
  const arrow::BufferVector& buffers = framed.batch->column_data(0)->buffers;
  const std::size_t count = buffers.size() - first_data_buffer;
  if (buffers.size() <= first_data_buffer || !buffers[1] || std::cmp_less(buffers[1]->size(), count * sizeof(View))) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < count; ++i) {
    // The view has the exact size; the buffer may be padded.
    std::int32_t size = 0;
    std::memcpy(&size, buffers[1]->data() + i * sizeof(View), sizeof size);
    const std::shared_ptr<arrow::Buffer>& buffer = buffers[first_data_buffer + i];
    if (!buffer || size < 0 || size > buffer->size()) return std::nullopt;
    message.buffers.push_back(
        {.data = buffer->data_as<std::byte>(), .size = static_cast<std::size_t>(size), .owner = buffer});
  }
  return message;
}

bool ExchangeLink::write(wire::Message message) {
  try {
    Framed framed = frame(std::move(message));
    if (!framed.batch) return writer_.WriteMetadata(std::move(framed.metadata)).ok();
    if (!std::exchange(has_sent_schema_, true) && !writer_.Begin(schema()).ok()) return false;
    return writer_.WriteWithMetadata(*framed.batch, std::move(framed.metadata)).ok();
  } catch (const std::bad_alloc&) {
    return false;
  }
}

std::expected<wire::Message, wire::Ending> ExchangeLink::read() {
  try {
    const arrow::Result<arrow::flight::FlightStreamChunk> chunk = reader_.Next();
    if (!chunk.ok()) return std::unexpected(ending_of(chunk.status()));
    if (!chunk->data && !chunk->app_metadata) return std::unexpected(wire::Ending{.reason = "it ended the stream"});
    if (std::optional<wire::Message> message = unframe({.metadata = chunk->app_metadata, .batch = chunk->data})) {
      return *std::move(message);
    }
    return std::unexpected(
        wire::Ending{.gqlstatus = status::protocol_violation, .reason = "it sent a malformed frame"});
  } catch (const std::exception& error) {
    return std::unexpected(wire::Ending{.reason = error.what()});
  }
}

wire::Ending ending_of(const arrow::Status& failure) {
  const auto detail = arrow::flight::FlightStatusDetail::UnwrapStatus(failure);
  if (detail && detail->code() == arrow::flight::FlightStatusCode::Unauthenticated) {
    return {.gqlstatus = status::unauthenticated, .reason = "it does not accept the token"};
  }
  // Arrow and gRPC wrap the cause in words of their own.
  std::string_view reason = failure.message();
  for (const std::string_view preamble : {"with message: ", "last error: ", "UNKNOWN: "}) {
    const std::size_t at = reason.find(preamble);
    if (at != std::string_view::npos) reason.remove_prefix(at + preamble.size());
  }
  for (const char* rest : {". gRPC client debug context", ". Client context"})
    reason = reason.substr(0, reason.find(rest));
  return {.reason = std::string(reason)};
}

}  // namespace sheaf::flight
