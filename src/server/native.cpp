#include <arrow/flight/server.h>

#include <algorithm>

#include "flight/framing.h"
#include "server/exchange.h"
#include "sheaf/host.h"

namespace sheaf::server {
namespace {

class ServerLink final : public flight::ExchangeLink {
 public:
  explicit ServerLink(const Exchange& exchange) : ExchangeLink(exchange.reader, exchange.writer), exchange_(exchange) {}
  void hang_up() override { exchange_.caller.hang_up(); }

 private:
  const Exchange& exchange_;
};

class SessionHost final : public Host {
 public:
  explicit SessionHost(const Exchange& exchange)
      : exchange_(exchange), session_(exchange.service.open_session(exchange.rights, Protocol::Native)) {}

  void run(const Monitor& monitor, const std::function<void(Connection&)>& work) override {
    session_->run({.monitor = monitor, .hang_up = exchange_.caller.hang_up}, work);
  }

  void wait_for_client(const std::function<void()>& wait) override {
    const ClientSession::Waiting waiting(*session_);
    wait();
  }

  void count_sent(std::size_t rows) override { exchange_.service.metrics().rows_sent += rows; }
  bool in_transaction() override { return session_->in_transaction(); }

 private:
  const Exchange& exchange_;
  std::shared_ptr<ClientSession> session_;
};

void require_role(Role role, wire::Service service) {
  if (service == wire::Service::Storage && role != Role::Storage) {
    throw Error(status::not_supported, "it is no storage service", std::nullopt, "start it with --role storage");
  }
  if (service == wire::Service::Client && role == Role::Storage) {
    throw Error(status::not_supported, "it is a storage service, which runs no statements", std::nullopt,
                "connect to a server with --role query");
  }
}

}  // namespace

void serve_exchange(const Exchange& exchange) {
  const std::optional<wire::Service> wanted = flight::service_of(exchange.reader.descriptor());
  if (!wanted) throw Error(status::not_supported, "DoExchange serves only Sheaf's own clients");
  Service& service = exchange.service;
  const Limits& limits = service.config().limits;
  // A query process's stream runs no statement here, but takes a session's place.
  std::shared_ptr<ClientSession> place;
  const auto open = [&] {
    require_role(service.config().role, *wanted);
    if (wanted == wire::Service::Client) return serve_client(std::make_unique<SessionHost>(exchange));
    place = service.open_session(exchange.rights, Protocol::Storage);
    return service.database().serve(*wanted, service.options_for(exchange.rights));
  };
  ServerLink link(exchange);
  wire::serve(link, open,
              {.largest_request = std::min(limits.request_bytes, wire::largest_message),
               .abandon_time = limits.abandon_time,
               .keep_serving = [&] { return !service.is_stopping() && !exchange.context.is_cancelled(); }});
}

}  // namespace sheaf::server
