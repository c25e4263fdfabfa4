#pragma once

#include <optional>
#include <vector>

#include "exec/relational.h"

// What the pipelines of an ApplySpec need to keep the rows of each partition apart. A row's number is in the root
// level.

namespace sheaf {

struct Partitions {
  BridgeId input = 0;  ///< Has a row for each.
  Slot row_number = 0;
};

/// Binds `slots` of an earlier RowsBridge in the root level: those of its one row, or of the row with the same number.
struct RestoreSpec {
  BridgeId rows = 0;
  std::vector<TypedSlot> slots;
  std::optional<Partitions> partitions;
};
OperatorPlanPtr make_operator(RestoreSpec spec);

/// Drops the rows of the partitions that have a row in the RowsBridge `answered`.
struct UnansweredSpec {
  Partitions partitions;
  BridgeId answered = 0;
};
OperatorPlanPtr make_operator(UnansweredSpec spec);

/// Aggregates without keys: a row for every partition, even one that has no input.
SinkPlanPtr make_partition_totals(Partitions partitions, std::vector<AggregateSpec> calls);

/// As `make_sort`, within each partition. The row number follows `payload`.
SinkPlanPtr make_partition_sort(Partitions partitions, const std::vector<SortColumn>& keys,
                                const std::vector<TypedSlot>& payload, PageBounds page);

/// Passes the rows within `page` of each partition. They are of one level, and may have weights. For a pipeline on one
/// lane.
struct PartitionPageSpec {
  Partitions partitions;
  PageBounds page;
  std::optional<BridgeId> full;  ///< Of a WatchPageSpec earlier in the pipeline.
};
OperatorPlanPtr make_operator(PartitionPageSpec spec);

/// Binds `found` to a number that stops being 0 when the row's partition has filled its page. See Subplan.
struct WatchPageSpec {
  Partitions partitions;
  BridgeId full = 0;
  Slot found = 0;
};
OperatorPlanPtr make_operator(WatchPageSpec spec);

}  // namespace sheaf
