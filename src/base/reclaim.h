#pragma once

#include <cstddef>
#include <memory>

#include "base/memory.h"

namespace sheaf {

/// A cache that gives way before its budget refuses an allocation. Any thread may call it, from within any allocation,
/// so it must not allocate from the budget while it holds a lock that these calls take.
class Reclaimable {
 public:
  virtual ~Reclaimable() = default;
  [[nodiscard]] virtual std::size_t reclaimable() const noexcept = 0;
  /// Lets go of at least `bytes`, or else of all that it can, and returns how much that was.
  virtual std::size_t reclaim(std::size_t bytes) noexcept = 0;
};

/// Caches give way in the order in which they were added. `cache` must not outlive `budget`.
void add_reclaimable(const MemoryBudget& budget, std::weak_ptr<Reclaimable> cache);
/// Returns how much the caches let go of. Some of that may still be in use elsewhere.
std::size_t reclaim(const MemoryBudget& budget, std::size_t bytes);
/// What is available once the caches have given way.
std::size_t obtainable(const MemoryBudget& budget);

}  // namespace sheaf
