#pragma once

#include <cstdint>
#include <utility>

#include "base/memory.h"
#include "base/simd.h"

namespace sheaf {

/// A position in a vector.
using Row = std::uint32_t;

/// The rows that take part in an operation, in rising order: a dense range or a sparse list. Immutable.
class Selection {
 public:
  Selection() = default;
  static Selection all(Row count) { return range(0, count); }
  static Selection range(Row begin, Row end) { return {{}, begin, end - begin}; }
  /// `rows` holds `count` strictly rising rows. Becomes dense if they have no gap.
  static Selection of(Buffer rows, Row count) {
    const Row* list = rows.as<Row>();
    if (count == 0) return {};
    if (list[count - 1] - list[0] == count - 1) return range(list[0], list[0] + count);
    return {std::move(rows), 0, count};
  }

  [[nodiscard]] Row size() const { return count_; }
  [[nodiscard]] bool empty() const { return count_ == 0; }
  [[nodiscard]] bool is_dense() const { return !rows_; }
  /// The list of a sparse selection; null for a dense one.
  [[nodiscard]] const Row* rows() const { return rows_ ? rows_.as<Row>() + first_ : nullptr; }
  Row operator[](Row index) const { return rows_ ? rows_.as<Row>()[first_ + index] : first_ + index; }
  /// All selected rows lie in [begin_row, end_row).
  [[nodiscard]] Row begin_row() const { return empty() ? 0 : (*this)[0]; }
  [[nodiscard]] Row end_row() const { return empty() ? 0 : (*this)[count_ - 1] + 1; }

  /// The selected rows from the `begin`th up to the `end`th.
  [[nodiscard]] Selection slice(Row begin, Row end) const { return {rows_, first_ + begin, end - begin}; }
  /// The selected rows that lie in [begin, end).
  [[nodiscard]] Selection within(Row begin, Row end) const;
  [[nodiscard]] Selection without(const Selection& other) const;
  [[nodiscard]] Selection merged(const Selection& other) const;
  /// The rows as a list, whether dense or not.
  [[nodiscard]] Buffer to_buffer() const;

  /// Calls `body(row)` from one of two plain loops, which the compiler can vectorize.
  template <class Body>
  SHEAF_INLINE void for_each(Body&& body) const {
    const std::size_t count = count_;
    if (const Row* list = rows()) {
      for (std::size_t i = 0; i < count; ++i) body(static_cast<std::size_t>(list[i]));
    } else {
      for (std::size_t row = first_, end = row + count; row < end; ++row) body(row);
    }
  }

  /// The selected rows for which `keep(row)` holds, found without a branch.
  template <class Predicate>
  [[nodiscard]] SHEAF_INLINE Selection filter(Predicate&& keep) const {
    Buffer kept = Buffer::of<Row>(count_);
    Row* __restrict out = kept.as<Row>();
    std::size_t count = 0;
    for_each([&](std::size_t row) {
      out[count] = static_cast<Row>(row);
      count += static_cast<bool>(keep(row));
    });
    return of(std::move(kept), static_cast<Row>(count));
  }

  /// The selected rows whose byte in `flags`, which is indexed by row, is not zero.
  [[nodiscard]] Selection where(const std::uint8_t* flags) const;

 private:
  Selection(Buffer rows, Row first, Row count) : rows_(std::move(rows)), first_(first), count_(count) {}
  Buffer rows_;
  Row first_ = 0;  // The first row, or the first index in `rows_`.
  Row count_ = 0;
};

}  // namespace sheaf
