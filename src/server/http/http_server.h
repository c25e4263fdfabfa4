#pragma once

#include <memory>

#include "server/service.h"

namespace sheaf::server {

/// Serves the HTTP routes and the console on its own threads, until its end hangs up on every client.
class HttpServer {
 public:
  /// Throws if it cannot listen on the configured host and HTTP port.
  explicit HttpServer(Service& service);
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  [[nodiscard]] int port() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace sheaf::server
