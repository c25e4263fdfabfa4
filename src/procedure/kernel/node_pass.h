#pragma once

#include "procedure/kernel/block_runner.h"
#include "procedure/kernel/superstep.h"

namespace sheaf::procedure {

/// Runs a block once for each node that meets a condition.
class NodePass {
 public:
  /// `condition` may be null. With `is_per_node`, the block has the rules of PER NODE, and otherwise those of PER PATH.
  NodePass(Superstep& superstep, StepNode node, const ExprPtr& condition, const Block& block, bool is_per_node);

  /// `among` narrows the nodes, and `matched` gains those that meet the condition. Both may be null.
  void run(ActiveSet* among, ActiveSet* matched, bool is_last);

 private:
  Superstep& superstep_;
  TableSet tables_;
  RowProgram program_;
  std::optional<FormulaId> condition_;
  AggregatorIds read_;
  AggregatorIds frozen_;  ///< Those that change at once, and are also read through NODE(x).
  bool in_waves_ = true;
  std::uint64_t work_per_node_ = 1;
  NodeScan scan_;
  PerLane<BlockRunner> runners_;
};

/// Adds nodes that a scan has given to a set, from any of the scan's morsels.
class Marker {
 public:
  /// `set` may be null. Call `finish` after the scan.
  Marker(ActiveSet* set, const NodeScan& scan) : set_(set), direct_(set != nullptr && scan.is_dense()) {
    if (direct_) set_->begin_marking();
  }
  void mark(const NodeBatch& nodes, const Selection& rows, Effects& effects) const {
    if (direct_) {
      set_->mark(nodes.cells.first, rows);
    } else if (set_ != nullptr) {
      effects.mark(*set_, nodes.cells, rows);
    }
  }
  void finish() const {
    if (direct_) set_->end_marking();
  }

 private:
  ActiveSet* set_;
  bool direct_;
};

}  // namespace sheaf::procedure
