#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/cancellation.h"

namespace sheaf {

/// The worker threads of one database. The thread that asks for work always takes part in it, so `threads` counts
/// that one too and no job depends on a worker being free. Workers start on first use.
class Scheduler {
 public:
  explicit Scheduler(unsigned threads) : threads_(threads) {}
  ~Scheduler();
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  [[nodiscard]] unsigned threads() const { return threads_; }

  /// Queues `task` for a worker. It must not throw. It may start late, so it must own what it touches.
  void submit(std::function<void()> task);

  /// Calls `body(index, lane)` for each index below `count`, handing indexes out in rising order, and returns when all
  /// are done. Calls with the same lane, which is below `threads()`, never overlap. After a failure no more indexes
  /// start, and the exception of the lowest failed index is rethrown. Calls may nest.
  void parallel_for(std::size_t count, const std::function<void(std::size_t index, unsigned lane)>& body,
                    Cancellation* cancellation = nullptr);

 private:
  void work();

  unsigned threads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> queue_;
  std::vector<std::thread> workers_;
  bool stopping_ = false;
};

/// What long work needs in order to run in parallel and be stopped.
struct WorkContext {
  Scheduler& scheduler;
  Cancellation& cancellation;

  [[nodiscard]] unsigned threads() const { return scheduler.threads(); }
  void parallel_for(std::size_t count, const std::function<void(std::size_t index, unsigned lane)>& body) const {
    scheduler.parallel_for(count, body, &cancellation);
  }
};

}  // namespace sheaf
