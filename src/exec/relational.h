#pragma once

#include <optional>
#include <vector>

#include "exec/operator.h"
#include "function/aggregate.h"

namespace sheaf {

// Grouping, sorting, paging and joining. A "flat" input has one level and no weights.

struct TypedSlot {
  Slot slot = 0;
  Type type;
};

struct GroupKey {
  TypedSlot input;
  Slot output = 0;
  /// For a node or an edge: the tables that it can be in, which makes its values a dense range.
  TableSet tables;
};

struct AggregateSpec {
  AggregateKind kind = AggregateKind::CountRows;
  bool distinct = false;
  TypedSlot input;  ///< Unused by CountRows.
  Slot output = 0;
  TableSet tables;  ///< As in GroupKey.
};

/// Groups factorized input without flattening it, and leaves a RowsBridge. With no calls it is DISTINCT.
/// The keys' levels lie on one path from the root. So does, with them, the argument of a call that is DISTINCT or
/// CollectList; the argument of any other call may be in any level. CollectList keeps the order of one lane's input.
SinkPlanPtr make_aggregate(std::vector<GroupKey> keys, std::vector<AggregateSpec> calls);

/// Each is null or an INT64 expression that reads no column. A null or negative value is an error.
struct PageBounds {
  ExprPtr offset;
  ExprPtr limit;
};

struct SortColumn {
  TypedSlot input;
  bool descending = false;
  bool nulls_first = false;
};

/// Sorts flat input, keeps the rows within `page`, and leaves a RowsBridge of `payload`, which may include keys.
/// With a limit it is a top-k, whose memory is in proportion to offset plus limit.
SinkPlanPtr make_sort(std::vector<SortColumn> keys, std::vector<TypedSlot> payload, PageBounds page);

/// Drops the rows whose `first_key`, in any level, is strictly worse than the worst that the top-k of this same
/// pipeline, whose bridge is `sort`, can still keep. The planner puts it as early as that key is known.
OperatorPlanPtr make_threshold_filter(BridgeId sort, SortColumn first_key);

/// Passes the flat rows within `page`, then finishes. For a pipeline on one lane.
OperatorPlanPtr make_page(PageBounds page);

/// Keeps flat input as a RowsBridge, in morsel order.
SinkPlanPtr make_collect(std::vector<TypedSlot> columns);

/// Builds a hash table from flat input. A row with a null key joins nothing, and neither does NaN. With no keys every
/// row joins every probe.
SinkPlanPtr make_join_build(std::vector<TypedSlot> keys, std::vector<TypedSlot> payload);

/// Adds a level under `level` with the build side's `payload` for each match of `keys`, which `level` can see and which
/// have the build keys' types. Finishes at once if the build side is empty.
OperatorPlanPtr make_join_probe(BridgeId build, LevelId level, std::vector<Slot> keys, std::vector<Slot> payload);

}  // namespace sheaf
