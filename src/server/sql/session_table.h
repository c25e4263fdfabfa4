#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "server/flight_call.h"
#include "server/sql/session.h"
#include "server/sql/socket.h"

namespace sheaf::server {

/// Finds the session of a call. Flight has no sessions of its own, and ADBC returns no cookie unless told to, so a call
/// without one belongs to the session of its TCP connection and token, which ends with that connection.
class SessionTable {
 public:
  explicit SessionTable(Service& service) : service_(service) {}

  void set_port(int port) { port_ = port; }

  /// Opens one if need be.
  std::shared_ptr<SqlSession> session_of(const FlightCall& call);
  /// The session that made `handle`, or that of the call if it is empty. Another token's is as if it were not there.
  std::shared_ptr<SqlSession> owner_of(const FlightCall& call, std::string_view handle);
  /// Null if there is none.
  std::shared_ptr<SqlSession> find_owner(const FlightCall& call, std::string_view handle);
  void close_session_of(const FlightCall& call);

  /// Closes the sessions whose clients are gone or have been silent for too long.
  void sweep();
  void close_all();

 private:
  struct Entry {
    std::shared_ptr<SqlSession> session;
    Socket socket;
    bool uses_cookie = false;  ///< Then it outlasts its connection.
  };
  struct Peer {
    std::string session;
    Socket socket;
  };

  /// `has_ended` is set if the call names a session that is no more.
  Entry* find(const FlightCall& call, bool& has_ended);
  Socket socket_of(const FlightCall& call) const;
  void sweep_locked();

  Service& service_;
  std::atomic<int> port_{0};
  std::mutex mutex_;
  std::map<std::string, Entry, std::less<>> sessions_;
  std::map<std::pair<std::string, Rights>, Peer> peers_;
};

}  // namespace sheaf::server
