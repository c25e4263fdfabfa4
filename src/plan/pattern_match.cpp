// Lowers a Match: onwards from the rows in hand, or from scratch with those rows as weights on one node.

#include <algorithm>

#include "plan/estimate.h"
#include "plan/pattern_lowering.h"

namespace sheaf::planner {
namespace {

/// One way to go about a match, and the cheapest route found for it.
class Attempt {
 public:
  Attempt(const logical::Match& match, const Stream& stream, const Demand& demand, std::optional<Pattern::Pivot> pivot)
      : pattern_(match, stream, demand), finder_(pattern_, stream.context()), goal_{.scope = pattern_.all} {
    pattern_.pivot = pivot;
    if (pivot) pattern_.correlated |= bit(pivot->node);
    Progress start{.stream = stream.sketch()};
    PatternLowering(finder_, goal_, start).begin();
    route_ = finder_.search(goal_, start);
  }

  [[nodiscard]] const Pattern& pattern() const { return pattern_; }
  [[nodiscard]] double cost() const { return route_.cost; }

  Stream lower(Stream stream) {
    Progress progress{.stream = std::move(stream)};
    PatternLowering(finder_, goal_, progress).begin();
    for (const Move& move : route_.moves) PatternLowering(finder_, goal_, progress).apply(move);
    return std::move(progress.stream);
  }

 private:
  Pattern pattern_;
  RouteFinder finder_;
  Goal goal_;
  Route route_;
};

/// The pattern's one bound node, if nothing else of the rows in hand is read again.
std::optional<std::size_t> find_pivot(const Stream& stream, const logical::Match& match, const Pattern& pattern) {
  const Context& context = stream.context();
  if (!context.allows(Switch::NodeWeights) || !context.allows(Switch::ReorderPatterns) || context.mode.cautious ||
      stream.is_subplan() || !std::has_single_bit(pattern.given) || pattern.given == pattern.all ||
      std::ranges::any_of(stream.stages(), &Stage::unrepeatable)) {
    return std::nullopt;
  }
  SlotSet read = *pattern.demanded;
  logical::for_each_expression(match, [&](const ExprPtr& expr) { add_reads(*expr, read); });
  const Slot node = pattern.nodes[first_of(pattern.given)].slot;
  read.erase(node);
  if (!context.facts[node].never_null || !stream.bound_among(read).empty()) return std::nullopt;
  return first_of(pattern.given);
}

}  // namespace

void lower_match(Stream& stream, const logical::Match& match, const Demand& demand) {
  constexpr double worth_another_attempt = 100'000;
  Context& context = stream.context();
  const std::uint32_t seed = context.settings.plan_seed;
  Attempt onwards(match, stream, demand, std::nullopt);
  const double onward_cost = onwards.cost() - stream.cost();
  const std::optional<std::size_t> pivot = onward_cost > worth_another_attempt || seed % 3 == 1
                                               ? find_pivot(stream, match, onwards.pattern())
                                               : std::nullopt;
  if (pivot) {
    const Slot node = onwards.pattern().nodes[*pivot].slot;
    const double rows = stream.rows(stream.find(node)->level);
    const BridgeId bridge = context.add_bridge();
    Stream fresh(context);
    fresh.threshold = stream.threshold;
    Attempt anew(match, fresh, demand, Pattern::Pivot{.node = *pivot, .weights = bridge, .rows = stream.flat_rows()});
    const TableSet& tables = context.facts[node].tables;
    const double weights_cost = (2 * rows) + (2.5 * count_rows(context.schema, TypeId::Node, tables));
    if (seed != 0 || anew.cost() + weights_cost < onward_cost) {
      stream.finish(bridge, make_sink(NodeWeightsSpec{.node = node, .tables = tables}),
                    {.name = "NodeWeights", .detail = "(" + context.name_of(node) + ")", .estimated_rows = rows}, rows);
      stream = anew.lower(std::move(fresh));
      return;
    }
  }
  stream = onwards.lower(std::move(stream));
}

}  // namespace sheaf::planner
