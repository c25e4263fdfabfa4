#include "plan/path_link.h"

#include <algorithm>
#include <numeric>

#include "plan/estimate.h"
#include "plan/path_compiler.h"

namespace sheaf::planner {
namespace {

using logical::PathOutput;
using logical::PathTerm;
using paths::Algorithm;
using paths::ClosedWalks;

/// Follows the expected numbers of walks, and of vertices, from one source through the layers.
class Estimator {
 public:
  Estimator(const paths::Program& program, const Context& context) : program_(program), context_(context) {}

  Link::Estimate run(double sources) {
    constexpr std::uint64_t longest_followed = 24;
    std::vector<Level> levels(program_.layers.size());
    std::vector<double> seen(levels.size());
    for (const paths::ProgramStep& step : program_.steps) {
      if (step.hop) continue;
      const double share = passing_share(step) * rows(step.from) / std::max(sources, 1.0);
      levels[step.to] = {
          .walks = levels[step.to].walks + share, .distinct = share, .fresh = share, .all = rows(step.to)};
    }
    for (paths::LayerId id = 0; id < levels.size(); ++id) found_.targets += program_.layers[id].accepts ? rows(id) : 0;
    for (std::uint64_t depth = 0;; ++depth) {
      for (paths::LayerId id = 0; id < levels.size(); ++id) {
        Level& level = levels[id];
        level.distinct = std::min(level.distinct, rows(id));
        level.all = std::min(level.all, rows(id));
        level.fresh = std::min(level.fresh, rows(id) - seen[id]);
        seen[id] += level.fresh;
        if (!program_.layers[id].accepts) continue;
        found_.walks += level.walks;
        found_.ends += level.fresh;
      }
      if (depth == std::min(program_.max_length, longest_followed)) return found_;
      levels = next_level(levels, depth);
    }
  }

 private:
  struct Level {
    double walks = 0;
    double distinct = 0;
    double fresh = 0;
    double all = 0;
  };

  [[nodiscard]] double rows(paths::LayerId layer) const {
    return std::max<double>(context_.schema.nodes[program_.layers[layer].table].live_rows(), 1);
  }

  [[nodiscard]] double passing_share(const paths::ProgramStep& step) const {
    double share = 1;
    for (const paths::Action& action : program_.transitions[step.transition].actions) {
      if (action.kind == paths::Action::Kind::Test) share *= selectivity(context_, *program_.formulas[action.index]);
    }
    return share;
  }

  std::vector<Level> next_level(const std::vector<Level>& levels, std::uint64_t depth) {
    constexpr double most_walks = 1e15;
    std::vector<Level> next(levels.size());
    for (const paths::ProgramStep& step : program_.steps) {
      const Level& from = levels[step.from];
      if (!step.hop || from.all == 0) continue;
      const EdgeTable& table = context_.schema.edges[step.hop->edges];
      const DegreeStatistics& degrees = table.degrees(step.hop->direction);
      const double mean = table.live_rows() / rows(step.from);
      // A walk that came in by an edge has likelier come to a hub, unless that edge was the only way in.
      const bool both_fan_out = table.in_degrees.max > 1 && table.out_degrees.max > 1;
      const double hubs =
          depth != 0 && both_fan_out ? degrees.sum_of_squares / std::max<double>(table.live_rows(), 1) : 0;
      const double fan_out = std::max(mean, hubs);
      const auto arcs = [&](double nodes) { return std::min<double>(nodes * fan_out, table.live_rows()); };
      const double share = passing_share(step);
      found_.to_one &= degrees.max <= 1;
      found_.walk_arcs += from.walks * fan_out;
      found_.count_arcs += arcs(from.distinct);
      found_.reach_arcs += arcs(from.fresh);
      found_.all_arcs += arcs(from.all);
      Level& to = next[step.to];
      to = {.walks = std::min(to.walks + (from.walks * fan_out * share), most_walks),
            .distinct = to.distinct + (arcs(from.distinct) * share),
            .fresh = to.fresh + (arcs(from.fresh) * share),
            .all = to.all + (from.all * mean * share)};
    }
    return next;
  }

