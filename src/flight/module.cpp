#include <arrow/flight/client.h>

#include <tuple>

#include "flight/framing.h"

namespace sheaf::flight {
namespace {

using arrow::flight::FlightClient;

constexpr int connect_ms = 10'000;
/// A peer that hangs is noticed within the sum of these.
constexpr int ping_period_ms = 10'000;
constexpr int ping_timeout_ms = 10'000;

/// Each has a socket of its own, so that a new one never inherits the back-off of one that failed.
class ClientLink final : public ExchangeLink {
 public:
  ClientLink(std::unique_ptr<FlightClient> client, FlightClient::DoExchangeResult call)
      : ExchangeLink(*call.reader, *call.writer), client_(std::move(client)), call_(std::move(call)) {}

  ~ClientLink() override {
    hang_up();
    // Or else the writer's destructor prints the failure.
    std::ignore = call_.writer->Close();
  }
  ClientLink(const ClientLink&) = delete;
  ClientLink& operator=(const ClientLink&) = delete;

  void hang_up() override { call_.reader->Cancel(); }

 private:
  std::unique_ptr<FlightClient> client_;
  FlightClient::DoExchangeResult call_;
};

arrow::Result<wire::Link*> dial(const wire::Address& address) {
  auto options = arrow::flight::FlightClientOptions::Defaults();
  options.tls_root_certs = address.tls_roots;
  const auto set = [&](const char* name, int value) { options.generic_options.emplace_back(name, value); };
  set("grpc.min_reconnect_backoff_ms", connect_ms);
  set("grpc.keepalive_time_ms", ping_period_ms);
  set("grpc.keepalive_timeout_ms", ping_timeout_ms);
  set("grpc.http2.ping_timeout_ms", ping_timeout_ms);
  set("grpc.http2.max_pings_without_data", 0);
  set("grpc.enable_retries", 0);
  set("grpc.enable_http_proxy", address.is_loopback ? 0 : 1);
  using arrow::flight::Location;
  ARROW_ASSIGN_OR_RAISE(const Location location, address.uses_tls ? Location::ForGrpcTls(address.host, address.port)
                                                                  : Location::ForGrpcTcp(address.host, address.port));
  ARROW_ASSIGN_OR_RAISE(auto client, FlightClient::Connect(location, options));
  arrow::flight::FlightCallOptions call_options;
  call_options.headers = {{"authorization", "Bearer " + address.token}};
  call_options.read_options.use_threads = false;
  ARROW_ASSIGN_OR_RAISE(auto call, client->DoExchange(call_options, descriptor_of(address.service)));
  return new ClientLink(std::move(client), std::move(call));
}

}  // namespace
}  // namespace sheaf::flight

extern "C" SHEAF_API sheaf::wire::Dial sheaf_dial;

sheaf::wire::Link* sheaf_dial(const sheaf::wire::Address& address, sheaf::wire::Ending& failure) {
  const arrow::Result<sheaf::wire::Link*> link = sheaf::flight::dial(address);
  if (!link.ok()) failure = sheaf::flight::ending_of(link.status());
  return link.ValueOr(nullptr);
}
