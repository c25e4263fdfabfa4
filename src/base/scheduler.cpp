#include "base/scheduler.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <memory>

#include "base/memory.h"

namespace sheaf {
namespace {

/// One `parallel_for`. A worker that arrives after it has closed touches nothing but this.
struct Loop {
  std::size_t count = 0;
  const std::function<void(std::size_t, unsigned)>* body = nullptr;
  Cancellation* cancellation = nullptr;
  MemoryBudget* budget = nullptr;
  std::atomic<std::size_t> next{0};

  std::mutex mutex;
  std::condition_variable left;
  unsigned helpers = 0;
  bool closed = false;
  std::exception_ptr failure;
  std::size_t failed_index = 0;

  void run(unsigned lane) {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        if (cancellation != nullptr) cancellation->check();
        (*body)(index, lane);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(mutex);
        if (!failure || index < failed_index) {
          failure = std::current_exception();
          failed_index = index;
        }
      }
    }
  }

  void help(unsigned lane) {
    {
      const std::scoped_lock lock(mutex);
      if (closed) return;
      ++helpers;
    }
    {
      const BudgetScope scope(budget);
      run(lane);
    }
    const std::scoped_lock lock(mutex);
    --helpers;
    left.notify_one();
  }

  void close() {
    std::unique_lock lock(mutex);
    closed = true;
    while (!left.wait_for(lock, Cancellation::monitor_period, [&] { return helpers == 0; })) {
      lock.unlock();
      if (cancellation != nullptr) static_cast<void>(cancellation->is_requested());  // Keeps the monitor running.
      lock.lock();
    }
  }
};

}  // namespace

Scheduler::~Scheduler() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void Scheduler::submit(std::function<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    queue_.push_back(std::move(task));
    if (workers_.size() + 1 < std::max(threads_, 2U)) workers_.emplace_back([this] { work(); });
  }
  wake_.notify_one();
}

void Scheduler::work() {
  while (true) {
    std::function<void()> task;
    {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
      if (stopping_) return;
      task = std::move(queue_.front());
      queue_.pop_front();
    }
    task();
  }
}

void Scheduler::parallel_for(std::size_t count, const std::function<void(std::size_t, unsigned)>& body,
                             Cancellation* cancellation) {
  const auto loop = std::make_shared<Loop>();
  loop->count = count;
  loop->body = &body;
  loop->cancellation = cancellation;
  loop->budget = MemoryBudget::current();
  for (unsigned lane = 1; lane < std::min<std::size_t>(threads_, count); ++lane) {
    submit([loop, lane] { loop->help(lane); });
  }
  loop->run(0);
  loop->close();
  if (loop->failure) std::rethrow_exception(std::exchange(loop->failure, nullptr));
}

}  // namespace sheaf
