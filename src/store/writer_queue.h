#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>

#include "base/cancellation.h"

namespace sheaf {

/// Lets one writer in at a time, in the order of arrival. A wait can be cancelled or time out, and any thread may end
/// a turn.
class WriterQueue {
 public:
  enum class Purpose : std::uint8_t { Transaction, Checkpoint };

  /// Throws `status::locked` once it has waited for `timeout`, not counting the time that checkpoints take.
  void enter(Purpose purpose, Cancellation& cancellation, std::optional<std::chrono::milliseconds> timeout);
  void leave() noexcept;

 private:
  std::mutex mutex_;
  std::optional<Purpose> holder_;
  std::deque<std::condition_variable*> waiting_;
};

}  // namespace sheaf
