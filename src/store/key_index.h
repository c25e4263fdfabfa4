#pragma once

#include <span>

#include "store/column.h"
#include "store/column_parts.h"

namespace sheaf {

/// Finds the row of a node table that has a key, with one cache miss.
///
/// Each key is reduced to a word: a single number or time is its own word, and anything else is hashed, with a seed
/// under which no two stored keys share a word. If the words count up with the rows, nothing is stored. Otherwise
/// they are in a hash table with a cache line for each bucket.
struct KeyIndex {
  std::uint64_t seed = 0;
  std::uint64_t first_word = 0;  ///< Of row 0, if there are no `buckets`.
  Row rows = 0;
  std::uint32_t partitions = 0;  ///< A full bucket overflows to the next in its partition, wrapping around.
  std::uint32_t buckets_per_partition = 0;
  RegionPtr buckets;

  /// As `GraphSnapshot::find_keys`. `key_columns` says which of the table's `columns` the index is over.
  void find(std::span<const ColumnPtr> columns, std::span<const ColumnId> key_columns, std::span<const VectorPtr> key,
            const Selection& selected, Row* found) const;
};

bool can_be_key(const Type& type);

/// Thrown with the first row whose key an earlier row has.
struct RepeatedKey {
  Row row;
  Row earlier;
  std::vector<Value> key;
};

/// The columns of `key` are divided into parts alike, and are null in just the rows that are `holes`.
KeyIndex write_key_index(std::span<const ColumnParts> key, Row holes, SegmentWriter& segment, const LoadContext& load);

}  // namespace sheaf
