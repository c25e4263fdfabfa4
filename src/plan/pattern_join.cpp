// The move that joins a part of a pattern which no edge connects to the rest.

#include <algorithm>

#include "plan/lower_expression.h"
#include "plan/pattern_costs.h"
#include "plan/pattern_lowering.h"

namespace sheaf::planner {

void PatternLowering::join(Mask part) {
  const Goal inner{.kind = Goal::Kind::Join, .scope = part};
  const Route& route = finder_.route_to(inner);
  const auto is_inside = [&](Slot slot) { return (pattern_.nodes_of(slot) & part) != 0; };

  std::vector<ExprPtr> build_keys;
  std::vector<Slot> probe_keys;
  Indexes used;
  double matches = route.flat_rows;
  for (const std::size_t index : Indexes(pending_predicates_)) {
    const Pattern::Predicate& predicate = pattern_.predicates[index];
    if (!is_call(*predicate.expr, "=") || predicate.has_subquery) continue;
    ExprPtr build = predicate.expr->arguments[0];
    ExprPtr probe = predicate.expr->arguments[1];
    if (std::ranges::any_of(slots_read(*probe), is_inside)) std::swap(build, probe);
    if (build->type.id() != probe->type.id() || build->type.is_nested() || build->type.id() == TypeId::Null ||
        !std::ranges::all_of(slots_read(*build), is_inside) || std::ranges::any_of(slots_read(*probe), is_inside)) {
      continue;
    }
    remove(pending_predicates_, index);
    used.push_back(index);
    matches *= selectivity(context_, *predicate.expr);
    build_keys.push_back(build);
    probe_keys.push_back(lower_value(stream_, probe));
  }

  // Whatever the build side could count away, nothing outside it reads.
  SlotSet carried;
  for_each_node(pattern_.needed & part, [&](std::size_t node) { carried.insert(pattern_.nodes[node].slot); });
  for (const Pattern::Edge& edge : pattern_.edges) {
    if (!includes(part, edge.nodes())) continue;
    std::ranges::copy_if(edge.slots, std::inserter(carried, carried.end()),
                         [&](Slot slot) { return pattern_.demanded->contains(slot); });
  }
  for (std::size_t index = 0; index < pattern_.predicates.size(); ++index) {
    const Pattern::Predicate& predicate = pattern_.predicates[index];
    if (inner.covers(predicate.nodes, predicate.reads_outside) || std::ranges::contains(used, index)) continue;
    std::ranges::copy_if(predicate.slots, std::inserter(carried, carried.end()), is_inside);
  }

  const bool counts = carried.empty() && context_.allows(Switch::FoldCounts);
  LevelId parent = stream_.unite(probe_keys);
  if (!counts) parent = level_to_grow(first_of(part), parent);
  double cost =
      route.cost + pipeline_cost + (route.flat_rows * 12) + (stream_.rows(parent) * (4 + miss_cost(route.flat_rows)));
  const LevelId level = counts ? parent : stream_.add_level(parent, matches);
  if (counts) expect_count(stream_, level, use_for(false), matches);
  for (const Slot slot : carried) stream_.bind({.slot = slot, .level = level});
  cost += stream_.rows(level) * 2;
  stream_.emit(level, cost, [&] {
    Stream build = follow(inner).stream;
    SlotSet kept = carried;
    std::vector<TypedSlot> keys;
    for (const ExprPtr& key : build_keys) kept.insert(keys.emplace_back(context_.typed(lower_value(build, key))).slot);
    build.flatten(std::vector(kept.begin(), kept.end()), false);
    const std::vector<Slot> payload(carried.begin(), carried.end());
    std::vector<TypedSlot> columns;
    for (const Slot slot : payload) columns.push_back(context_.typed(slot));
    const BridgeId bridge = context_.add_bridge();
    build.finish(bridge, make_join_build(std::move(keys), std::move(columns)),
                 {.name = "HashTable", .detail = context_.names_of(payload), .estimated_rows = route.flat_rows},
                 route.flat_rows * 4);
    return Stage{.name = counts ? "CountJoin" : "HashJoin",
                 .detail = probe_keys.empty() ? "every row" : "on " + context_.names_of(probe_keys),
                 .plan = counts ? make_join_count(bridge, parent, probe_keys, use_for(false))
                                : make_join_probe(bridge, parent, probe_keys, payload),
                 .adds_level = !counts};
  });
}

}  // namespace sheaf::planner
