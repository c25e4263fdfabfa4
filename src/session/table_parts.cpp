#include "session/table_parts.h"

#include <algorithm>

#include "remote/codec.h"

namespace sheaf {

wire::Message TableSender::next(std::size_t position, std::size_t most_bytes) {
  constexpr std::size_t part_bytes = std::size_t{2} << 20U;
  remote::StreamMemory none;
  remote::Encoder out(none);
  try {
    const auto* stream =
        position < parameters_.size() ? std::get_if<ArrowArrayStream*>(&parameters_[position].value) : nullptr;
    if (stream == nullptr) remote::refuse("a parameter is no table");
    std::unique_ptr<TableBytes>& table = tables_[position];
    if (!table && (*stream == nullptr || (*stream)->release == nullptr)) {
      throw Error(status::data_exception, "it has been read already");
    }
    if (!table) table = TableBytes::of(*stream);
    const std::vector<ByteRange> ranges = table->next(std::min(part_bytes, most_bytes));
    out.number(0).number(ranges.size());
    for (const ByteRange& range : ranges) out.number(range.size).bytes(range.buffer, range.size);
  } catch (const Error& error) {
    out.number(1).text(error.message());
  }
  return out.finish();
}

TableReceiver::TableReceiver(Parameters& parameters, Fetch fetch, const std::function<void(const Error&)>& failed)
    : fetch_(std::move(fetch)) {
  for (std::size_t position = 0; position < parameters.size(); ++position) {
    auto* stream = std::get_if<ArrowArrayStream*>(&parameters[position].value);
    if (stream == nullptr) continue;
    *stream = &streams_.emplace_back();
    stream_of_bytes([this, position] { return next(position); }, failed, *stream);
  }
}

TableReceiver::~TableReceiver() {
  for (ArrowArrayStream& stream : streams_) {
    if (stream.release != nullptr) stream.release(&stream);
  }
}

std::vector<ByteRange> TableReceiver::next(std::size_t position) {
  const std::scoped_lock lock(mutex_);
  remote::StreamMemory none;
  remote::Decoder in(fetch_(position), none);
  if (in.flag()) throw Error(status::data_exception, in.string());
  std::vector<ByteRange> ranges;
  for (std::uint32_t left = in.count(); left > 0; --left) {
    const std::size_t size = in.below(wire::largest_message);
    ranges.push_back({.buffer = in.bytes(size), .size = size});
  }
  in.finish();
  return ranges;
}

}  // namespace sheaf
