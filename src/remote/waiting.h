#pragma once

#include <future>
#include <mutex>

#include "function/interruption.h"

// Waits that end when the thread's statement is cancelled or runs out of time, and then throw.

namespace sheaf::remote {

template <class Future>
void wait_for_end(const Future& future) {
  while (future.wait_for(Cancellation::monitor_period) != std::future_status::ready) Interruption::check();
}

inline std::unique_lock<std::timed_mutex> wait_for_lock(std::timed_mutex& mutex) {
  std::unique_lock lock(mutex, std::defer_lock);
  // Thread sanitizers know the lock that waits by the system's clock, and not the other.
  while (!lock.try_lock_until(std::chrono::system_clock::now() + Cancellation::monitor_period)) Interruption::check();
  return lock;
}

template <class Future>
bool has_ended(const Future& future) {
  return future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

}  // namespace sheaf::remote
