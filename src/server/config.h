#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sheaf/access.h"
#include "sheaf/database.h"

namespace sheaf::server {

enum class Role : std::uint8_t {
  All,      ///< Owns the files and runs statements.
  Storage,  ///< Owns the files and serves query processes.
  Query,    ///< Runs statements against a storage service.
};

/// What no client can go past. A time of 0 is no limit.
struct Limits {
  std::size_t request_bytes = std::size_t{64} << 20U;  ///< Of one Flight message or HTTP body.
  std::size_t sessions = 256;
  std::size_t handles = 1024;  ///< Prepared statements and unread results, in one session.
  std::chrono::milliseconds statement_time = std::chrono::minutes(10);
  /// How long an open transaction, or a statement in the middle of a stream, waits for a silent client.
  std::chrono::milliseconds abandon_time = std::chrono::minutes(1);
  std::chrono::milliseconds session_time = std::chrono::hours(1);  ///< How long an unused session is kept.
};

/// In PEM.
struct Tls {
  std::string certificate;
  std::string key;
};

struct Config {
  std::string database;  ///< A directory. Empty: in memory, or at `options.storage`.
  Options options;
  Role role = Role::All;
  std::string host = "127.0.0.1";  ///< Without brackets.
  int port = 0;                    ///< 0 picks a free one, as for `http_port`.
  std::optional<int> http_port;
  std::vector<std::string> http_hosts;  ///< Further names that the headers Host and Origin may carry.
  bool ui = false;                      ///< Open the console in a browser.
  std::optional<Tls> tls;
  std::string token;
  std::string read_token;  ///< Empty if there is none.
  AccessPolicy access;
  Limits limits;
};

/// Whether a host name or address can be reached from this machine alone.
[[nodiscard]] bool is_loopback(const std::string& host);

/// `scheme://host:port`, with an IPv6 address in brackets.
[[nodiscard]] std::string url_of(std::string_view scheme, const std::string& host, int port);

}  // namespace sheaf::server
