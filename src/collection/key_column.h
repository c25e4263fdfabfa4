#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "vector/vector.h"

namespace sheaf {

/// What is known of a key before its values arrive.
struct KeyShape {
  Type type;
  /// Codes are expected from `first` up to `first + count`. A count of 0 expects nothing.
  std::int64_t first = 0;
  std::uint64_t count = 0;
  /// If not empty, the code of a node or an edge is its row plus this entry for its table.
  std::vector<std::int64_t> table_starts;
};

/// A batch of one key as integers that are equal exactly when the values are, by position in the selection.
struct KeyCodes {
  const std::int64_t* values = nullptr;  ///< Arbitrary where null.
  const std::uint8_t* nulls = nullptr;   ///< Absent if there are none.
};

/// One caller's working memory for one key. Codes stay valid until it is used again.
struct KeyScratch {
  /// The codes of a recurring dictionary's entries, filled in as rows refer to them.
  struct Memo {
    VectorPtr base;
    std::uint64_t rows = 0;
    Array<std::int32_t> codes;
  };
  VectorPtr lender;
  Array<std::int64_t> values;
  Array<std::uint8_t> nulls;
  std::vector<Memo> memos;
};

/// One key of a group table: turns values into codes, and holds the value of each group.
class KeyColumn {
 public:
  static std::unique_ptr<KeyColumn> make(const KeyShape& shape);
  virtual ~KeyColumn() = default;

  /// Gives codes to values that have none yet.
  virtual KeyCodes encode(const VectorPtr& vector, const Selection& rows, KeyScratch& scratch) {
    return look_up(vector, rows, scratch);
  }
  /// A value that has no code gets one that no group has.
  virtual KeyCodes look_up(const VectorPtr& vector, const Selection& rows, KeyScratch& scratch) const = 0;

  /// Keeps the values of new groups, which are at `rows` of `vector` and `positions` of its `codes`.
  virtual void keep(const VectorPtr& vector, std::span<const Row> rows, KeyCodes codes,
                    std::span<const Row> positions) = 0;
  virtual KeyCodes kept_codes(const Selection& groups, KeyScratch& scratch) const = 0;
  /// Hands over the value of each group. Only `look_up` may follow.
  virtual VectorPtr release() = 0;
};

}  // namespace sheaf
