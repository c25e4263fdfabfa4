#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "graph/snapshot.h"
#include "store/segment.h"

namespace sheaf {

/// Value i is `base`, plus element i of `data` as an unsigned number of `width` bytes, wrapping around.
struct PackedIntegers {
  std::uint64_t base = 0;
  std::uint8_t width = 0;  ///< 0, 1, 2, 4 or 8. There is no `data` for 0.
  RegionPtr data;
};

/// Calls `body(T{})` with the unsigned type of a width other than 0.
template <class Body>
void dispatch_width(std::uint8_t width, Body&& body) {
  if (width == 1) return body(std::uint8_t{});
  if (width == 2) return body(std::uint16_t{});
  if (width == 4) return body(std::uint32_t{});
  return body(std::uint64_t{});
}

/// The numbers are part of the file format.
enum class ColumnLayout : std::uint8_t {
  AllNull = 0,
  Packed = 1,      ///< `values` are the values; a float's are its bits.
  Strings = 2,     ///< Row i is the bytes of `text` from value i up to value i + 1.
  Dictionary = 3,  ///< `values` are rows of the one child. Null is one of those.
  List = 4,        ///< The children are the lists' first items, their sizes, and the items.
  Record = 5,      ///< A child for each field.
  Any = 6,         ///< The children are each row's alternative, its row there, and then the alternatives.
};

struct StoredColumn;
using ColumnPtr = std::shared_ptr<const StoredColumn>;

/// The values of one property in one table, any of which can be read in constant time.
struct StoredColumn {
  Type type;
  ColumnLayout layout = ColumnLayout::AllNull;
  bool ascii = false;
  Row rows = 0;
  RegionPtr validity;  ///< Absent when no row is null.
  PackedIntegers values;
  RegionPtr text;
  std::vector<ColumnPtr> children;

  static ColumnPtr of_nulls(Type type, Row rows);

  /// Has meaning at `wanted.selected`, and keeps alive what it borrows.
  [[nodiscard]] VectorPtr read(const ElementRows& wanted) const;
  [[nodiscard]] VectorPtr read(Row begin, Row end) const;

 private:
  /// The strings of a small table that paths reach again and again are lent as a dictionary over all its rows, so
  /// that each is decoded, compared and grouped once.
  [[nodiscard]] bool is_its_own_dictionary(const ElementRows& wanted) const;
  [[nodiscard]] const VectorPtr& dictionary() const;
  mutable std::atomic<std::uint64_t> rows_gathered_{0};
  mutable std::mutex dictionary_mutex_;
  mutable std::atomic<bool> has_dictionary_{false};
  mutable VectorPtr dictionary_;
};

/// Verifies, for each wanted row, `count` elements of `region` from that row on.
template <class T>
void verify_rows(const Region& region, const ElementRows& wanted, unsigned count = 1) {
  if (wanted.selected.empty()) return;
  if (wanted.consecutive) {
    const std::uint64_t first = row_of(wanted.ids[wanted.selected[0]]);
    region.verify<T>(first, first + wanted.selected.size() + count - 1);
  } else if (region.needs_checks(wanted.selected.size())) {
    wanted.selected.for_each([&](std::size_t at) {
      const std::uint64_t row = row_of(wanted.ids[at]);
      region.verify<T>(row, row + count);
    });
  }
}

}  // namespace sheaf
