#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "sheaf/wire.h"

// What a transport provides to carry a stream.

namespace sheaf::wire {

/// Why a link ended. It is no Error, since a transport holds none of the engine's code.
struct Ending {
  std::string_view gqlstatus = status::connection_failure;
  std::string reason;
};

/// Messages in both directions, in order. One thread may read while another writes.
class Link {
 public:
  virtual ~Link() = default;

  /// Waits while the peer is behind. False once the link has ended.
  virtual bool write(Message message) = 0;
  /// Its buffers may have any alignment.
  virtual std::expected<Message, Ending> read() = 0;
  /// Ends the link, and so any `read` or `write`. Any thread may call it.
  virtual void hang_up() = 0;
};

struct ServeOptions {
  /// Callers are told, so that they can refuse a larger request and keep the stream.
  std::size_t largest_request = largest_message;
  /// How long the caller may be silent while `Handler::in_transaction`. 0: for ever.
  std::chrono::milliseconds abandon_time{};
  /// Asked several times a second, from any thread. False ends the stream. May be empty.
  std::function<bool()> keep_serving;
};

/// Serves a stream to its end with the handler that `open` makes. An Error from `open` goes to the caller.
SHEAF_API void serve(Link& link, const std::function<std::unique_ptr<Handler>()>& open, const ServeOptions& options);

/// What the client module needs to reach a peer. It has been checked.
struct Address {
  std::string host;  ///< An IPv6 address is in brackets.
  int port = 0;
  bool is_loopback = false;
  bool uses_tls = false;
  std::string tls_roots;  ///< PEM text. Empty for the system's.
  std::string token;
  Service service = Service::Client;
};

/// The client module's one function. Null, with `failure` set, if the peer cannot be reached.
using Dial = Link*(const Address& address, Ending& failure);
inline constexpr const char* dial_symbol = "sheaf_dial";

}  // namespace sheaf::wire
