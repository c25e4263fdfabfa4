#include "vector/string_view.h"

#include <algorithm>
#include <limits>

#include "sheaf/error.h"

namespace sheaf {

void StringHeap::grow(std::size_t bytes) {
  if (bytes > static_cast<std::size_t>(std::numeric_limits<std::int32_t>::max())) {
    throw Error(status::limit_exceeded, "a string may be at most 2 GiB long");
  }
  constexpr std::size_t first_block = 512;
  constexpr std::size_t most_doublings = 11;
  const std::size_t size = std::max(bytes, first_block << std::min(2 * blocks_.size(), most_doublings));
  blocks_.push_back(Buffer::of_bytes(size));
  next_ = blocks_.back().as<char>();
  left_ = size;
}

}  // namespace sheaf
