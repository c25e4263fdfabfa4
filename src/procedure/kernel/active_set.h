#pragma once

#include <span>

#include "procedure/kernel/cells.h"

namespace sheaf::procedure {

/// A set of cells: always a bitmap, and while it is small a list too, so that a small set costs only its size.
class ActiveSet {
 public:
  explicit ActiveSet(Cell cells) : bits_(bitmap_words(cells), 0) {}

  [[nodiscard]] Row size() const { return size_; }
  [[nodiscard]] const std::uint64_t* bits() const { return bits_.data(); }
  /// Whether going through the bitmap costs less than going through a list.
  [[nodiscard]] bool is_dense() const { return size_ > bits_.size() * 2; }
  /// In no set order.
  std::span<const Cell> list();

  void clear();
  void add(std::span<const Cell> cells);
  void add(ActiveSet& other);

  /// Between these two, threads may `mark` cells, if no two of them touch one word. The size is stale meanwhile.
  void begin_marking() { listed_ = false; }
  void end_marking();
  /// The selected rows of the cells from `first` on.
  void mark(Cell first, const Selection& rows);

 private:
  Array<std::uint64_t> bits_;
  Array<Cell> list_;
  bool listed_ = true;
  Row size_ = 0;
};

/// The rows below `count` whose bit, counted from `first`, is set.
Selection select_bits(const std::uint64_t* bits, std::size_t first, Row count);

}  // namespace sheaf::procedure
