#include "base/reclaim.h"

#include <algorithm>
#include <mutex>
#include <vector>

namespace sheaf {
namespace {

class Caches {
 public:
  static Caches& all() {
    static auto* const caches = new Caches();  // Threads may allocate while the process exits.
    return *caches;
  }

  void add(const MemoryBudget& budget, std::weak_ptr<Reclaimable> cache) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(entries_, [](const Entry& entry) { return entry.cache.expired(); });
    entries_.push_back({.budget = &budget, .cache = std::move(cache)});
  }

  /// A copy, so that no cache is called under the lock.
  std::vector<std::shared_ptr<Reclaimable>> of(const MemoryBudget& budget) {
    std::vector<std::shared_ptr<Reclaimable>> found;
    const std::scoped_lock lock(mutex_);
    for (const Entry& entry : entries_) {
      if (entry.budget != &budget) continue;
      if (auto cache = entry.cache.lock()) found.push_back(std::move(cache));
    }
    return found;
  }

 private:
  struct Entry {
    const MemoryBudget* budget;
    std::weak_ptr<Reclaimable> cache;
  };

  std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace

void add_reclaimable(const MemoryBudget& budget, std::weak_ptr<Reclaimable> cache) {
  Caches::all().add(budget, std::move(cache));
}

std::size_t reclaim(const MemoryBudget& budget, std::size_t bytes) {
  std::size_t freed = 0;
  for (const auto& cache : Caches::all().of(budget)) {
    if (freed < bytes) freed += cache->reclaim(bytes - freed);
  }
  return freed;
}

std::size_t obtainable(const MemoryBudget& budget) {
  std::size_t bytes = budget.available();
  for (const auto& cache : Caches::all().of(budget)) bytes += cache->reclaimable();
  return std::min(bytes, budget.limit());
}

}  // namespace sheaf
