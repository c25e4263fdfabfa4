#pragma once

#include <arrow/flight/type_fwd.h>

#include "server/service.h"

namespace arrow::flight {
class FlightMessageReader;
class FlightMessageWriter;
}  // namespace arrow::flight

namespace sheaf::server {

/// An authenticated call of Flight's DoExchange, which carries Sheaf's own protocols.
struct Exchange {
  Service& service;
  Rights rights;
  const Caller& caller;  ///< Its monitor tells whether the call is still alive.
  const arrow::flight::ServerCallContext& context;
  arrow::flight::FlightMessageReader& reader;
  arrow::flight::FlightMessageWriter& writer;
};

/// Serves the call to its end, on this thread. An `Error` that it throws becomes the call's status.
void serve_exchange(const Exchange& exchange);

}  // namespace sheaf::server
