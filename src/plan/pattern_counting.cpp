// The moves that intersect neighbour lists, or count matches without listing them.

#include <fmt/ranges.h>

#include <algorithm>

#include "exec/two_hop_count.h"
#include "plan/lower_expression.h"
#include "plan/pattern_costs.h"
#include "plan/pattern_lowering.h"
#include "plan/pattern_moves.h"

namespace sheaf::planner {

namespace {

Stage count_stage(std::string name, std::string detail, TwoHopCountSpec spec, CountUse use) {
  const auto make = [spec = std::move(spec)](LevelId level, CountUse final_use) {
    TwoHopCountSpec placed = spec;
    placed.level = level;
    placed.use = final_use;
    return make_operator(std::move(placed));
  };
  return {.name = std::move(name), .detail = std::move(detail), .count = make, .use = use};
}

}  // namespace

/// The neighbour lists that meet in one node.
struct PatternLowering::Intersecting {
  struct List {
    const Way* way;
    double length;
    const Way* back = nullptr;  ///< The same edges from the other end.
  };
  boost::container::small_vector<List, 3> required;
  boost::container::small_vector<List, 1> forbidden;
  Slots excluded;
  Slots read;
  std::size_t node = 0;
  double matches = 1;

  [[nodiscard]] bool is_degree() const { return required.size() == 1 && forbidden.empty(); }

  [[nodiscard]] double cost_per_row(const Stream& stream, LevelId level) const {
    double seeking = 0;
    boost::container::small_vector<const List*, 4> lists;
    for (const List& list : required) lists.push_back(&list);
    for (const List& list : forbidden) lists.push_back(&list);
    for (const List* list : lists) seeking += 10 + (4 * stream.access_cost(list->way->traversal.from, level));
    double best = 1e30;
    for (const List& streamed : required) {
      double cost = 0;
      for (const List* probed : lists) {
        if (probed == &streamed) continue;
        const double marking = probed->length / stream.repeats(probed->way->traversal.from, level);
        cost += std::min(marking + (0.4 * streamed.length), 2 * search_cost(*probed->way) * streamed.length);
      }
      best = std::min(best, cost);
    }
    return seeking + best;
  }

  /// Of counting two lists by tallying the paths from the node of one, which repeats, along the other backwards.
  [[nodiscard]] double tallying_cost(const Stream& stream, LevelId level, std::size_t side, double rows) const {
    if (required.size() != 2 || !forbidden.empty() || !excluded.empty()) return 1e30;
    const List& first = required[side];
    const double per_middle = 2 + miss_cost(rows) + (4 * required[1 - side].back->fan_out);
    return 4 + ((100 + (first.length * per_middle)) / stream.repeats(first.way->traversal.from, level));
  }

  [[nodiscard]] Intersection spec(const TableSet& tables) const {
    Intersection made{.excluded = {excluded.begin(), excluded.end()}, .tables = tables};
    for (const List& list : required) made.required.push_back(list.way->traversal);
    for (const List& list : forbidden) made.forbidden.push_back(list.way->traversal);
    return made;
  }

