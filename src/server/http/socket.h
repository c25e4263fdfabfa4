#pragma once

#include <openssl/types.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <string_view>

#include "server/config.h"

namespace sheaf::server::http {

class TlsContext {
 public:
  /// Throws if the certificate or its key cannot be used.
  explicit TlsContext(const Tls& pem);

  [[nodiscard]] bool certifies(std::string_view host) const;
  [[nodiscard]] SSL_CTX* get() const { return context_.get(); }

 private:
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context_;
};

/// One client's connection, on which every wait is bounded. Only `hang_up` and `unclaimed_since` are for other threads.
class Socket {
 public:
  using Clock = std::chrono::steady_clock;
  using Time = std::chrono::milliseconds;

  /// Marks the time in which it serves a bearer of a token, and so does not give way to a newer connection.
  class Claim {
   public:
    explicit Claim(Socket& socket) : socket_(socket) { socket.unclaimed_since_ = Clock::time_point::max(); }
    ~Claim() { socket_.unclaimed_since_ = Clock::now(); }
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;

   private:
    Socket& socket_;
  };

  /// Takes over `descriptor`. `tls` may be null.
  Socket(int descriptor, const TlsContext* tls);
  ~Socket();
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  /// From now on, all waits must end within `total`, and each within `silence`. 0 is no limit.
  void limit(Time total, Time silence = {});
  /// Waits until there is something to read. False if nothing more will come.
  bool fill();
  /// 0 if nothing more will come.
  std::size_t read(char* out, std::size_t size);
  bool write(std::string_view data);
  [[nodiscard]] bool is_peer_gone() const;
  [[nodiscard]] bool has_timed_out() const { return timed_out_; }

  /// Ends the output, and for a moment drops the input: closing with unread bytes would discard the last answer.
  void finish();
  /// Makes the close a reset, which no client takes for the end of an answer.
  void reset_on_close();
  void hang_up() const;

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] Clock::time_point unclaimed_since() const { return unclaimed_since_; }

 private:
  /// Moves some bytes, in the direction of `event`. 0 is the end, or a failure.
  std::size_t transfer(short event, void* data, std::size_t size);
  [[nodiscard]] bool wait(short event);

  int descriptor_;
  std::unique_ptr<SSL, void (*)(SSL*)> tls_;
  bool broken_ = false;
  bool timed_out_ = false;
  Clock::time_point deadline_ = Clock::time_point::max();
  Time silence_{};
  std::atomic<Clock::time_point> unclaimed_since_{Clock::now()};
  std::string_view unread_;
  std::array<char, std::size_t{16} << 10U> buffer_{};
};

}  // namespace sheaf::server::http
