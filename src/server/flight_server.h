#pragma once

#include <memory>

#include "server/service.h"

namespace sheaf::server {

/// The Flight port: Flight SQL, plain Flight, and Sheaf's own protocols. It serves on its own threads.
class FlightServer {
 public:
  /// Throws if it cannot listen.
  explicit FlightServer(Service& service);
  /// Ends every call. Call `Service::stop` first.
  ~FlightServer();
  FlightServer(const FlightServer&) = delete;
  FlightServer& operator=(const FlightServer&) = delete;

  [[nodiscard]] int port() const;

 private:
  class Router;
  std::unique_ptr<Router> router_;
};

}  // namespace sheaf::server
