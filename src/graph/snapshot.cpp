#include "graph/snapshot.h"

#include <atomic>

namespace sheaf {

std::uint64_t new_shape_id() {
  static std::atomic<std::uint64_t> last{0};
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

}  // namespace sheaf
