#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "collection/group_table.h"
#include "virtual/relation.h"
#include "virtual/shared_build.h"

namespace sheaf::virt {

struct KeySpec {
  Relation rows;
  std::vector<ExprPtr> key;
  /// If not empty, only the first in this order of the rows that share a key is found.
  std::vector<ExprPtr> order;

  [[nodiscard]] bool is_one_integer() const { return key.size() == 1 && key[0]->type.id() == TypeId::Int64; }
  [[nodiscard]] bool is_two_integers() const {
    return key.size() == 2 && key[0]->type.id() == TypeId::Int64 && key[1]->type.id() == TypeId::Int64;
  }
};

/// Finds the live rows of one range of a table by key. Read-only once made.
class KeyTable {
 public:
  KeyTable(const KeySpec& spec, RowRange range, const Crew& crew);

  /// Sets `found[r]`, for each r in `rows`, to the first row with the key or to `no_row`. `key` has no null there.
  void find(std::span<const VectorPtr> key, const Selection& rows, Row* found) const;
  /// The next row with the same key as `row`, or `no_row`.
  [[nodiscard]] Row next(Row row) const { return next_.empty() ? no_row : next_[row - range_.begin]; }

  /// A row whose key an earlier row has, and a row with a null in its key. Each may be `no_row`.
  [[nodiscard]] Row repeated_row() const { return repeated_row_; }
  [[nodiscard]] Row null_row() const { return null_row_; }
  [[nodiscard]] std::size_t bytes() const;

  /// Which of 32 integers are keys, and the row of the first that is.
  struct Ranks {
    std::uint32_t present = 0;
    Row first = 0;
  };

 private:
  enum class Form : std::uint8_t {
    Run,     ///< The keys count up as the rows do.
    Ranked,  ///< They rise with gaps.
    Direct,  ///< `rows_` is indexed by key.
    Pairs,   ///< Two integers, in short runs by the first, which indexes the starts of the runs in `rows_`.
    Hashed,  ///< `rows_` is indexed by group.
  };
  struct Piece;

  static std::vector<Piece> read_pieces(const KeySpec& spec, RowRange range, const Crew& crew);
  bool index_integers(std::span<const Piece> pieces, const Crew& crew);
  bool index_pairs(std::span<const Piece> pieces);
  void find_pairs(std::span<const VectorPtr> key, const Selection& rows, Row* found) const;
  void index_by_hash(const KeySpec& spec, std::span<Piece> pieces, const WorkContext& work);
  void keep_least(const KeySpec& spec, const WorkContext& work);

  RowRange range_;
  Form form_ = Form::Run;
  std::int64_t least_ = 0;
  std::uint64_t span_ = 0;  // Integer keys are less than this far above the least.
  Array<Ranks> ranks_;
  Array<Row> rows_;
  Array<std::int64_t> seconds_;
  std::optional<GroupTable> groups_;
  Array<Row> next_;  // Empty unless a key repeats.
  Row repeated_row_ = no_row;
  Row null_row_ = no_row;
};

}  // namespace sheaf::virt
