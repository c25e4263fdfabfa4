#pragma once

#include "exec/scan_outside.h"
#include "virtual/virtual_graph.h"

// Ruling out the blocks of an outside table.

namespace sheaf {

/// The values that some columns of a source can have in a row that survives.
class BlockFilter {
 public:
  /// For one row of the scan's input.
  BlockFilter(const OutsideScanSpec::Source& source, const virt::VirtualGraph& graph, const Execution& execution,
              const Batch& input, Row row);

  /// The parts of `within`, in order, that may hold such a row.
  [[nodiscard]] std::vector<lake::RowRange> apply(const lake::Table& table, lake::RowRange within) const;

 private:
  /// The column is in one of the ranges.
  struct Choice {
    ColumnId column = 0;
    std::vector<lake::ValueRange> ranges;
  };
  void add(const BlockCondition& condition, const Value& value);
  void add_values(ColumnId column, const List& values);
  void add_members(const BlockMembership& membership, const lake::Table& nodes, const Execution& execution);

  std::vector<Choice> choices_;
};

/// Judges the blocks of one column as the first key of a top-k.
class BlockThreshold {
 public:
  BlockThreshold(const OutsideScanSpec::TopK& top_k, const Type& type, Lane& lane);

  /// Whether a row of `left` may sort before every row of `right`.
  [[nodiscard]] bool promises_more(const lake::Block& left, const lake::Block& right) const;
  /// Whether a row of the block can still be among the first.
  [[nodiscard]] bool admits(const lake::Block& block);

 private:
  /// No row of the block sorts before it. Nothing if that is not known.
  [[nodiscard]] std::optional<Value> best_of(const lake::Block& block) const;

  OutsideScanSpec::TopK top_k_;
  Type type_;
  OperatorPlanPtr plan_;
  std::unique_ptr<Operator> filter_;
};

}  // namespace sheaf
