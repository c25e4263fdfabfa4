#include "lake/page_cache.h"

#include <algorithm>
#include <limits>
#include <new>

namespace sheaf::lake {

std::shared_ptr<PageCache> PageCache::create(MemoryBudget& budget) {
  const std::shared_ptr<PageCache> cache(new PageCache(budget.limit() / 2));
  add_reclaimable(budget, cache);
  return cache;
}

std::shared_ptr<PageCache> PageCache::unlimited() {
  return std::shared_ptr<PageCache>(new PageCache(std::numeric_limits<std::size_t>::max()));
}

void PageCache::add(Holder& holder) {
  const std::scoped_lock lock(mutex_);
  holders_.push_back(&holder);
}

void PageCache::remove(Holder& holder) {
  const std::scoped_lock lock(mutex_);
  std::erase(holders_, &holder);
}

void PageCache::trim() {
  if (reclaimable() <= capacity_) return;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  const std::size_t held = reclaimable();
  if (lock && held > capacity_) evict(held - capacity_);
}

std::size_t PageCache::reclaim(std::size_t bytes) noexcept {
  const std::size_t before = reclaimable();
  const std::scoped_lock lock(mutex_);
  try {
    // What another thread evicted meanwhile makes room too.
    return (before - std::min(before, reclaimable())) + evict(bytes);
  } catch (const std::bad_alloc&) {
    return 0;
  }
}

std::size_t PageCache::evict(std::size_t bytes) {
  // Finding the oldest pages looks at them all, so each round frees a good share.
  constexpr std::size_t share = 8;
  const std::size_t wanted = std::max(bytes, reclaimable() / share);
  std::vector<Use> uses;
  for (Holder* holder : holders_) holder->list_uses(uses);
  std::ranges::sort(uses, {}, &Use::time);
  std::size_t freed = 0;
  std::uint64_t time = 0;
  for (const Use& use : uses) {
    if (freed >= wanted && use.time != time) break;
    freed += use.bytes;
    time = use.time;
  }
  for (Holder* holder : holders_) holder->evict(time);
  return freed;
}

}  // namespace sheaf::lake
