#include "procedure/kernel/edge_pass.h"

namespace sheaf::procedure {

EdgePass::EdgePass(Superstep& superstep, const MatchStep& step, std::array<ActiveSet*, 2> matched)
    : superstep_(superstep), hop_(superstep.variables(), step, matched) {
  Variables& variables = superstep.variables();
  if (hop_.sides[0].links().empty()) return;
  std::array<bool, 2> changed{};
  for (const End end : {0U, 1U}) {
    std::vector<ExprPtr> own = hop_.conjuncts;
    std::erase_if(own, [&](const ExprPtr& conjunct) { return hop_.uses(*conjunct) != uses_end(end); });
    conditions_[end] = conjunction_of(std::move(own));
    changed[end] = !aggregators_changed(hop_.block, hop_.ends[end]).empty();
  }
  const End stored_source = hop_.sides[0].links()[0].direction == Direction::Forward ? 0 : 1;
  End receiver = stored_source;
  if (changed[0] != changed[1]) {
    receiver = changed[0] ? 0 : 1;
  } else if ((matched[0] == nullptr) != (matched[1] == nullptr)) {
    receiver = matched[0] != nullptr ? 0 : 1;
  }
  if (variables.allows(Switch::FusedGather) && variables.allows(Switch::PullFrontiers)) {
    std::optional<GatherPlan> plan = plan_gather(variables, hop_, receiver);
    if (!plan) plan = plan_gather(variables, hop_, 1 - receiver);
    if (!plan && step.per_node.size() == 1) plan = plan_listing(variables, hop_, step.per_node[0]);
    if (plan) gather_.emplace(superstep, hop_, std::move(*plan));
  }

  Uses uses = 0;
  for (const ExprPtr& conjunct : hop_.conjuncts) uses |= hop_.uses(*conjunct);
  for_each_expr(hop_.block, [&](const ExprPtr& expr) { uses |= hop_.uses(*expr); });
  if (gather_) {
    usual_start_ = 1 - gather_->receiver();
  } else if (conditions_[0] || conditions_[1]) {
    usual_start_ = conditions_[1 - receiver] ? 1 - receiver : receiver;
  } else {
    // The properties of edges lie in the order of their sources. Failing that, a node is best changed by its own
    // thread.
    usual_start_ = (uses & uses_edge) != 0 || !changed[receiver] ? stored_source : receiver;
  }
}

End EdgePass::choose_start(const std::array<Candidates, 2>& candidates) const {
  if (candidates[0].among == nullptr && candidates[1].among == nullptr) return usual_start_;
  if (candidates[0].among == nullptr || candidates[1].among == nullptr) return candidates[0].among != nullptr ? 0 : 1;
  return candidates[0].among->size() <= candidates[1].among->size() ? 0 : 1;
}

bool EdgePass::narrow(End end, Candidates& candidates) {
  Variables& variables = superstep_.variables();
  if (candidates.narrowed || std::exchange(candidates.tried, true) || !variables.allows(Switch::NodeExpressions)) {
    return candidates.narrowed;
  }
  if (!narrowings_[end]) {
    narrowed_[end].emplace(variables.topology.size());
    narrowings_[end].emplace(superstep_, StepNode{.slot = hop_.ends[end], .tables = hop_.sides[end].tables()},
                             conditions_[end], Block(), false);
  }
  ActiveSet& narrowed = *narrowed_[end];
  narrowed.clear();
  try {
    narrowings_[end]->run(candidates.among, &narrowed, false);
  } catch (const Error& error) {
    // The node that failed may have no match that reaches the conjunct, so the edges must decide.
    if (error.ends_statement()) throw;
    return false;
  }
  candidates.among = holds_all(variables.topology, hop_.sides[end].tables(), narrowed) ? nullptr : &narrowed;
  return candidates.narrowed = true;
}

bool EdgePass::run(bool is_last) {
  if (hop_.sides[0].links().empty()) return false;
  std::array<Candidates, 2> candidates;
  for (const End end : {0U, 1U}) {
    ActiveSet* frontier = hop_.frontiers[end];
    if (frontier != nullptr && frontier->size() == 0) return false;
    if (frontier != nullptr && !holds_all(superstep_.variables().topology, hop_.sides[end].tables(), *frontier)) {
      candidates[end].among = frontier;
    }
    candidates[end].narrowed = !conditions_[end];
  }
  const End start = choose_start(candidates);
  Candidates& drivers = candidates[start];
  narrow(start, drivers);
  Side& side = hop_.sides[start];
  if (side.nodes(drivers.among) == 0) return false;
  const std::uint64_t edges = side.edges_of(drivers.among);
  if (gather_) {
    const End receiver = gather_->receiver();
    Candidates& senders = candidates[1 - receiver];
    // An edge that is pushed becomes a row, and a node of a frontier is a miss in the cache.
    const std::uint64_t pushing = (3 * edges) + (6 * side.nodes(drivers.among));
    const std::uint64_t narrowing = senders.narrowed ? 0 : hop_.sides[1 - receiver].nodes(senders.among);
    if (gather_->is_cheaper(pushing - std::min(pushing, narrowing), senders.among, candidates[receiver].among) &&
        narrow(1 - receiver, senders) && gather_->run(senders.among, candidates[receiver].among, is_last)) {
      return gather_->runs_per_node();
    }
  }
  if (!expansions_[start]) expansions_[start].emplace(superstep_, hop_, start);
  expansions_[start]->run(drivers.among, drivers.narrowed, edges, is_last);
  return false;
}

}  // namespace sheaf::procedure
