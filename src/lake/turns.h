#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <limits>
#include <mutex>
#include <vector>

namespace sheaf {

/// Lets tasks numbered from 0 use each of some resources in the order of their numbers. Every task that has a number
/// must be running, and must either take its turn at every resource or call `abandon`.
class Turns {
 public:
  explicit Turns(std::size_t resources) : next_(resources) {}

  /// Runs `body` once all earlier tasks are done with `resource`. Rethrows the failure of an earlier task instead.
  template <class Body>
  void take(std::size_t task, std::size_t resource, Body&& body) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return next_[resource] == task || failed_task_ < task; });
    if (failed_task_ < task) std::rethrow_exception(failure_);
    lock.unlock();
    body();
    lock.lock();
    ++next_[resource];
    changed_.notify_all();
  }

  /// Fails all later tasks with the exception that is being handled.
  void abandon(std::size_t task) {
    const std::scoped_lock lock(mutex_);
    if (task >= failed_task_) return;
    failed_task_ = task;
    failure_ = std::current_exception();
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::size_t> next_;
  std::size_t failed_task_ = std::numeric_limits<std::size_t>::max();
  std::exception_ptr failure_;
};

}  // namespace sheaf
