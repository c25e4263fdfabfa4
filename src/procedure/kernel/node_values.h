#pragma once

#include "procedure/kernel/frame.h"
#include "procedure/kernel/side.h"
#include "procedure/kernel/superstep.h"

namespace sheaf::procedure {

/// An expression of one node, worked out ahead for the nodes whose edges will ask for it. Some of them might not reach
/// it as written, so it never raises their errors: it fails, and the caller takes the way that is exact.
class NodeValues {
 public:
  /// `expr` is a BOOL, an INT64 or a FLOAT64. With `copies`, the values never share an aggregator's array.
  NodeValues(Superstep& superstep, Slot node, const ExprPtr& expr, bool copies);

  /// For the nodes of `side` that are in `among`, which may be null. False if a value is null, fails, or has a greater
  /// magnitude than `most`.
  bool compute(Side& side, ActiveSet* among, std::optional<Word> most);
  [[nodiscard]] const Buffer& by_cell() const { return by_cell_; }

 private:
  Superstep& superstep_;
  RowProgram program_;
  FormulaId formula_;
  Type type_;
  bool fallible_;
  const AggregatorVariable* shared_ = nullptr;
  Buffer by_cell_;
  NodeScan scan_;
  PerLane<Frame> frames_;
};

}  // namespace sheaf::procedure
