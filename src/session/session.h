#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "session/instance.h"
#include "session/plan_cache.h"

namespace sheaf {

/// What lasts from one statement of a connection to the next.
struct SessionState {
  std::string schema;  ///< Its key in the catalog, as for the graph.
  std::string graph{home_graph};
  std::string time_zone;  ///< Empty for UTC.
  Parameters parameters;
  bool closed = false;  ///< By SESSION CLOSE.
  Settings settings;
  PlanCache plans;
  virt::Workspace* workspace = nullptr;    ///< The database's.
  std::optional<Transaction> transaction;  ///< From START TRANSACTION to COMMIT or ROLLBACK.
};

struct Request;

class Session {
 public:
  explicit Session(std::shared_ptr<Instance> instance);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  Result execute(std::string_view text, const Parameters& parameters);
  /// The same, with `run` in place of GQL.
  Result execute(std::string_view text, const Parameters& parameters, const std::function<Result(const Request&)>& run);
  void interrupt() noexcept { cancellation_.request(); }
  void set_monitor(Monitor monitor);
  [[nodiscard]] bool in_transaction();
  /// Unlike the statement, it cannot be cancelled and needs no open transaction.
  void roll_back();
  void close();

 private:
  std::unique_lock<std::mutex> take_turn();

  std::shared_ptr<Instance> instance_;
  std::mutex mutex_;
  std::atomic<std::thread::id> running_on_;
  std::atomic<bool> closed_ = false;
  Cancellation cancellation_;
  Monitor monitor_;
  SessionState state_;
};

}  // namespace sheaf
