#include "base/cancellation.h"

#include <ctime>

#include "sheaf/error.h"

namespace sheaf {
namespace {

/// Good to a few milliseconds, and several times cheaper than the precise clock.
std::chrono::nanoseconds coarse_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

void Cancellation::start(const Monitor* monitor) {
  requested_.store(false, std::memory_order_relaxed);
  fraction_.store(-1.0, std::memory_order_relaxed);
  monitor_ = monitor != nullptr && *monitor ? monitor : nullptr;
  owner_ = std::this_thread::get_id();
  next_call_ = coarse_now() + monitor_period;
}

bool Cancellation::is_requested() {
  if (requested_.load(std::memory_order_relaxed)) return true;
  if (monitor_ == nullptr || std::this_thread::get_id() != owner_ || coarse_now() < next_call_) return false;
  const double fraction = fraction_.load(std::memory_order_relaxed);
  const bool go_on = (*monitor_)(fraction < 0 ? std::nullopt : std::optional(fraction));
  next_call_ = coarse_now() + monitor_period;
  if (!go_on) request();
  return !go_on;
}

void Cancellation::check() {
  if (is_requested()) throw Error(status::cancelled, "the statement was cancelled");
}

}  // namespace sheaf
