#pragma once

#include <deque>

#include "procedure/kernel/gather_plan.h"
#include "procedure/kernel/node_pass.h"
#include "procedure/kernel/node_values.h"

namespace sheaf::procedure {

/// Runs a GatherPlan: each receiver pulls from its own edges, so no two threads meet and no edge becomes a row.
class Gather {
 public:
  Gather(Superstep& superstep, OneHop& hop, GatherPlan plan);
  ~Gather();
  Gather(const Gather&) = delete;
  Gather& operator=(const Gather&) = delete;

  [[nodiscard]] End receiver() const { return plan_.receiver; }
  /// Whether a run does the step's PER NODE too.
  [[nodiscard]] bool runs_per_node() const { return plan_.list.has_value(); }

  /// Whether a run should cost less than `other`, which is in edges that a typed loop reads. If not, it takes it that
  /// the other way is taken. Either set may be null for all nodes.
  bool is_cheaper(std::uint64_t other, const ActiveSet* senders, const ActiveSet* receivers);
  /// The senders meet their conjuncts. False, and nothing done, if the typed loops cannot be trusted with the values.
  bool run(ActiveSet* senders, ActiveSet* receivers, bool is_last);

 private:
  struct Lane;
  /// One of the plan's reductions, as it runs.
  struct Channel {
    Reduction reduction = Reduction::Count;
    std::optional<NodeValues> sent;
    std::vector<const Word*> weights;  ///< By link.
    std::optional<Word> safe;
    Word safe_for_all = -1;  ///< Where all nodes send.
  };

  bool prepare(Channel& channel, const GatherPlan::Reduced& reduced, ActiveSet* senders);
  void mark_senders(ActiveSet* senders);
  std::uint64_t pull(Lane& lane, const NodeBatch& nodes, const ActiveSet* senders) const;

  Superstep& superstep_;
  OneHop& hop_;
  GatherPlan plan_;
  RowProgram program_;
  std::optional<FormulaId> before_;
  std::optional<FormulaId> after_;
  std::optional<SourceId> mode_;
  /// Whether a receiver without a match must be told from the others.
  bool needs_found_ = true;
  std::deque<Channel> channels_;
  bool is_weighted_ = false;
  bool has_weights_ = false;
  std::optional<std::uint64_t> edges_read_;  ///< By the last run, if the step has not run another way since.
  std::uint64_t regret_ = 0;                 ///< What it would have saved so far, had the weights been there.
  NodeScan scan_;
  PerLane<Lane> lanes_;
};

}  // namespace sheaf::procedure
