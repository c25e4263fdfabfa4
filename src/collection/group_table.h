#pragma once

#include <memory>
#include <span>
#include <vector>

#include "collection/key_column.h"
#include "collection/word_index.h"

namespace sheaf {

/// Numbers distinct rows of one or more keys from 0, in order of arrival. Null is a value like any other.
///
/// Each key becomes an integer code, and the codes are packed into as few bits as the ranges seen so far need. Few
/// bits index an array, once the input is long enough to pay for clearing it; more are hashed. A code outside its
/// range at least doubles the range, and the index is rebuilt from the groups' values.
class GroupTable {
 public:
  /// A set only tells whether a row is there, for which a bit can do.
  enum class Use : std::uint8_t { Numbering, Set };

  /// One caller's working memory for one table.
  class Scratch {
    friend GroupTable;
    std::vector<KeyScratch> keys_;
    std::vector<KeyCodes> codes_;
    Array<std::uint64_t> words_;
    Array<Row> ids_;
    Array<Row> fresh_;
  };

  explicit GroupTable(std::span<const KeyShape> shapes, Use use = Use::Numbering);

  [[nodiscard]] Row size() const { return size_; }
  /// Announces rows to come, most of them distinct.
  void expect(Row rows) { expected_ = rows; }

  /// Sets `groups[row]` for each selected row. A set takes null for `groups`.
  void insert(std::span<const VectorPtr> keys, const Selection& rows, Row* groups);
  /// Sets `groups[row]` to the row's group, in a set to anything but `absent`, or else to `absent`.
  /// Threads may call it together once the last row is inserted.
  void find(std::span<const VectorPtr> keys, const Selection& rows, Row* groups, Scratch& scratch) const;
  /// Hands over the first row seen of each group. Only `find` may follow.
  std::vector<VectorPtr> release_keys();

 private:
  /// Some bits of the packed key, holding a code less `base`.
  struct BitField {
    std::int64_t base = 0;
    unsigned bits = 0;
    unsigned word = 0;
    unsigned shift = 0;
  };
  struct Key {
    std::unique_ptr<KeyColumn> column;
    BitField code;
    BitField null;  // Has no bit until a null arrives.
    bool has_range = false;
  };

  void insert_varied(std::span<const VectorPtr> keys, const Selection& rows, Row* groups);
  void prepare(Scratch& scratch, Row count) const;
  bool pack(Scratch& scratch, Row count) const;
  static void widen(Key& key, KeyCodes codes, Row count);
  [[nodiscard]] WordIndex::Form best_form() const;
  void rebuild();

  std::vector<Key> keys_;
  Use use_;
  unsigned words_ = 0;  // None until the first rows arrive.
  unsigned bits_ = 0;
  Row size_ = 0;
  Row expected_ = 0;
  std::uint64_t rows_seen_ = 0;
  WordIndex index_;
  Scratch scratch_;
};

}  // namespace sheaf
