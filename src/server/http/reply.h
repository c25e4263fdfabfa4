#pragma once

#include <string>
#include <string_view>

#include "server/http/socket.h"

namespace sheaf::server::http {

inline constexpr std::string_view json_type = "application/json";
inline constexpr std::string_view arrow_type = "application/vnd.apache.arrow.stream";

/// The answer to one request. It holds back its status and the start of its body, so that a short answer is one write
/// and an early error can still replace it. A longer one goes in chunks.
class Reply {
 public:
  explicit Reply(Socket& socket) : socket_(socket) {}

  bool has_body = true;     ///< False for HEAD.
  bool can_chunk = true;    ///< False for HTTP/1.0.
  bool keep_alive = false;  ///< Whether the connection is fit for another request.

  /// `headers` are whole lines.
  void start(int status, std::string_view type, std::string_view headers = {});
  /// Throws `status::cancelled` if the client is gone or has stopped reading.
  void write(std::string_view data);
  void finish();
  void send(int status, std::string_view type, std::string_view body, std::string_view headers = {});
  /// Sends the error in place of the answer. If that has begun, sends it within, and leaves the answer unfinished.
  void fail(const Error& error, std::string_view headers = {});

  [[nodiscard]] bool is_finished() const { return finished_; }
  [[nodiscard]] Socket& socket() const { return socket_; }

 private:
  [[nodiscard]] std::string head(std::string_view framing) const;
  bool send_chunk(std::string_view data);

  Socket& socket_;
  int status_ = 0;
  std::string type_;
  std::string headers_;
  std::string held_;
  bool begun_ = false;
  bool finished_ = false;
};

/// The words that follow a status. Defined beside the library that knows them.
[[nodiscard]] const char* reason_phrase(int status);

}  // namespace sheaf::server::http
