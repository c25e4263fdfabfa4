#pragma once

#include <arrow/flight/server.h>
#include <arrow/flight/server_middleware.h>

#include <atomic>
#include <exception>
#include <mutex>
#include <set>
#include <string_view>

#include "server/service.h"

namespace sheaf::server {

namespace flight = arrow::flight;

class FlightGate;

/// An authenticated call of any Flight method, for as long as it lasts.
class FlightCall final : public flight::ServerMiddleware {
 public:
  FlightCall(FlightGate& gate, const flight::ServerCallContext& call_context, Rights bearer,
             std::function<void()> hang_up);
  ~FlightCall() override;
  FlightCall(const FlightCall&) = delete;
  FlightCall& operator=(const FlightCall&) = delete;

  static FlightCall& of(const flight::ServerCallContext& context);

  /// Empty if there is none.
  [[nodiscard]] std::string_view header(std::string_view name) const;
  /// While it is on, the call is hung up on once `Limits::abandon_time` has passed.
  void set_waiting_for_client(bool waiting) {
    waiting_since_ = waiting ? ClientSession::Clock::now() : ClientSession::Clock::time_point::max();
  }
  /// The status for the exception that is being handled. It also adds the trailer `gqlstatus`.
  [[nodiscard]] static arrow::Status current_failure(const flight::ServerCallContext& context);

  const flight::ServerCallContext& context;
  const Rights rights;
  const Caller caller;

 private:
  friend class FlightGate;
  [[nodiscard]] std::string name() const override;
  void SendingHeaders(flight::AddCallHeaders* /*headers*/) override {}
  void CallCompleted(const arrow::Status& /*status*/) override {}

  FlightGate& gate_;
  std::atomic<ClientSession::Clock::time_point> waiting_since_{ClientSession::Clock::time_point::max()};
};

/// Calls `body(FlightCall&)`, and turns what it throws into a status.
template <class Outcome, class Body>
Outcome guarded(const flight::ServerCallContext& context, Body body) {
  try {
    return body(FlightCall::of(context));
  } catch (...) {
    return FlightCall::current_failure(context);
  }
}

/// What every call passes through: it checks the token, sets gRPC's limits, and ends calls whose client is silent.
class FlightGate final : public flight::ServerMiddlewareFactory {
 public:
  explicit FlightGate(Service& service) : service_(service) {}

  static void install(const std::shared_ptr<FlightGate>& gate, flight::FlightServerOptions& options);
  void end_abandoned_calls();

 private:
  friend class FlightCall;
  arrow::Status StartCall(const flight::CallInfo& info, const flight::ServerCallContext& context,
                          std::shared_ptr<flight::ServerMiddleware>* middleware) override;

  Service& service_;
  std::mutex mutex_;
  std::set<FlightCall*> calls_;
};

}  // namespace sheaf::server
