#pragma once

#include <cstdint>
#include <memory>

#include "sheaf/link.h"

namespace sheaf::wire {

/// Both ends must have the same. It covers the services' messages too.
inline constexpr std::uint64_t protocol_version = 1;

enum class Kind : std::uint8_t {
  // From the caller.
  Request,
  RequestPart,
  Cancel,
  // From the server.
  Hello,  ///< First. Its `id` is the protocol's version, and its header the size of the largest request.
  Part,
  Reply,
  Failure,
  Goodbye,  ///< An error that ends the stream.
};

/// On a link, the id and the kind end the message's header.
struct Frame {
  Kind kind = Kind::Request;
  std::uint64_t id = 0;
  Message message;
};

Message pack(Frame frame);
/// Aligns the buffers. Throws `status::protocol_violation`.
Frame unpack(Message message);

Message encode_number(std::uint64_t number);
std::uint64_t decode_number(Message message);
Message encode_error(const Error& error);
Error decode_error(Message message);

/// At least what any transport makes of it.
std::size_t transport_size(const Message& message);
/// Throws `status::limit_exceeded`.
void check_size(const Message& message, std::size_t limit);

/// Waits for the peer's greeting. `peer` names it in errors.
std::unique_ptr<Channel> open_channel(std::unique_ptr<Link> link, std::string peer);

}  // namespace sheaf::wire
