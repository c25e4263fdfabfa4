#include "remote/answer.h"

#include "base/not_ready.h"
#include "function/interruption.h"
#include "graph/retries.h"
#include "sheaf/storage.h"

namespace sheaf::remote {

void Answer::await() {
  if (is_done()) return;
  if (Retries* retries = Retries::current(); retries != nullptr && retries->may_suspend()) {
    retries->count_suspension();
    ++Traffic::of_process().suspensions;
    throw NotReady{[waiting = waiting_](std::function<void()> wake) {
      std::unique_lock lock(waiting->mutex);
      if (!waiting->is_over) return waiting->wakers.push_back(std::move(wake));
      lock.unlock();
      wake();
    }};
  }
  for (wait_for(Cancellation::monitor_period); !is_done(); wait_for(Cancellation::monitor_period))
    Interruption::check();
}

std::optional<std::size_t> Answer::wait_for(std::chrono::milliseconds time) {
  std::unique_lock lock(waiting_->mutex);
  waiting_->changed.wait_for(lock, time, [&] { return waiting_->is_over || waiting_->wish; });
  return std::exchange(waiting_->wish, std::nullopt);
}

void Answer::pass_on_wish(std::size_t wish) {
  const std::scoped_lock lock(waiting_->mutex);
  waiting_->wish = wish;
  waiting_->changed.notify_all();
}

bool Answer::deliver(Decoder& in) {
  const std::scoped_lock lock(delivering_);
  if (is_done()) return false;
  read(in);
  in.finish();
  return true;
}

void Answer::succeed() noexcept {
  const std::scoped_lock lock(delivering_);
  if (is_done()) return;
  try {
    finish();
  } catch (const Error& error) {
    failure_ = error;
  } catch (const std::bad_alloc&) {
    failure_.emplace(status::out_of_memory, "the machine is out of memory");
  }
  settle();
}

void Answer::fail(const Error& error) noexcept {
  const std::scoped_lock lock(delivering_);
  if (is_done()) return;
  failure_ = error;
  settle();
}

void Answer::settle() {
  is_done_.store(true, std::memory_order_release);
  std::unique_lock lock(waiting_->mutex);
  waiting_->is_over = true;
  const auto wakers = std::exchange(waiting_->wakers, {});
  lock.unlock();
  waiting_->changed.notify_all();
  for (const auto& wake : wakers) wake();
}

Traffic& Traffic::of_process() {
  static Traffic traffic;
  return traffic;
}

}  // namespace sheaf::remote

sheaf::StorageTraffic sheaf::storage_traffic() {
  const remote::Traffic& traffic = remote::Traffic::of_process();
  return {.round_trips = traffic.round_trips,
          .bytes_sent = traffic.bytes_sent,
          .bytes_received = traffic.bytes_received,
          .suspensions = traffic.suspensions};
}
