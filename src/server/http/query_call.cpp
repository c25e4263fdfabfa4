#include "server/http/query_call.h"

#include "server/http/request.h"

namespace sheaf::server::http {
namespace {

std::shared_ptr<ClientSession> admit(Service& service, Rights rights) {
  if (service.config().role == Role::Storage) {
    throw Refusal(404, status::not_supported, "a storage service runs no queries", "send them to a query process");
  }
  try {
    return service.open_session(rights, Protocol::Http);
  } catch (const Error& error) {
    throw Refusal(503, error.gqlstatus(), error.message(), error.hint());
  }
}

}  // namespace

QueryCall::QueryCall(Service& service, Rights rights, Reply& reply)
    : service_(service), reply_(reply), session_(admit(service, rights)), claim_(reply.socket()) {
  const Limits& limits = service.config().limits;
  reply.socket().limit(limits.statement_time, limits.abandon_time);
}

void QueryCall::run(const std::function<void(Connection&)>& work) {
  Socket& socket = reply_.socket();
  const Limits& limits = service_.config().limits;
  const bool is_timed = limits.statement_time != Socket::Time::zero();
  socket.limit(is_timed ? limits.statement_time + limits.abandon_time : Socket::Time::zero(), limits.abandon_time);

  const Caller caller{.monitor = [&](std::optional<double>) { return !socket.is_peer_gone(); },
                      .hang_up = [&] { socket.hang_up(); }};
  session_->run(caller, [&](Connection& connection) {
    work(connection);
    if (!connection.in_transaction()) return;
    throw Error(status::active_transaction, "the request left a transaction open, so it was rolled back", std::nullopt,
                "send START TRANSACTION, the statements and COMMIT in one request, separated by semicolons");
  });
  // The client's next request may come at once, and must find the place free.
  session_.reset();
  reply_.finish();
}

void set_graph(Connection& connection, const std::string& path) {
  try {
    connection.execute("SESSION SET GRAPH $graph", {{"graph", Value(path)}});
  } catch (const Error& error) {
    throw Error(error.gqlstatus(), error.message(), std::nullopt, error.hint());  // Its span is not in the query.
  }
}

}  // namespace sheaf::server::http
