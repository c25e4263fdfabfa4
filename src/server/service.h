#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>
#include <vector>

#include "server/authentication.h"
#include "server/config.h"
#include "server/metrics.h"

namespace sheaf::server {

class Service;

/// The client's side of a running statement. Both may be empty.
struct Caller {
  /// Polled like a connection's monitor. Returns false once the client is gone or has cancelled.
  Monitor monitor;
  /// Makes a read or write that is blocked on the client fail. Called from another thread.
  std::function<void()> hang_up;
};

/// A client's connection to the database, under the server's limits. Its end rolls back and frees its place.
class ClientSession {
 public:
  using Clock = std::chrono::steady_clock;

  /// Marks a wait for the client within `run`. One that lasts past `Limits::abandon_time` is hung up on.
  class Waiting {
   public:
    explicit Waiting(ClientSession& session) : session_(session) { session.waiting_since_ = Clock::now(); }
    ~Waiting() { session_.waiting_since_ = Clock::time_point::max(); }
    Waiting(const Waiting&) = delete;
    Waiting& operator=(const Waiting&) = delete;

   private:
    ClientSession& session_;
  };

  /// Use `Service::open_session`.
  ClientSession(Service& service, Rights rights, Protocol protocol);
  ~ClientSession();
  ClientSession(const ClientSession&) = delete;
  ClientSession& operator=(const ClientSession&) = delete;

  /// Runs `work` on this thread as one statement: in its turn, within the time limit, and counted in the metrics.
  /// `work` must not set the connection's monitor. Once an abandoned transaction has been rolled back, the next call
  /// throws `status::timed_out` instead.
  void run(const Caller& caller, const std::function<void(Connection&)>& work);
  /// Within `run`, between the steps of long work: throws if it has been cancelled or has run out of time.
  void check() const;
  /// Cancels the running statement, if any.
  void interrupt() noexcept { connection_.interrupt(); }
  /// Cancels and rolls back. Later statements fail.
  void close();

  [[nodiscard]] Rights rights() const { return rights_; }
  /// As of the end of the last `run`.
  [[nodiscard]] bool in_transaction() const { return in_transaction_; }
  /// How many transactions have been rolled back for being abandoned.
  [[nodiscard]] std::uint64_t abandoned_transactions() const { return abandoned_transactions_; }
  /// Whether a statement is waiting for its turn.
  [[nodiscard]] bool is_awaited() const { return awaiting_ != 0; }
  /// Zero while a statement runs.
  [[nodiscard]] Clock::duration idle_time() const;

 private:
  friend class Service;
  [[nodiscard]] bool is_overdue(Clock::time_point start) const;
  [[nodiscard]] std::unique_lock<std::timed_mutex> take_turn(const Caller& caller);
  void end_if_abandoned();
  void hang_up();

  Service& service_;
  Rights rights_;
  Protocol protocol_;
  Connection connection_;
  std::timed_mutex turn_;
  std::mutex caller_mutex_;
  const Caller* caller_ = nullptr;  // Written with both mutexes held.
  Clock::time_point started_;       // These two belong to whoever has the turn.
  bool rolled_back_ = false;
  std::atomic<bool> closed_{false};
  std::atomic<bool> in_transaction_{false};
  std::atomic<unsigned> awaiting_{0};
  std::atomic<std::uint64_t> abandoned_transactions_{0};
  std::atomic<Clock::time_point> idle_since_{Clock::now()};
  std::atomic<Clock::time_point> waiting_since_{Clock::time_point::max()};
};

/// What every protocol shares: the database, the tokens, the limits and the metrics. It outlives its sessions.
class Service {
 public:
  Service(Config config, Database database);
  ~Service();
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  /// Takes the value of an `authorization` header, empty if there is none. Throws `status::unauthenticated`.
  Rights authenticate(std::string_view authorization);
  /// Throws `status::limit_exceeded` if there are too many, and `status::connection_closed` once stopping.
  [[nodiscard]] std::shared_ptr<ClientSession> open_session(Rights rights, Protocol protocol);
  /// What a connection for a bearer of `rights` may do.
  [[nodiscard]] ConnectionOptions options_for(Rights rights) const;
  /// Closes every session, hangs up on their callers and admits no more.
  void stop();

  /// Calls `sweep` several times a second, on the thread that ends abandoned work. An empty one stops that.
  void on_sweep(std::function<void()> sweep);

  [[nodiscard]] bool is_stopping() const { return stopping_; }
  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const Database& database() const { return database_; }
  [[nodiscard]] Metrics& metrics() { return metrics_; }

 private:
  std::vector<std::shared_ptr<ClientSession>> live_sessions();
  void watch(const std::stop_token& stop);

  Config config_;
  Database database_;
  Authenticator authenticator_;
  Metrics metrics_;
  std::atomic<bool> stopping_{false};
  std::mutex mutex_;
  std::vector<std::weak_ptr<ClientSession>> sessions_;
  std::mutex sweep_mutex_;
  std::function<void()> sweep_;
  std::jthread watchdog_;
};

}  // namespace sheaf::server