  const paths::Program& program_;
  const Context& context_;
  Link::Estimate found_;
};

paths::Output to_search_output(const PathOutput& output, const Context& context) {
  return {.kind = static_cast<paths::Output::Kind>(output.kind),
          .column = context.typed(output.slot),
          .source = output.source};
}

/// The one part of a sequence that has edges, if there is only one.
const PathTerm* only_crossing(const PathTerm& sequence) {
  const auto crosses = [](const PathTerm& part) { return part.kind == PathTerm::Kind::Edge || !part.parts.empty(); };
  return std::ranges::count_if(sequence.parts, crosses) == 1 ? &*std::ranges::find_if(sequence.parts, crosses)
                                                             : nullptr;
}

}  // namespace

Link::Link(const logical::PathLink& written, const std::array<TableSet, 2>& tables, std::vector<PathOutput> outputs,
           bool counts_matter, Context& context)
    : written_(written),
      outputs_(std::move(outputs)),
      imports_(logical::outside_reads(written)),
      counts_matter_(counts_matter),
      only_ends_(!counts_matter && outputs_.empty() && context.allows(Switch::PathReach)) {
  SlotSet read;
  for (const ExprPtr& condition : written.final_conditions) add_reads(*condition, read);
  std::ranges::copy_if(written.outputs, std::back_inserter(checked_),
                       [&](const PathOutput& output) { return read.contains(output.slot); });
  std::vector<PathOutput> made = outputs_;
  made.append_range(checked_);

  const bool has_costs = written.selector == PathSelector::Cheapest && !only_ends_;
  bool fallible = has_costs;
  logical::for_each_link_expression(written, [&](const ExprPtr& expr) { fallible |= context.effects(*expr).fallible; });
  as_written_ = fallible && context.mode.cautious;
  context.plan.speculative |= fallible && !context.mode.cautious;

  for (std::size_t side = 0; side < 2 && !(as_written_ && programs_[0]); ++side) {
    programs_[side] = compile_path({.link = written,
                                    .schema = context.schema,
                                    .reversed = side == 1,
                                    .from = tables[side],
                                    .to = tables[1 - side],
                                    .outputs = made,
                                    .has_costs = has_costs});
    if (!programs_[side]) continue;
    estimates_[side] = Estimator(*programs_[side], context).run(count_rows(context.schema, TypeId::Node, tables[side]));
  }
  if (!programs_[0] && !programs_[1]) {
    throw Error(status::not_supported,
                "conditions inside this path search read variables both before and after their own part", written.span,
                "let them read only variables on one side, or the ends of the whole pattern");
  }
}

bool Link::is_plain() const {
  return written_.final_conditions.empty() &&
         std::ranges::all_of(written_.sub_paths, [](PathMode mode) { return mode == PathMode::Walk; });
}

/// If the link repeats one edge, at least once or not at all, a cycle can be cut out of any walk. So the best walks
/// between two nodes keep to every mode, and only those back to the source may not.
std::optional<ClosedWalks> Link::closed_walks(const paths::Program& program) const {
  if (written_.mode == PathMode::Walk && !written_.different_edges) return ClosedWalks::Keep;
  const PathTerm* repeat = only_crossing(written_.term);
  if (repeat == nullptr || repeat->kind != PathTerm::Kind::Repeat || repeat->min > 1 || program.has_registers) {
    return std::nullopt;
  }
  const PathTerm* edge = only_crossing(repeat->parts[0]);
  if (edge == nullptr || edge->kind != PathTerm::Kind::Edge) return std::nullopt;
  if (repeat->min == 0) return ClosedWalks::Keep;
  if (written_.mode == PathMode::Acyclic) return ClosedWalks::Drop;
  SlotSet followed_forward;
  for (const paths::ProgramStep& step : program.steps) {
    if (step.hop && step.hop->direction == Direction::Forward) followed_forward.insert(step.hop->edges);
  }
  const bool can_turn_back = std::ranges::any_of(program.steps, [&](const paths::ProgramStep& step) {
    return step.hop && step.hop->direction == Direction::Backward && followed_forward.contains(step.hop->edges);
  });
  const bool is_trail = written_.mode == PathMode::Trail || written_.different_edges;
  return is_trail && can_turn_back ? ClosedWalks::SearchAgain : ClosedWalks::Keep;
}

void Link::choose_for_all(paths::SearchSpec& spec, const Estimate& estimate, bool may_merge, Context& context) const {
  constexpr std::uint64_t longest_listed = 2;
  spec.algorithm = Algorithm::List;
  if (spec.lists_paths() || !context.allows(Switch::PathCounts)) return;
  if (!is_plain() || spec.mode != PathMode::Walk || spec.different_edges || spec.ambiguous || spec.must_be_finite) {
    return context.decline("path_counts: the paths must be listed to check their mode, conditions or repeats");
  }
  const bool walks_meet = spec.program->max_length > longest_listed && !estimate.to_one;
  if (walks_meet || (may_merge && !estimate.to_one) || context.settings.plan_seed % 2 == 1)
    spec.algorithm = Algorithm::Count;
}

void Link::choose_for_selector(paths::SearchSpec& spec, bool has_target, Context& context) const {
  const bool is_restricted = spec.mode != PathMode::Walk || spec.different_edges;
  const bool takes_several = spec.count != nullptr && !only_ends_;
  const bool counts = takes_several || spec.selector == PathSelector::ShortestGroups;
  const std::optional<ClosedWalks> closed = closed_walks(*spec.program);
  if (!is_plain() || !closed || (takes_several && (is_restricted || spec.selector == PathSelector::Cheapest)) ||
      (counts && spec.ambiguous) || (is_restricted && !context.allows(Switch::PathReach))) {
    spec.algorithm = Algorithm::Ranked;
    return;
  }
  spec.closed_walks = *closed;
  if (spec.selector == PathSelector::Cheapest) {
    spec.algorithm = Algorithm::Cheapest;
  } else if (has_target && spec.two_sided && !takes_several) {
    spec.algorithm = Algorithm::TwoSided;
  } else {
    spec.algorithm = counts ? Algorithm::Count : Algorithm::Reach;
  }
}

paths::SearchSpec Link::choose_search(std::size_t side, bool has_target, bool may_merge, Context& context) const {
  constexpr std::uint64_t longest_listed_for_ends = 2;
  const paths::Program& program = *programs_[side];
  const bool may_reverse = !program.has_registers && !as_written_;
  paths::SearchSpec spec{.program = programs_[side],
                         .counts_matter = counts_matter_,
                         .selector = only_ends_ ? PathSelector::Shortest : written_.selector,
                         .count = written_.count,
                         .mode = written_.mode,
                         .different_edges = written_.different_edges,
                         .must_be_finite = written_.must_be_finite,
                         .ambiguous = written_.ambiguous,
                         .span = written_.span,
                         .imports = imports_,
                         .two_sided = may_reverse && context.allows(Switch::TwoSidedSearch),
                         .bottom_up = context.allows(Switch::BottomUpSearch)};
  for (const PathOutput& output : outputs_) spec.outputs.push_back(to_search_output(output, context));
  if (spec.selector != PathSelector::All) choose_for_selector(spec, has_target, context);
  if (written_.selector == PathSelector::All && only_ends_) {
    // Short paths are listed faster than they are ranked.
    const bool ranks = spec.algorithm == Algorithm::Ranked || spec.closed_walks == ClosedWalks::SearchAgain;
    if (ranks && (program.max_length <= longest_listed_for_ends || spec.must_be_finite)) {
      spec.selector = PathSelector::All;
      spec.closed_walks = ClosedWalks::Keep;
    }
  }
  if (spec.selector == PathSelector::All) choose_for_all(spec, estimates_[side], may_merge, context);

  const bool shares_work = context.allows(Switch::MultiSourceSearch) && !has_target && imports_.empty() &&
                           spec.closed_walks == ClosedWalks::Keep;
  const bool is_additive = spec.algorithm == Algorithm::Count && spec.selector == PathSelector::All;
  spec.merges_sources = shares_work && may_merge && (is_additive || (spec.algorithm == Algorithm::Reach && only_ends_));
  spec.multi_source = shares_work && !spec.merges_sources && spec.algorithm == Algorithm::Reach &&
                      !spec.lists_paths() && !program.has_registers && !program.targets_repeat;
  return spec;
}

void Link::add_formulas(paths::SearchSpec& spec, const Context& context) const {
  spec.formulas = spec.program->formulas;
  spec.formulas.append_range(written_.final_conditions);
  spec.formula_plans.resize(spec.formulas.size());
  for (const PathOutput& output : checked_) spec.checked.push_back(to_search_output(output, context));
}

}  // namespace sheaf::planner
