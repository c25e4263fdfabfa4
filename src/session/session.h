#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "session/instance.h"
#include "session/plan_cache.h"

namespace sheaf {

/// What lasts from one statement of a connection to the next.
struct SessionState {
  std::string graph{home_graph};
  Settings settings;
  PlanCache plans;
};

class Session {
 public:
  explicit Session(std::shared_ptr<Instance> instance);

  Result execute(std::string_view text, const Parameters& parameters);
  void interrupt() noexcept { cancellation_.request(); }
  void set_monitor(Monitor monitor);

 private:
  std::unique_lock<std::mutex> take_turn();

  std::shared_ptr<Instance> instance_;
  std::mutex mutex_;
  std::atomic<std::thread::id> running_on_;
  Cancellation cancellation_;
  Monitor monitor_;
  SessionState state_;
};

}  // namespace sheaf
