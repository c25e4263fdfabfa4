#include "base/cancellation.h"

#include <fmt/format.h>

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

void Cancellation::start(const Monitor* monitor, const Log* log, std::chrono::milliseconds timeout) {
  requested_.store(false, std::memory_order_relaxed);
  fraction_.store(-1.0, std::memory_order_relaxed);
  monitor_ = monitor != nullptr && *monitor ? monitor : nullptr;
  owner_ = std::this_thread::get_id();
  log_ = log;
  const std::chrono::nanoseconds now = coarse_now();
  next_call_ = now + monitor_period;
  timeout_ = timeout;
  deadline_ = now + timeout;
}

bool Cancellation::is_overdue() const { return timeout_.count() != 0 && coarse_now() >= deadline_; }

bool Cancellation::is_requested() {
  if (requested_.load(std::memory_order_relaxed) || is_overdue()) return true;
  if (monitor_ == nullptr || !is_on_own_thread() || coarse_now() < next_call_) return false;
  const double fraction = fraction_.load(std::memory_order_relaxed);
  const bool go_on = (*monitor_)(fraction < 0 ? std::nullopt : std::optional(fraction));
  next_call_ = coarse_now() + monitor_period;
  if (!go_on) request();
  return !go_on;
}

void Cancellation::check() {
  if (!is_requested()) return;
  if (is_overdue()) {
    throw Error(status::timed_out, fmt::format("the statement ran past its timeout of {} ms", timeout_.count()));
  }
  throw Error(status::cancelled, "the statement was cancelled");
}

}  // namespace sheaf