  [[nodiscard]] std::string describe(const PatternLowering& lowering) const {
    const Slot slot = lowering.pattern_.nodes[node].slot;
    std::vector<std::string> parts;
    for (const List& list : required) parts.push_back(lowering.describe(list.way->traversal, slot));
    for (const List& list : forbidden) parts.push_back("not " + lowering.describe(list.way->traversal, slot));
    if (!excluded.empty()) parts.push_back("other than " + lowering.context_.names_of(view(excluded)));
    return fmt::to_string(fmt::join(parts, ", "));
  }
};

PatternLowering::Intersecting PatternLowering::plan_intersection(std::size_t node) {
  Intersecting found{.node = node};
  const double rows = std::max(pattern_.nodes[node].rows, 1.0);
  for (const std::size_t index : Indexes(pending_edges_)) {
    const Pattern::Edge& edge = pattern_.edges[index];
    if (edge.nodes() == bit(node) || edge.link) continue;
    remove(pending_edges_, index);
    const std::size_t from = edge.other_end(node);
    const double length = fan_out(edge, from);
    found.matches *=
        found.required.empty() ? length : std::max(length / rows, std::min(length, 1.0) * least_closing_share);
    found.required.push_back({.way = &edge.way_from(from), .length = length, .back = &edge.way_from(node)});
    found.read.push_back(pattern_.nodes[from].slot);
  }
  for (const std::size_t index : Indexes(pending_predicates_)) {
    const Pattern::Predicate& predicate = pattern_.predicates[index];
    if (!is_absorbable(predicate, goal_, node, progress_.bound)) continue;
    remove(pending_predicates_, index);
    const std::size_t other = first_of(predicate.nodes & ~bit(node));
    found.read.push_back(pattern_.nodes[other].slot);
    if (predicate.absent) {
      const Way& way = predicate.absent->way_from(other);
      found.forbidden.push_back({.way = &way, .length = way.fan_out});
    } else {
      found.excluded.push_back(pattern_.nodes[other].slot);
    }
  }
  return found;
}

void PatternLowering::intersect(std::size_t index) {
  const Pattern::Node& node = pattern_.nodes[index];
  const Intersecting lists = plan_intersection(index);
  const LevelId parent = level_to_grow(index, stream_.unite(view(lists.read)));
  const double cost = stream_.rows(parent) * ((1.3 * lists.cost_per_row(stream_, parent)) + (4 * lists.matches));
  const LevelId level = stream_.add_level(parent, lists.matches);
  stream_.weighted = true;
  stream_.bind({.slot = node.slot, .level = level});
  stream_.emit(level, cost, [&] {
    IntersectSpec spec{.intersection = lists.spec(node.tables), .node = node.slot};
    spec.intersection.level = parent;
    return Stage{.name = "Intersect", .detail = lists.describe(*this), .plan = make_operator(spec), .adds_level = true};
  });
}

void PatternLowering::count(std::size_t index, Mask part) {
  const Pattern::Node& node = pattern_.nodes[index];
  const Goal inner{.kind = Goal::Kind::Reached, .scope = part, .root = index};
  const Route* route = needs_weights(pattern_, inner) ? &finder_.route_to(inner) : nullptr;
  if (route != nullptr && route->exactly_one) route = nullptr;
  const Intersecting lists = plan_intersection(index);
  const Way& way = *lists.required[0].way;
  const Slot from = way.traversal.from;
  const bool is_plain = lists.is_degree() && lists.excluded.empty() && route == nullptr;
  // A node that an earlier clause bound may be null, or in a table that the edge would rule out.
  const SlotFacts& facts = context_.facts[from];
  const std::size_t from_node = first_of(pattern_.nodes_of(from));
  const bool from_fits = (pattern_.given & bit(from_node)) == 0 ||
                         (facts.never_null && std::ranges::includes(pattern_.nodes[from_node].tables, facts.tables));
  if (is_plain && way.exactly_one && from_fits) return;

  const LevelId level = stream_.unite(view(lists.read));
  double cost = 0;
  std::optional<Traversal> from_excluded;
  std::optional<TwoHopCountSpec> tallied;
  if (lists.is_degree()) {
    const double access = stream_.access_cost(from, level);
    double excluding = static_cast<double>(lists.excluded.size()) * (search_cost(way) + access);
    if (lists.excluded.size() == 1 && route == nullptr) {
      const Way& back = *lists.required[0].back;
      if (const double marking = marking_cost(back, stream_.repeats(lists.excluded[0], level)); marking < excluding) {
        excluding = marking;
        from_excluded = {.from = lists.excluded[0], .hops = back.traversal.hops};
      }
    }
    cost = 0.7 + (way.hops_per_node * access) + excluding;
    if (route != nullptr) {
      const double each =
          (lists.excluded.empty() ? 0.4 : 1.5) + miss_cost(route->at_most_one ? node.rows / 8 : node.rows);
      cost += (way.to_one ? 0 : way.hops_per_node * 10 * access) + (lists.required[0].length * each);
    }
  } else {
    cost = lists.cost_per_row(stream_, level) * (route != nullptr ? 1.5 : 1);
    for (std::size_t side = 0; side < 2 && route == nullptr; ++side) {
      const double tallying = lists.tallying_cost(stream_, level, side, node.rows);
      if (tallying >= cost && (tallying > 1e20 || context_.settings.plan_seed % 4 != side + 1)) continue;
      cost = tallying;
      tallied = {.first = lists.required[side].way->traversal,
                 .second = lists.required[1 - side].back->traversal.hops,
                 .into = lists.required[1 - side].way->traversal.from};
    }
  }
  cost = (cost * stream_.rows(level)) + (route != nullptr ? route->cost + pipeline_cost : 0);

  const CountUse use = use_for(lists.is_degree() && way.at_most_one && (route == nullptr || route->at_most_one));
  expect_count(stream_, level, use,
               lists.matches * (route != nullptr ? route->flat_rows / std::max(node.rows, 1.0) : 1));
  stream_.emit(level, cost, [&] {
    if (tallied) return count_stage("CountTwoHops", lists.describe(*this), *tallied, use);
    CountNodesSpec spec{.intersection = lists.spec(node.tables), .from_excluded = from_excluded};
    if (from_excluded) spec.intersection.excluded.clear();
    if (route != nullptr) spec.weights = build_weights(inner);
    return Stage{.name = lists.is_degree() ? "Degree" : "CountIntersection",
                 .detail = lists.describe(*this) + (route != nullptr ? ", weighed" : ""),
                 .count =
                     [spec](LevelId final_level, CountUse final_use) mutable {
                       spec.intersection.level = final_level;
                       spec.use = final_use;
                       return make_operator(spec);
                     },
                 .use = use};
  });
}

void PatternLowering::add_weighing(std::size_t index, const Route& route, const std::function<BridgeId()>& weights) {
  const Pattern::Node& node = pattern_.nodes[index];
  const LevelId level = stream_.cheapest_under(stream_.find(node.slot)->level);
  const double cost = route.cost + pipeline_cost + (stream_.rows(level) * (1 + stream_.access_cost(node.slot, level)));
  const CountUse use = use_for(route.at_most_one);
  expect_count(stream_, level, use, route.flat_rows / std::max(node.rows, 1.0));
  stream_.emit(level, cost, [&] {
    return Stage{.name = "Weigh",
                 .detail = fmt::format("({})", context_.name_of(node.slot)),
                 .count =
                     [slot = node.slot, bridge = weights()](LevelId final_level, CountUse final_use) {
                       return make_operator(WeighSpec{final_level, slot, bridge, final_use});
                     },
                 .use = use};
  });
}

void PatternLowering::weigh(std::size_t anchor, Mask part) {
  const Goal inner{.kind = Goal::Kind::HangsFrom, .scope = part | bit(anchor), .root = anchor};
  add_weighing(anchor, finder_.route_to(inner), [&] { return build_weights(inner); });
}

void PatternLowering::weigh_pivot(const Pattern::Pivot& pivot) {
  add_weighing(pivot.node, {.flat_rows = pivot.rows}, [&] { return pivot.weights; });
}

Progress PatternLowering::follow(const Goal& goal) {
  Progress progress{.stream = Stream(context_)};
  for (const Move& move : finder_.route_to(goal).moves) PatternLowering(finder_, goal, progress).apply(move);
  return progress;
}

BridgeId PatternLowering::build_weights(const Goal& goal) {
  const Pattern::Node& root = pattern_.nodes[goal.root];
  Stream stream = follow(goal).stream;
  const bool exclusive = stream.only_scan == root.slot;
  const BridgeId bridge = context_.add_bridge();
  const double rows = stream.rows(stream.find(root.slot)->level);
  stream.finish(
      bridge,
      make_sink(NodeWeightsSpec{.node = root.slot,
                                .tables = root.tables,
                                .exclusive = exclusive,
                                .unweighted = exclusive && (!stream.weighted || !pattern_.counts_matter)}),
      {.name = "NodeWeights", .detail = fmt::format("({})", context_.name_of(root.slot)), .estimated_rows = root.rows},
      rows);
  return bridge;
}

}  // namespace sheaf::planner
