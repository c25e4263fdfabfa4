#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "exec/relational.h"

namespace sheaf {

/// The places of the rows to keep: from `begin` up to `end`.
struct PageRange {
  std::uint64_t begin = 0;
  std::uint64_t end = std::numeric_limits<std::uint64_t>::max();
};

PageRange evaluate_page(const PageBounds& page, std::span<const Value> parameters);

}  // namespace sheaf
