#pragma once

#include <cstdint>
#include <cstring>

#include "lake/table.h"

namespace sheaf::lake {

/// Item `index` of an array that need not be aligned.
template <class T>
SHEAF_INLINE T load(const char* items, std::size_t index = 0) {
  T item;
  std::memcpy(&item, items + (index * sizeof(T)), sizeof(T));
  return item;
}

/// Calls `body(T{})` with the unsigned type of `width` bytes.
template <class Body>
SHEAF_INLINE void dispatch_width(std::size_t width, const Body& body) {
  switch (width) {
    case 1:
      return body(std::uint8_t{});
    case 2:
      return body(std::uint16_t{});
    case 4:
      return body(std::uint32_t{});
    default:
      return body(std::uint64_t{});
  }
}

/// 64-bit words, each kept as its distance from the least, in 0, 1, 2, 4 or 8 bytes.
struct Words {
  Buffer distances;
  std::uint64_t least = 0;
  std::uint64_t mask = 0;
  std::size_t width = 0;

  /// Uninitialized room for `count` words from `least` to `most`.
  static Words between(std::int64_t least, std::int64_t most, std::size_t count);

  SHEAF_INLINE std::int64_t operator[](std::size_t index) const {
    return static_cast<std::int64_t>(least + (load<std::uint64_t>(distances.as<char>() + (index * width)) & mask));
  }
};

struct WordRange {
  std::int64_t least = 0;
  std::int64_t most = 0;
};
/// Of `count` 64-bit integers.
WordRange range_of_words(const char* words, std::size_t count);
/// The same integers, which lie in `range`, with room for `room`.
Words narrow_words(const char* words, std::size_t count, WordRange range, std::size_t room);
/// Word i is `dictionary[indexes[i]]`.
Words look_up_words(const Words& dictionary, const std::uint32_t* indexes, std::size_t count, std::size_t room);

/// Moves the first `present` items to the valid ones of `rows` rows, and zeroes the rest. `width` is at most 16.
void spread_items(void* items, std::size_t width, std::size_t present, const std::uint64_t* valid, std::size_t rows);

/// How the pages of a column hold its values.
enum class PageKind : std::uint8_t {
  Words,  ///< As vectors do, but floats as their bits and short decimals as counts of their last digit.
  Texts,  ///< The types with the layout of strings.
  Other,
};
PageKind page_kind(const Type& type);

/// Something that a PageCache counts.
struct Cached {
  virtual ~Cached() = default;
  std::size_t bytes = 0;
};

/// The decoded values of some rows of one column. Immutable once it is shared.
struct Page : Cached {
  RowRange rows;
  /// The values, for `PageKind::Words`. Else rows of `entries`; absent if each row has its own, in order.
  Words words;
  Buffer validity;
  VectorPtr entries;       ///< Flat.
  VectorPtr zone_offsets;  ///< Absent if all are 0.
  /// `entries` is a version of the column's SharedDictionary.
  bool shares_entries = false;

  [[nodiscard]] bool is_null(Row index) const { return validity && !test_bit(validity.as<std::uint64_t>(), index); }
  [[nodiscard]] Row entry(Row index) const { return words.distances ? static_cast<Row>(words[index]) : index; }
  [[nodiscard]] SHEAF_INLINE const void* address_of(Row index) const {
    if (words.distances) return words.distances.as<char>() + (index * words.width);
    return entries->data<StringView>() + index;
  }
  /// Sets `bytes`, given what the page holds of `entries`.
  void count_bytes(std::size_t entry_bytes = 0);
};
using PagePtr = std::shared_ptr<const Page>;

/// About how much memory the values of a flat vector take.
std::size_t vector_bytes(const Vector& flat);
/// The page of `flat`, which has the column's type and a row for each of `rows`.
std::shared_ptr<Page> page_of(const VectorPtr& flat, RowRange rows);
/// A page whose rows all have the one value of `flat`.
std::shared_ptr<Page> constant_page(const VectorPtr& flat, RowRange rows);

}  // namespace sheaf::lake
