#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <thread>

namespace sheaf {

/// Lets a running statement be stopped, and tells whoever waits for it how far it is.
class Cancellation {
 public:
  using Monitor = std::function<bool(std::optional<double> fraction)>;
  static constexpr std::chrono::milliseconds monitor_period{50};

  /// Begins a statement on this thread, the only one that calls `monitor`. `monitor` may be null.
  void start(const Monitor* monitor);
  /// Safe in a signal handler.
  void request() noexcept { requested_.store(true, std::memory_order_relaxed); }
  /// Runs the monitor if it is due. Cheap enough to call for every batch.
  [[nodiscard]] bool is_requested();
  /// Throws `status::cancelled` if `is_requested()`.
  void check();

  void report_progress(std::uint64_t done, std::uint64_t total) {
    fraction_.store(total == 0 ? -1.0 : static_cast<double>(done) / static_cast<double>(total),
                    std::memory_order_relaxed);
  }

 private:
  std::atomic<bool> requested_{false};
  const Monitor* monitor_ = nullptr;
  std::thread::id owner_;
  alignas(64) std::atomic<double> fraction_{-1.0};
  std::chrono::nanoseconds next_call_{};
};

}  // namespace sheaf
