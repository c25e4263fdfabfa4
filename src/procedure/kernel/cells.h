#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "vector/vector.h"

namespace sheaf::procedure {

/// A node's place in the arrays of node aggregators and sets. A global aggregator has the one cell 0.
using Cell = Row;

/// A cell for each row: those of `list`, or without one those from `first` on.
struct Cells {
  const Cell* list = nullptr;
  Cell first = 0;

  Cell operator[](std::size_t row) const { return list != nullptr ? list[row] : first + static_cast<Cell>(row); }
  [[nodiscard]] Cells from(Row row) const {
    return list != nullptr ? Cells{.list = list + row} : Cells{.first = first + row};
  }
  /// Those of the selected rows, side by side. `room` holds them if they are not so already.
  [[nodiscard]] Cells at(const Selection& rows, Array<Cell>& room) const {
    if (rows.is_dense()) return from(rows.begin_row());
    room.resize(rows.size());
    const Row* __restrict picked = rows.rows();
    Cell* __restrict out = room.data();
    const std::size_t count = rows.size();
    if (list != nullptr) {
      for (std::size_t i = 0; i < count; ++i) out[i] = list[picked[i]];
    } else {
      const Cell base = first;
      for (std::size_t i = 0; i < count; ++i) out[i] = base + picked[i];
    }
    return {.list = room.data()};
  }
};

/// Any value in 64 bits: see WordCodec. Arrays of doubles are read as words too, so go through `load_word`.
using Word = std::int64_t;

template <class T>
SHEAF_INLINE T load_word(const Word* words, std::size_t index) {
  std::conditional_t<std::is_floating_point_v<T>, double, Word> value;
  std::memcpy(&value, words + index, sizeof value);
  return static_cast<T>(value);
}

template <class T>
SHEAF_INLINE Word to_word(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<Word>(value);
  } else {
    return static_cast<Word>(value);
  }
}

/// Entries to be combined into cells, in order. A cell may come many times.
struct Updates {
  Cells cells;
  const Word* words = nullptr;  ///< The entries, one after another.
  std::size_t count = 0;
  bool constant = false;  ///< There is one entry, of one word, for all cells.
};

}  // namespace sheaf::procedure
