#pragma once

#include <optional>
#include <vector>

#include "exec/pipeline.h"
#include "exec/relational.h"

namespace sheaf {

/// Runs whole pipelines for the rows of `level`, and gives each row what they found for it.
///
/// They run once for each batch, on all of its rows together. Their input is a RowsBridge of partitions: the values of
/// `imports`, numbered from 0 in `row_number`. Every later row carries that number, so they can group, sort and page
/// within it; see exec/partition.h. Pipelines that need nothing from the rows run once in all, when one first arrives.
struct ApplySpec {
  enum class Output : std::uint8_t {
    Rows,         ///< A new level, in the order of the outer rows and then in that of the result.
    RowsOrNulls,  ///< The same, with a row of nulls where there would be none.
    First,        ///< The values of the first row, or nulls, in `level` itself.
    List,         ///< A list of the values of all rows, in `level` itself.
  };
  Output output = Output::Rows;
  LevelId level = root_level;
  /// With First and List: the pipelines see only the rows in which this is true.
  std::optional<Slot> guard;
  std::vector<TypedSlot> imports;
  std::optional<Slot> row_number;  ///< Absent if they run once.
  bool shares_partitions = false;  ///< Rows with the same imports may be one partition.
  std::vector<Pipeline> pipelines;
  BridgeId input = 0;  ///< The partitions or, if they run once, a bridge that `make_deferred` made.
  BridgeId result = 0;
  std::vector<TypedSlot> exports;  ///< The columns of `result`, before its row numbers.
  std::vector<Slot> targets;       ///< Where each goes.
};
OperatorPlanPtr make_operator(ApplySpec spec);

std::shared_ptr<Bridge> make_deferred();

}  // namespace sheaf
