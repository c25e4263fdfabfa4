#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "server/http/reply.h"
#include "server/service.h"

namespace sheaf::server::http {

/// A request that runs statements. It has a session of its own, so nothing that it sets outlives it.
class QueryCall {
 public:
  QueryCall(Service& service, Rights rights, Reply& reply);

  /// Runs `work`, which writes the answer, until the client goes; then ends the answer. Throws if `work` leaves a
  /// transaction open.
  void run(const std::function<void(Connection&)>& work);

  [[nodiscard]] Reply& reply() const { return reply_; }
  [[nodiscard]] Metrics& metrics() const { return service_.metrics(); }

 private:
  Service& service_;
  Reply& reply_;
  std::shared_ptr<ClientSession> session_;
  Socket::Claim claim_;
};

void set_graph(Connection& connection, const std::string& path);

}  // namespace sheaf::server::http
