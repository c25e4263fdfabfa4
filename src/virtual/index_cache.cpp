#include "virtual/index_cache.h"

#include <algorithm>

namespace sheaf::virt {

std::shared_ptr<Index> IndexCache::get(const std::string& key, const Tables& tables, std::shared_ptr<Index> (*make)()) {
  const std::scoped_lock lock(mutex_);
  auto found = entries_.find(key);
  if (found == entries_.end()) found = entries_.emplace(key, Entry{.index = make(), .tables = tables}).first;
  Entry& entry = found->second;
  entry.last_use = ++clock_;
  ++entry.index->uses;
  return entry.index;
}

std::shared_ptr<const Index> IndexCache::find(const std::string& key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : found->second.index;
}

void IndexCache::drop_outdated() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(entries_, [](const auto& entry) {
    return std::ranges::any_of(entry.second.tables, [](const auto& table) { return table.expired(); });
  });
}

std::uint64_t IndexCache::shape_of(std::string description) {
  constexpr std::size_t most_shapes = 1024;
  const std::scoped_lock lock(mutex_);
  if (const auto found = shapes_.find(description); found != shapes_.end()) return found->second;
  if (shapes_.size() == most_shapes) shapes_.clear();
  return shapes_.emplace(std::move(description), new_shape_id()).first->second;
}

std::size_t IndexCache::reclaimable() const noexcept {
  const std::scoped_lock lock(mutex_);
  std::size_t bytes = 0;
  for (const auto& entry : entries_) bytes += entry.second.idle_bytes();
  return bytes;
}

std::size_t IndexCache::reclaim(std::size_t bytes) noexcept {
  const std::scoped_lock lock(mutex_);
  std::size_t freed = 0;
  while (freed < bytes && !entries_.empty()) {
    const auto oldest = std::ranges::min_element(entries_, {}, [](const auto& entry) {
      return std::pair(entry.second.idle_bytes() == 0, entry.second.last_use);
    });
    const std::size_t held = oldest->second.idle_bytes();
    if (held == 0) break;
    freed += held;
    entries_.erase(oldest);
  }
  return freed;
}

}  // namespace sheaf::virt
