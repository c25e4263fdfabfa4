#include "server/service.h"

#include <fmt/format.h>

#include <boost/scope/scope_exit.hpp>
#include <utility>

namespace sheaf::server {
namespace {

using Clock = ClientSession::Clock;

Outcome outcome_of(const Error& error) {
  if (error.gqlstatus() == status::cancelled) return Outcome::Cancelled;
  return error.gqlstatus() == status::timed_out ? Outcome::TimedOut : Outcome::Failed;
}

}  // namespace

ClientSession::ClientSession(Service& service, Rights rights, Protocol protocol)
    : service_(service),
      rights_(rights),
      protocol_(protocol),
      connection_(service.database().connect(service.options_for(rights))) {
  connection_.set_monitor([this](std::optional<double> fraction) {
    return caller_ == nullptr || !caller_->monitor || caller_->monitor(fraction);
  });
  ++service.metrics().sessions;
}

ClientSession::~ClientSession() { --service_.metrics().sessions; }

bool ClientSession::is_overdue(Clock::time_point start) const {
  const auto limit = service_.config().limits.statement_time;
  return limit.count() != 0 && Clock::now() - start > limit;
}

std::unique_lock<std::timed_mutex> ClientSession::take_turn(const Caller& caller) {
  std::unique_lock turn(turn_, std::try_to_lock);
  if (turn) return turn;
  ++awaiting_;
  const boost::scope::scope_exit leave([&] { --awaiting_; });
  // Thread sanitizers know the lock that waits by the system's clock, and not the other.
  for (const auto start = Clock::now();
       !turn.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(50));) {
    if (closed_ || (caller.monitor && !caller.monitor(std::nullopt))) {
      throw Error(status::cancelled, "the statement was cancelled");
    }
    if (is_overdue(start)) throw Error(status::timed_out, "the session's previous statement did not end in time");
  }
  return turn;
}

void ClientSession::run(const Caller& caller, const std::function<void(Connection&)>& work) {
  const auto turn = take_turn(caller);
  if (std::exchange(rolled_back_, false)) {
    throw Error(status::timed_out,
                fmt::format("the transaction was rolled back after {} ms without a statement",
                            service_.config().limits.abandon_time.count()),
                std::nullopt, "run it again from its start");
  }
  const auto set_caller = [&](const Caller* now) {
    const std::scoped_lock lock(caller_mutex_);
    caller_ = now;
  };
  Metrics& metrics = service_.metrics();
  Outcome outcome = Outcome::Failed;
  set_caller(&caller);
  started_ = Clock::now();
  idle_since_ = Clock::time_point::max();
  ++metrics.running;
  const boost::scope::scope_exit leave([&] {
    set_caller(nullptr);
    in_transaction_ = connection_.in_transaction();
    const auto now = Clock::now();
    idle_since_ = now;
    metrics.count_statement(protocol_, outcome, now - started_);
    --metrics.running;
  });
  try {
    work(connection_);
    outcome = Outcome::Succeeded;
  } catch (const Error& error) {
    outcome = outcome_of(error);
    throw;
  }
}

void ClientSession::check() const {
  if (closed_ || (caller_->monitor && !caller_->monitor(std::nullopt))) {
    throw Error(status::cancelled, "the statement was cancelled");
  }
  if (!is_overdue(started_)) return;
  throw Error(status::timed_out, fmt::format("the statement ran past its timeout of {} ms",
                                             service_.config().limits.statement_time.count()));
}

void ClientSession::hang_up() {
  const std::scoped_lock lock(caller_mutex_);
  if (caller_ == nullptr) return;
  connection_.interrupt();
  if (caller_->hang_up) caller_->hang_up();
}

void ClientSession::close() {
  closed_ = true;
  hang_up();
  connection_.close();
}

Clock::duration ClientSession::idle_time() const {
  const Clock::time_point since = idle_since_;
  return since == Clock::time_point::max() ? Clock::duration() : Clock::now() - since;
}

void ClientSession::end_if_abandoned() {
  const auto limit = service_.config().limits.abandon_time;
  if (limit.count() == 0) return;
  if (Clock::time_point since = waiting_since_;
      since < Clock::now() - limit && waiting_since_.compare_exchange_strong(since, Clock::time_point::max())) {
    ++service_.metrics().abandoned;
    hang_up();
  }
  if (!in_transaction_ || idle_time() <= limit) return;
  const std::unique_lock turn(turn_, std::try_to_lock);
  if (!turn || !in_transaction_ || idle_time() <= limit) return;
  try {
    connection_.execute("ROLLBACK");
  } catch (const Error&) {
    connection_.close();
  }
  rolled_back_ = true;
  ++abandoned_transactions_;
  in_transaction_ = false;
  ++service_.metrics().abandoned;
}

Service::Service(Config config, Database database)
    : config_(std::move(config)), database_(std::move(database)), authenticator_(config_.token, config_.read_token) {
  metrics_.memory = [this] { return database_.memory(); };
  watchdog_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

Service::~Service() = default;

Rights Service::authenticate(std::string_view authorization) {
  if (const std::optional<Rights> rights = authenticator_.rights_of(authorization)) return *rights;
  ++metrics_.unauthenticated;
  throw Error(status::unauthenticated, authorization.empty() ? "this server needs a token" : "the token is not valid",
              std::nullopt, "send the header 'authorization: Bearer TOKEN'");
}

ConnectionOptions Service::options_for(Rights rights) const {
  constexpr std::uint32_t largest_batch = 1U << 16U;
  return {.read_only = rights == Rights::Read,
          .max_timeout = config_.limits.statement_time,
          .max_batch_size = largest_batch,
          .max_session_bytes = config_.limits.request_bytes};
}

std::shared_ptr<ClientSession> Service::open_session(Rights rights, Protocol protocol) {
  const std::scoped_lock lock(mutex_);
  if (stopping_) throw Error(status::connection_closed, "the server is shutting down");
  if (metrics_.sessions >= config_.limits.sessions) {
    ++metrics_.refused;
    throw Error(status::limit_exceeded, fmt::format("the server has its most sessions, {}", config_.limits.sessions),
                std::nullopt, "close a connection, or raise --max-sessions");
  }
  auto session = std::make_shared<ClientSession>(*this, rights, protocol);
  sessions_.push_back(session);
  return session;
}

std::vector<std::shared_ptr<ClientSession>> Service::live_sessions() {
  std::vector<std::shared_ptr<ClientSession>> live;
  const std::scoped_lock lock(mutex_);
  std::erase_if(sessions_, [&](const std::weak_ptr<ClientSession>& known) {
    std::shared_ptr<ClientSession> session = known.lock();
    if (!session) return true;
    live.push_back(std::move(session));
    return false;
  });
  return live;
}

void Service::stop() {
  stopping_ = true;
  const auto sessions = live_sessions();
  // Closing waits for the statement, which may be waiting for another's.
  for (const auto& session : sessions) session->hang_up();
  for (const auto& session : sessions) session->close();
}

void Service::on_sweep(std::function<void()> sweep) {
  const std::scoped_lock lock(sweep_mutex_);
  sweep_ = std::move(sweep);
}

void Service::watch(const std::stop_token& stop) {
  std::condition_variable_any stopped;
  std::unique_lock lock(sweep_mutex_);
  while (!stopped.wait_for(lock, stop, std::chrono::milliseconds(100), [&] { return stop.stop_requested(); })) {
    for (const auto& session : live_sessions()) session->end_if_abandoned();
    if (sweep_) sweep_();
  }
}

}  // namespace sheaf::server
