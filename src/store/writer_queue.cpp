#include "store/writer_queue.h"

#include <fmt/format.h>

#include <algorithm>

#include "sheaf/error.h"

namespace sheaf {

void WriterQueue::enter(Purpose purpose, Cancellation& cancellation, std::optional<std::chrono::milliseconds> timeout) {
  using Clock = std::chrono::steady_clock;
  std::unique_lock lock(mutex_);
  if (!holder_ && waiting_.empty()) {
    holder_ = purpose;
    return;
  }
  std::condition_variable called;
  waiting_.push_back(&called);
  const auto is_next = [&] { return !holder_ && waiting_.front() == &called; };
  try {
    for (Clock::duration waited{}; !is_next();) {
      const bool counts = timeout && holder_ != Purpose::Checkpoint;
      std::chrono::milliseconds slice = Cancellation::monitor_period;
      if (counts) slice = std::min(slice, *timeout - std::chrono::floor<std::chrono::milliseconds>(waited));
      if (slice.count() <= 0) {
        throw Error(status::locked, fmt::format("another transaction is still writing after {} ms", timeout->count()),
                    std::nullopt, "commit it or roll it back, or try again later");
      }
      const Clock::time_point start = Clock::now();
      if (called.wait_for(lock, slice, is_next)) break;
      if (counts) waited += Clock::now() - start;
      lock.unlock();  // The check may call the application.
      cancellation.check();
      lock.lock();
    }
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    std::erase(waiting_, &called);
    if (!waiting_.empty()) waiting_.front()->notify_one();
    throw;
  }
  waiting_.pop_front();
  holder_ = purpose;
}

void WriterQueue::leave() noexcept {
  const std::scoped_lock lock(mutex_);
  holder_.reset();
  if (!waiting_.empty()) waiting_.front()->notify_one();
}

}  // namespace sheaf
