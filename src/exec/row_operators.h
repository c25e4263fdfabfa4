#pragma once

#include <optional>
#include <vector>

#include "exec/graph_operators.h"
#include "exec/operator.h"
#include "exec/relational.h"

namespace sheaf {

// The operators that work on rows of any kind. `level` can see every slot that the operator reads.

struct FilterSpec {
  LevelId level = root_level;
  ExprPtr predicate;
  /// For input of one level: if few rows pass, these slots are moved together and the others dropped, so that later
  /// loops are dense.
  std::optional<std::vector<Slot>> compacted;
};
OperatorPlanPtr make_operator(FilterSpec spec);

struct ProjectSpec {
  LevelId level = root_level;
  Slot slot = 0;
  ExprPtr value;
};
OperatorPlanPtr make_operator(ProjectSpec spec);

/// Drops the rows that are part of no flat row, so that nothing is evaluated for them.
struct PruneSpec {};
OperatorPlanPtr make_operator(PruneSpec spec);

/// Adds a level with a row for each element of a list. A null list has none.
struct UnnestSpec {
  LevelId level = root_level;
  ExprPtr list;  ///< A LIST.
  Slot element = 0;
  std::optional<Slot> position;
  std::int64_t first_position = 0;
  /// Passes over elements that equal an earlier one of the same list.
  bool distinct = false;
};
OperatorPlanPtr make_operator(UnnestSpec spec);

/// Shares the rows of a level out among the pipeline's lanes; see MorselCursor.
struct SplitSpec {
  LevelId level = root_level;
  Row morsel_rows = 1;
};
OperatorPlanPtr make_operator(SplitSpec spec);

/// The first operator of a pipeline that reads a RowsBridge. Its output is flat.
struct ReadRowsSpec {
  BridgeId rows = 0;
  /// If not 0, the pipeline's lanes share the rows out in morsels of this many.
  Row morsel_rows = 0;
};
OperatorPlanPtr make_operator(ReadRowsSpec spec);

/// Turns a tree into one level that has only `slots`. Rows come out in the order of the root's rows.
struct FlattenSpec {
  std::vector<Slot> slots;
  /// Otherwise a row is repeated as often as its weight says.
  bool keep_weights = false;
};
OperatorPlanPtr make_operator(FlattenSpec spec);

/// Counts what `make_join_probe` would find.
OperatorPlanPtr make_join_count(BridgeId build, LevelId level, std::vector<Slot> keys, CountUse use);

/// Runs operators of their own on the rows of `level`. They start from one level that has `imports` and, in
/// `row_number`, each row's position.
struct Subplan {
  LevelId level = root_level;
  std::vector<Slot> imports;
  Slot row_number = 0;
  /// They also get, in this slot, a count of each row's matches that rises as they are found.
  std::optional<Slot> found;
  std::vector<OperatorPlanPtr> operators;
};

/// Counts what the subplan gives for each row.
struct CountSubplanSpec {
  Subplan subplan;
  CountUse use;
  /// If given, it is bound to the count, an INT64, and `use` only says that the count must be exact.
  std::optional<Slot> total;
};
OperatorPlanPtr make_operator(CountSubplanSpec spec);

/// Adds a level with the subplan's rows, or one row of nulls where it gives none. The subplan ends in one level.
struct OptionalSpec {
  Subplan subplan;
  std::vector<TypedSlot> exports;
};
OperatorPlanPtr make_operator(OptionalSpec spec);

}  // namespace sheaf
