#include "virtual/shared_build.h"

#include <algorithm>
#include <boost/scope/scope_exit.hpp>

namespace sheaf::virt {

struct SharedBuild::Loop {
  std::size_t count;
  const std::function<void(std::size_t)>& body;
  Cancellation& cancellation;
  std::atomic<std::size_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  unsigned guests = 0;  // Under the build's mutex.

  [[nodiscard]] bool has_work() const { return next < count && !failed; }

  void take_one() noexcept {
    const std::size_t index = next++;
    if (index >= count) return;
    try {
      cancellation.check();
      body(index);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }
};

void SharedBuild::Crew::for_each(std::size_t count, const std::function<void(std::size_t)>& body) const {
  if (count == 0) return;
  if (count == 1) return body(0);
  Loop loop{.count = count, .body = body, .cancellation = work.cancellation};
  {
    const std::scoped_lock lock(build_.mutex_);
    build_.loop_ = &loop;
    build_.changed_.notify_all();
  }
  {
    const boost::scope::scope_exit see_guests_out([&] {
      std::unique_lock lock(build_.mutex_);
      build_.loop_ = nullptr;
      build_.changed_.wait(lock, [&] { return loop.guests == 0; });
    });
    work.parallel_for(std::min<std::size_t>(count, work.threads()), [&](std::size_t /*index*/, unsigned /*lane*/) {
      while (loop.has_work()) loop.take_one();
    });
  }
  if (loop.failure) std::rethrow_exception(loop.failure);
}

void SharedBuild::run(const WorkContext& work, const std::function<void(const Crew&)>& build) {
  std::unique_lock lock(mutex_);
  while (building_) {
    if (Loop* loop = loop_; loop != nullptr && loop->has_work()) {
      ++loop->guests;
      lock.unlock();
      loop->take_one();
      lock.lock();
      if (--loop->guests == 0) changed_.notify_all();
    } else {
      changed_.wait_for(lock, Cancellation::monitor_period);
    }
    lock.unlock();
    work.cancellation.check();
    lock.lock();
  }
  if (is_done()) return;
  building_ = true;
  lock.unlock();
  const boost::scope::scope_exit finish([&] {
    lock.lock();
    building_ = false;
    changed_.notify_all();
  });
  build(Crew(*this, work));
  done_.store(true, std::memory_order_release);
}

}  // namespace sheaf::virt
