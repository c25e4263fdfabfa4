#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <limits>
#include <span>

#include "expr/evaluator.h"
#include "vector/vector.h"
#include "vector/weight.h"

namespace sheaf {

using LevelId = std::uint32_t;
inline constexpr LevelId root_level = 0;

/// The rows that one expansion made, for many parents.
struct Level {
  Row size = 0;
  Selection active;
  LevelId parent = root_level;  ///< Lower than this level's own id. The root has none.
  /// For each active row, its row in the parent level, which is active. Never falling, so a parent's children are
  /// one range.
  Buffer parents;
  /// A Weight, never 0, for each active row. Absent when all are 1.
  Buffer weights;
};

struct Column {
  VectorPtr vector;  ///< Has meaning at its level's active rows. Null if the slot is not bound.
  LevelId level = root_level;
};

/// The unit of work: a factorized tree of levels, each holding the values that were introduced there once.
///
/// It stands for the flat rows made by choosing one active row in every level, each a child of the row chosen in its
/// parent level, repeated by the product of their weights. So sibling levels multiply, and a row without children in
/// some child level stands for nothing. All batches at one point of a pipeline have the same shape.
struct Batch {
  boost::container::small_vector<Level, 4> levels;
  boost::container::small_vector<Column, 16> columns;  ///< By slot.

  /// One level of `size` active rows, and `slots` unbound columns.
  static Batch of_rows(Row size, std::size_t slots);

  /// Whether some level has no active row. A batch that is not empty may still stand for no flat row.
  [[nodiscard]] bool empty() const;
  /// Whether `upper` is `lower` or one of its ancestors.
  [[nodiscard]] bool is_above(LevelId upper, LevelId lower) const;

  /// For each of `rows` in `lower`, its row in `upper`, a proper ancestor. Indexed by row.
  [[nodiscard]] Buffer ancestor_rows(LevelId upper, LevelId lower, const Selection& rows) const;
  /// A slot of `level` or of an ancestor, as `rows` of `level` see it. Copies no value.
  [[nodiscard]] VectorPtr column_at(Slot slot, LevelId level, const Selection& rows) const;

  /// Narrows a level to a subset of its active rows, and its descendants to match.
  void restrict(LevelId level, Selection rows);
  /// Adds a level of `size` active rows, and narrows its ancestors to the range of rows that they come from.
  LevelId add_level(LevelId parent, Row size, Buffer parents);
  /// Multiplies the weights of a level's active rows by `factors`, indexed by row, and drops rows whose factor is 0.
  void scale(LevelId level, Buffer factors);
  /// Deactivates, in all levels, the rows that are part of no flat row.
  void prune();

  /// The rows of one level with the number of flat rows that each is part of.
  struct Multiplicities {
    Selection rows;  ///< Those that are part of any.
    Buffer weights;  ///< Indexed by row. Absent when all are 1.
  };
  /// The levels at and below `ignored`, if given, are left out of the tree; `level` must not be one of them.
  [[nodiscard]] Multiplicities multiplicities(LevelId level, std::optional<LevelId> ignored = std::nullopt) const;
  /// For each row of `level`, the number of ways to choose rows at and below it, given that row.
  [[nodiscard]] Multiplicities multiplicities_below(LevelId level) const;
};

}  // namespace sheaf
