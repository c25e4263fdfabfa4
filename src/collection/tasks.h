#pragma once

#include <algorithm>
#include <cstddef>

#include "base/scheduler.h"
#include "vector/selection.h"

namespace sheaf {

/// Work on fewer rows is done before a sleeping thread could join in.
inline constexpr std::size_t parallel_rows = std::size_t{1} << 15U;

/// Calls `body(index)` for each index below `count`, in parallel if the `rows` that they handle in all pay for it.
template <class Body>
void run_tasks(const WorkContext& work, std::size_t count, std::size_t rows, Body body) {
  if (rows < parallel_rows) {
    for (std::size_t index = 0; index < count; ++index) body(index);
  } else {
    work.parallel_for(count, [&](std::size_t index, unsigned /*lane*/) { body(index); });
  }
}

/// Calls `body(part)` for consecutive parts of `rows`, each small enough to be worked on in the cache.
template <class Body>
void for_each_part(const Selection& rows, Body body) {
  constexpr std::size_t part = 2048;
  for (std::size_t begin = 0; begin < rows.size(); begin += part) {
    body(rows.slice(static_cast<Row>(begin), static_cast<Row>(std::min<std::size_t>(rows.size(), begin + part))));
  }
}

/// The selected rows of the `index`th of `count` even shares.
inline Selection share_of(const Selection& rows, std::size_t index, std::size_t count) {
  return rows.slice(static_cast<Row>(rows.size() * index / count), static_cast<Row>(rows.size() * (index + 1) / count));
}

/// How many shares make tasks that are worth a thread, yet short enough to cancel.
inline std::size_t share_count(std::size_t rows) { return std::max<std::size_t>(1, rows / (parallel_rows / 2)); }

}  // namespace sheaf
