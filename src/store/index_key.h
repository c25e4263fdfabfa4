#pragma once

#include <optional>
#include <string>

#include "graph/snapshot.h"
#include "store/cell.h"

// The key of an index entry is bytes that compare as its values do, whatever the types of their columns are, and that
// are equal just if the values are not distinct. No key begins with another. docs/storage.md describes the bytes.

namespace sheaf {

void append_index_key(const Cell& cell, std::string& key);
void append_index_key(const Value& value, std::string& key);

/// The keys from `low` up to, and without, `high`.
struct KeyRange {
  std::string low;
  std::string high;

  /// The keys that begin with `prefix`, which is made of whole values.
  static KeyRange starting_with(std::string_view prefix);
  /// Nothing if no value could pass the comparisons that `range` stands for. Its bounds are not lists or records.
  static std::optional<KeyRange> of(const IndexRange& range);
};

}  // namespace sheaf
