#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "base/reclaim.h"

namespace sheaf::lake {

/// Keeps the decoded pages of a database's tables within half of its memory, and gives them up, least recently used
/// first, when a query needs the room.
class PageCache final : public Reclaimable {
 public:
  struct Use {
    std::uint64_t time;
    std::size_t bytes;
  };

  /// Whatever keeps pages. It is called from within any allocation, so it must not allocate from the budget while it
  /// holds a lock that these calls take.
  class Holder {
   public:
    virtual void list_uses(std::vector<Use>& uses) = 0;
    /// Lets go of what was last used at `time` or before.
    virtual void evict(std::uint64_t time) = 0;

   protected:
    ~Holder() = default;
  };

  static std::shared_ptr<PageCache> create(MemoryBudget& budget);
  /// One that is of no budget, and never evicts.
  static std::shared_ptr<PageCache> unlimited();

  void add(Holder& holder);
  void remove(Holder& holder);

  /// Advances whenever something is cached.
  [[nodiscard]] std::uint64_t time() const { return time_.load(std::memory_order_relaxed); }
  void count(std::size_t bytes) {
    bytes_.fetch_add(bytes, std::memory_order_relaxed);
    time_.fetch_add(1, std::memory_order_relaxed);
  }
  void discount(std::size_t bytes) { bytes_.fetch_sub(bytes, std::memory_order_relaxed); }
  /// Evicts if the cache has grown too large. Call it without a holder's lock.
  void trim();

  [[nodiscard]] std::size_t reclaimable() const noexcept override { return bytes_.load(std::memory_order_relaxed); }
  std::size_t reclaim(std::size_t bytes) noexcept override;

 private:
  explicit PageCache(std::size_t capacity) : capacity_(capacity) {}
  /// Needs the lock.
  std::size_t evict(std::size_t bytes);

  std::size_t capacity_;
  std::atomic<std::size_t> bytes_{0};
  std::atomic<std::uint64_t> time_{0};
  std::mutex mutex_;
  std::vector<Holder*> holders_;
};

}  // namespace sheaf::lake
