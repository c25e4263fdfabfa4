#pragma once

#include <deque>

#include "procedure/kernel/edge_loops.h"
#include "procedure/kernel/node_pass.h"
#include "procedure/kernel/node_values.h"

namespace sheaf::procedure {

/// Runs any one-hop step by listing the edges of the nodes at one end, the driver. One conjunct, the guard, may be
/// tested by the loop that lists them, so that only the edges that pass become rows.
class Expansion {
 public:
  Expansion(Superstep& superstep, OneHop& hop, End driver);
  ~Expansion();
  Expansion(const Expansion&) = delete;
  Expansion& operator=(const Expansion&) = delete;

  /// `among` has the drivers, or is null for all. If `narrowed`, they meet the conjuncts that read no more than them.
  /// They have about `edges` edges.
  void run(ActiveSet* among, bool narrowed, std::uint64_t edges, bool is_last);

 private:
  struct Lane;
  enum class Role : std::uint8_t { OfDriver, Guard, Other };
  struct Conjunct {
    FormulaId formula;
    Role role;
  };
  struct FarValues {
    SourceId source;
    NodeValues values;
    bool failed = false;

    FarValues(SourceId id, Superstep& superstep, Slot node, const ExprPtr& expr)
        : source(id), values(superstep, node, expr, true) {}
  };

  bool choose_comparison(const ExprPtr& conjunct);
  bool choose_flag(ExprPtr conjunct);
  void choose_message();
  void prepare_message(std::uint64_t edges);
  void prepare_far_values(std::uint64_t edges);
  const Word* evaluate_sent(Lane& lane) const;
  [[nodiscard]] Guard guard_for(const Link& link, bool has_message) const;
  void expand(Lane& lane, const NodeBatch& batch, bool narrowed, Effects& effects) const;
  void consume(Lane& lane, const Link& link, const Push& push, Row count, bool narrowed, Effects& effects) const;

  Superstep& superstep_;
  OneHop& hop_;
  End driver_;
  AggregatorIds read_;
  RowProgram program_;
  std::vector<Conjunct> conjuncts_;
  bool skips_idle_drivers_ = false;

  Guard guard_;
  const AggregatorVariable* guard_aggregator_ = nullptr;
  const ActiveSet* guard_set_ = nullptr;

  std::optional<Message> message_;
  FormulaId sent_ = 0;
  std::optional<SourceId> stand_in_;  ///< If the block reads the message.
  std::vector<const Word*> weights_;  ///< By link.
  std::optional<Word> safe_;          ///< Known once the weights are.
  std::uint64_t edges_seen_ = 0;

  std::deque<FarValues> far_values_;
  NodeScan scan_;
  PerLane<Lane> lanes_;
};

}  // namespace sheaf::procedure
