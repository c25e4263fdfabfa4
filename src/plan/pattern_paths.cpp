// The moves along a link: from one end to the other, or between two that are bound.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "plan/estimate.h"
#include "plan/lower_expression.h"
#include "plan/path_link.h"
#include "plan/pattern_lowering.h"

namespace sheaf::planner {
namespace {

using paths::Algorithm;

/// Of one search, without what it costs to hand on its results.
double search_cost(const paths::SearchSpec& spec, const Link::Estimate& estimate, bool has_target) {
  const double per_arc = spec.program->formulas.empty() ? 1 : 3;
  const bool meets = has_target && spec.two_sided;
  switch (spec.algorithm) {
    case Algorithm::List:
      if (!meets) return 10 + (per_arc * 3 * estimate.walk_arcs);
      return 500 +
             (per_arc * 20 * (std::sqrt(estimate.walk_arcs) + (estimate.walk_arcs / std::max(estimate.targets, 1.0))));
    case Algorithm::Reach:
      return 150 + (per_arc * estimate.reach_arcs);
    case Algorithm::Count:
      return 150 + (per_arc * 3 * (spec.selector == PathSelector::All ? estimate.count_arcs : estimate.reach_arcs));
    case Algorithm::TwoSided:
      return 300 + (per_arc * 6 * std::sqrt(estimate.reach_arcs));
    case Algorithm::Cheapest:
      return 1000 + (meets ? 200 * std::sqrt(estimate.reach_arcs) : 10 * estimate.reach_arcs);
    case Algorithm::Ranked:
      break;
  }
  return 2000 + (20 * estimate.reach_arcs) + (2000 * (has_target ? 1 : estimate.ends));
}

std::string name_of(const paths::SearchSpec& spec) {
  constexpr std::array names{"ListPaths", "Reach", "CountPaths", "MeetPaths", "CheapestPaths", "RankPaths"};
  return names[static_cast<std::size_t>(spec.algorithm)];
}

std::string detail_of(const paths::SearchSpec& spec, Slot end, const Context& context) {
  boost::container::flat_set<std::string> labels;
  for (const paths::ProgramStep& step : spec.program->steps) {
    if (step.hop) labels.insert(context.schema.edges[step.hop->edges].name());
  }
  std::string text = fmt::format("({}) to ({}) by {}", context.name_of(spec.source), context.name_of(end),
                                 labels.empty() ? "no edge" : fmt::to_string(fmt::join(labels, "|")));
  if (spec.program->max_length != paths::no_bound) text += fmt::format(", up to {}", spec.program->max_length);
  for (const ExprPtr& formula : spec.formulas) text += ", " + to_string(*formula);
  if (spec.merges_sources) text += ", sources merged";
  for (const paths::Output& output : spec.outputs) text += ", giving " + context.name_of(output.column.slot);
  return text;
}

void plan_subqueries(paths::SearchSpec& spec, const Stream& stream, std::vector<PlanLine>& lines) {
  Context& context = stream.context();
  for (std::size_t i = 0; i < spec.formulas.size(); ++i) {
    const ExprPtr& formula = spec.formulas[i];
    if (!context.effects(*formula).subquery) continue;
    paths::FormulaPlan& plan = spec.formula_plans[i].emplace();
    plan.row_number = context.add_slot("row", TypeId::Int64);
    Stream inner = stream.subplan(spec.level, {}, plan.row_number);
    for (const Slot slot : slots_read(*formula)) inner.bind({.slot = slot});
    plan.value = lower_value(inner, formula);
    inner.flatten(std::array{plan.row_number, plan.value}, false);
    plan.operators = inner.finish_subplan(lines);
  }
}

}  // namespace

bool PatternLowering::is_read_later(Slot slot, const Pattern::Edge& link) const {
  const bool is_pivot = pattern_.pivot && pattern_.nodes[pattern_.pivot->node].slot == slot;
  if (is_pivot || pattern_.demanded->contains(slot) || (goal_.has_root() && pattern_.nodes[goal_.root].slot == slot))
    return true;
  for (const Pattern::Predicate& predicate : pattern_.predicates) {
    const bool is_tested =
        includes(progress_.done, predicate.nodes) && goal_.covers(predicate.nodes, predicate.reads_outside);
    if (!is_tested && std::ranges::contains(predicate.slots, slot)) return true;
  }
  return std::ranges::any_of(pattern_.edges, [&](const Pattern::Edge& edge) {
    if (&edge == &link || (includes(progress_.done, edge.nodes()) && goal_.covers(edge.nodes()))) return false;
    return pattern_.nodes[edge.ends[0]].slot == slot || pattern_.nodes[edge.ends[1]].slot == slot ||
           (edge.link && std::ranges::contains(edge.link->imports(), slot));
  });
}

void PatternLowering::close_link(const Pattern::Edge& edge) {
  const Link& link = *edge.link;
  const bool prefers_source = link.estimate(0).reach_arcs <= link.estimate(1).reach_arcs;
  search_link(edge, link.can_start_from(0) && (prefers_source || !link.can_start_from(1)) ? 0 : 1, true);
}

void PatternLowering::search_link(const Pattern::Edge& edge, std::size_t side, bool has_target) {
  const Link& link = *edge.link;
  const Link::Estimate& estimate = link.estimate(side);
  const Slot source = pattern_.nodes[edge.ends[side]].slot;
  const Slot end = pattern_.nodes[edge.ends[1 - side]].slot;
  Slots read{source};
  if (has_target) read.push_back(end);
  read.insert(read.end(), link.imports().begin(), link.imports().end());
  LevelId parent = stream_.unite(view(read));

  const bool may_merge =
      !has_target && !stream_.is_subplan() && stream_.rows(parent) > 1 &&
      std::ranges::none_of(stream_.bound_slots(), [&](Slot slot) { return is_read_later(slot, edge); });
  paths::SearchSpec spec = link.choose_search(side, has_target, may_merge, context_);
  if (spec.merges_sources) {
    stream_.flatten(view(read), true);
    parent = root_level;
  } else if (!has_target) {
    parent = level_to_grow(edge.ends[1 - side], parent);
  }
  spec.level = parent;
  spec.source = source;
  spec.found = stream_.found;
  if (has_target) spec.into = end;
  if (!has_target && is_read_later(end, edge)) spec.target = end;

  const double sources = stream_.visits(parent);
  const bool lists_all = spec.selector == PathSelector::All;
  double paths =
      lists_all ? estimate.walks : estimate.ends * (spec.algorithm == Algorithm::Count || spec.count ? 2 : 1);
  double results = spec.algorithm == Algorithm::List || spec.lists_paths() ? paths : std::min(paths, 2 * estimate.ends);
  double cost = sources * search_cost(spec, estimate, has_target);
  if (has_target) {
    paths /= std::max(estimate.targets, 1.0);
    results = paths = std::max(paths, std::min(estimate.ends, 1.0) * 0.05);
  }
  if (!spec.target && !spec.lists_paths()) results = std::min(results, 1.0);
  if (spec.merges_sources) {
    const double searches = 1 + (sources / context_.settings.batch_size);
    cost = std::min(cost - (sources * 140), searches * 3 * estimate.all_arcs);
    results = std::min(results, searches * estimate.targets / sources);
  }
  if ((spec.wants_one() || stream_.found) && !has_target) cost = std::min(cost, sources * 1000);

  const LevelId level = stream_.add_level(parent, results);
  const bool has_weights = spec.algorithm == Algorithm::Count || spec.algorithm == Algorithm::TwoSided || !spec.target;
  if (spec.counts_matter && has_weights && !spec.lists_paths())
    stream_.weigh(level, std::max(paths / std::max(results, 1e-9), 1.0));
  if (spec.target) stream_.bind({.slot = end, .level = level});
  for (const paths::Output& output : spec.outputs) stream_.bind({.slot = output.column.slot, .level = level});
  cost += stream_.rows(level) * (spec.lists_paths() ? 30 : 1);

  stream_.emit(level, cost, [&] {
    link.add_formulas(spec, context_);
    Stage stage{.name = name_of(spec), .detail = detail_of(spec, end, context_), .adds_level = true};
    plan_subqueries(spec, stream_, stage.subplan);
    const bool can_be_shared = spec.algorithm == Algorithm::List && !spec.ambiguous && !spec.wants_one() && !spec.found;
    auto made = std::make_shared<const paths::SearchSpec>(std::move(spec));
    if (can_be_shared) {
      stage.source = [made](Row morsel_rows) { return paths::make_search(made, morsel_rows != 0); };
    } else {
      stage.plan = paths::make_search(std::move(made), false);
    }
    return stage;
  });
}

}  // namespace sheaf::planner
