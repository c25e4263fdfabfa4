#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>

#include "base/scheduler.h"

namespace sheaf::virt {

/// Something that is built once, by the first thread that needs it. The lanes of a pipeline all need an index at the
/// same moment and leave the scheduler no worker, so those that wait take part in the build.
class SharedBuild {
 public:
  /// The threads of one build.
  class Crew {
   public:
    /// Calls `body(index)` for each index below `count`, in parallel.
    void for_each(std::size_t count, const std::function<void(std::size_t)>& body) const;
    const WorkContext& work;

   private:
    friend SharedBuild;
    Crew(SharedBuild& build, const WorkContext& context) : work(context), build_(build) {}
    SharedBuild& build_;
  };

  [[nodiscard]] bool is_done() const { return done_.load(std::memory_order_acquire); }

  /// Returns once some call of `build` has. If that throws, the next caller tries again.
  template <class Build>
  void once(const WorkContext& work, Build build) {
    if (!is_done()) run(work, build);
  }

 private:
  struct Loop;
  void run(const WorkContext& work, const std::function<void(const Crew&)>& build);

  std::atomic<bool> done_{false};
  std::mutex mutex_;
  std::condition_variable changed_;
  bool building_ = false;
  Loop* loop_ = nullptr;
};

using Crew = SharedBuild::Crew;

}  // namespace sheaf::virt
