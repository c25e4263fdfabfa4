#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <expected>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "sheaf/error.h"

/// Requests and replies between two of Sheaf's processes, whatever carries them.
namespace sheaf::wire {

/// Bytes that stay valid and unchanged while `owner` lives. The transport sends them from where they are.
struct Buffer {
  const std::byte* data = nullptr;  ///< On receipt, aligned to `buffer_alignment`. Nothing past `size` is readable.
  std::size_t size = 0;
  std::shared_ptr<const void> owner;
};
inline constexpr std::size_t buffer_alignment = 8;
/// Of a message's header and buffers together.
inline constexpr std::size_t largest_message = std::size_t{1} << 30U;
inline constexpr std::size_t most_buffers = std::size_t{1} << 20U;

struct Message {
  std::string header;  ///< Small, as it is copied.
  std::vector<Buffer> buffers;
};

using Reply = std::expected<Message, Error>;

/// What a stream speaks.
enum class Service : std::uint8_t { Client, Storage };

/// The caller's end of one stream. Any thread may use it. Its end is the stream's.
class SHEAF_API Channel {
 public:
  using RequestId = std::uint64_t;
  /// Both run on the channel's one receiving thread, so while they run no other reply arrives. They must not throw,
  /// wait for a reply or own the channel. Either may be empty.
  struct Receiver {
    std::function<void(Message)> part;  ///< For each `Call::send`, in order.
    /// Last, and exactly once: with what `Call::finish` was given, or with `status::connection_failure` if the
    /// peer is lost. On a channel that is already lost it runs within `send`.
    std::function<void(Reply)> done;
  };

  virtual ~Channel() = default;

  /// Does not wait for the reply. Requests arrive in the order in which they are sent.
  virtual RequestId send(Message request, Receiver receiver) = 0;
  /// For `Call::receive`. Send one only when the handler has asked for it.
  virtual void send_part(RequestId request, Message part) = 0;
  /// Asks the peer to stop. `done` still runs, with whatever came of the request.
  virtual void cancel(RequestId request) = 0;
  /// A lost channel stays lost, and the peer has let go of all that it held for it.
  [[nodiscard]] virtual bool is_lost() const = 0;
  /// In bytes, of which a buffer takes 48 more than its size. A larger request fails with `status::limit_exceeded`.
  [[nodiscard]] virtual std::size_t largest_request() const = 0;

  /// Sends and waits, dropping any parts, and throws the reply's error. `keep_waiting`, if given, runs on this thread
  /// about 20 times a second; once it returns false the request is cancelled, and its reply is still waited for.
  Message call(Message request, const std::function<bool()>& keep_waiting = {});
};

struct Peer {
  std::string url;        ///< `grpc://HOST:PORT`, only for loopback, or `grpc+tls://HOST:PORT`.
  std::string token;      ///< Empty: the variable SHEAF_TOKEN.
  std::string tls_roots;  ///< The path of a PEM file. Empty for the system's.
};
SHEAF_API bool is_url(std::string_view location);
/// Returns once the peer has accepted the stream. Throws `status::connection_failure` or `status::unauthenticated`.
SHEAF_API std::unique_ptr<Channel> connect(const Peer& peer, Service service);

/// One request, as its handler sees it. Any thread may use it, at any time. What the calls of one stream send arrives
/// in the order in which it was sent. Once the stream has ended, it is dropped.
class SHEAF_API Call {
 public:
  virtual ~Call() = default;

  /// Sends a part of the reply, and waits while the peer is behind.
  virtual void send(Message part) = 0;
  /// Waits for a `Channel::send_part`. Nothing if the call stops first.
  virtual std::optional<Message> receive() = 0;
  /// Only the first counts. A call that is let go of unfinished fails.
  virtual void finish(Reply reply) = 0;
  /// Stops when the caller cancels or the stream ends.
  [[nodiscard]] virtual std::stop_token stop_token() const = 0;
};

/// The serving end of one stream. It is destroyed when the stream has ended and `handle` has returned, and so lets go
/// of the stream's transactions and snapshots.
class SHEAF_API Handler {
 public:
  virtual ~Handler() = default;

  /// Takes one request at a time, in order, on the stream's own thread, and may block. An Error that it throws
  /// finishes the call.
  virtual void handle(Message request, const std::shared_ptr<Call>& call) = 0;
  /// Whether silence from the caller holds others up. Asked on the same thread, between requests.
  [[nodiscard]] virtual bool in_transaction() { return false; }
};

/// A stream to `handler` within this process.
SHEAF_API std::unique_ptr<Channel> connect(std::unique_ptr<Handler> handler);

}  // namespace sheaf::wire
