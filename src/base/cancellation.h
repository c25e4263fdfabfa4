#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <thread>

namespace sheaf {

/// Lets a running statement be stopped, and tells whoever waits for it how far it is.
class Cancellation {
 public:
  using Monitor = std::function<bool(std::optional<double> fraction)>;
  /// `level` is `debug`, `info`, `warning`, `error` or `fatal`.
  using Log = std::function<void(std::string_view level, std::string_view message)>;
  static constexpr std::chrono::milliseconds monitor_period{50};

  /// Begins a statement on this thread, the only one that calls `monitor`. Both may be null. A `timeout` of 0 is none.
  void start(const Monitor* monitor, const Log* log = nullptr, std::chrono::milliseconds timeout = {});
  /// Safe in a signal handler.
  void request() noexcept { requested_.store(true, std::memory_order_relaxed); }
  /// Runs the monitor if it is due. Cheap enough to call for every batch.
  [[nodiscard]] bool is_requested();
  /// Throws `status::cancelled` or `status::timed_out` if `is_requested()`.
  void check();

  /// Passes a procedure's message on. Only for the thread that called `start`, which is the one that may call back.
  void log(std::string_view level, std::string_view message) const {
    if (log_ != nullptr && *log_) (*log_)(level, message);
  }
  [[nodiscard]] bool is_on_own_thread() const { return std::this_thread::get_id() == owner_; }

  void report_progress(std::uint64_t done, std::uint64_t total) {
    fraction_.store(total == 0 ? -1.0 : static_cast<double>(done) / static_cast<double>(total),
                    std::memory_order_relaxed);
  }

 private:
  [[nodiscard]] bool is_overdue() const;

  std::atomic<bool> requested_{false};
  const Monitor* monitor_ = nullptr;
  const Log* log_ = nullptr;
  std::thread::id owner_;
  std::chrono::milliseconds timeout_{};
  std::chrono::nanoseconds deadline_{};
  alignas(64) std::atomic<double> fraction_{-1.0};
  std::chrono::nanoseconds next_call_{};
};

}  // namespace sheaf
