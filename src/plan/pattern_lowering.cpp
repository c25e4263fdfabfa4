#include "plan/pattern_lowering.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "graph/element_functions.h"
#include "graph/stored_node.h"
#include "plan/estimate.h"
#include "plan/lower_expression.h"
#include "plan/pattern_costs.h"

namespace sheaf::planner {

bool is_unweighted_scan(const Stream& stream, Slot root) { return stream.only_scan == root && !stream.weighted; }

void PatternLowering::begin() {
  progress_.bound = progress_.done = pattern_.given;
  for_each_node(pattern_.given, [&](std::size_t index) {
    // An edge checks the tables of its ends, and that they are not null.
    const Pattern::Node& node = pattern_.nodes[index];
    const SlotFacts& facts = context_.facts[node.slot];
    if (!node.edges.empty() || (facts.never_null && std::ranges::includes(node.tables, facts.tables))) return;
    lower_filter(stream_, make_in_tables(context_.column(node.slot), node.tables, context_.schema));
  });
  for (std::size_t i = 0; i < pattern_.edges.size(); ++i) {
    if (includes(pattern_.given, pattern_.edges[i].nodes())) pending_edges_.push_back(i);
  }
  for (std::size_t i = 0; i < pattern_.predicates.size(); ++i) {
    if (includes(pattern_.given, pattern_.predicates[i].nodes)) pending_predicates_.push_back(i);
  }
  settle();
}

void PatternLowering::apply(const Move& move) {
  const Mask done = progress_.done | move.nodes;
  const auto is_due = [&](Mask nodes) { return (nodes & move.nodes) != 0 && includes(done, nodes); };
  // What lies within a part that another stream matches is that stream's business.
  Goal inner{.kind = Goal::Kind::Join, .scope = 0};
  if (move.kind == Move::Kind::Count || move.kind == Move::Kind::Join) inner.scope = move.nodes;
  if (move.kind == Move::Kind::Weigh) inner.scope = move.nodes | bit(move.node);
  for (std::size_t i = 0; i < pattern_.edges.size(); ++i) {
    const Mask nodes = pattern_.edges[i].nodes();
    if (is_due(nodes) && goal_.covers(nodes) && !inner.covers(nodes)) pending_edges_.push_back(i);
  }
  for (std::size_t i = 0; i < pattern_.predicates.size(); ++i) {
    const Pattern::Predicate& predicate = pattern_.predicates[i];
    if (is_due(predicate.nodes) && goal_.covers(predicate.nodes, predicate.reads_outside) &&
        !inner.covers(predicate.nodes, predicate.reads_outside)) {
      pending_predicates_.push_back(i);
    }
  }

  charge_for_outside(move);
  switch (move.kind) {
    case Move::Kind::Scan:
      scan(move.node);
      break;
    case Move::Kind::Lookup:
      look_up(move.node);
      break;
    case Move::Kind::Index:
      if (const Pattern::IndexAccess& access = pattern_.indexed[move.access];
          access.edge && access.conditions.empty()) {
        scan_edges(*access.edge);
      } else {
        search_index(access);
      }
      break;
    case Move::Kind::Expand:
      expand(move.node, move.edge);
      break;
    case Move::Kind::Intersect:
      intersect(move.node);
      break;
    case Move::Kind::Count:
      count(move.node, move.nodes);
      break;
    case Move::Kind::Weigh:
      weigh(move.node, move.nodes);
      break;
    case Move::Kind::Join:
      join(move.nodes);
      break;
  }
  progress_.done = done;
  if (move.kind != Move::Kind::Count && move.kind != Move::Kind::Weigh) progress_.bound |= move.nodes;
  if (pattern_.pivot && (move.nodes & bit(pattern_.pivot->node)) != 0) weigh_pivot(*pattern_.pivot);
  settle();
}

void PatternLowering::settle() {
  offer_threshold(stream_);
  test_ready_predicates(false);
  for (const std::size_t edge : std::exchange(pending_edges_, {})) {
    close(pattern_.edges[edge]);
    test_ready_predicates(false);
  }
  test_ready_predicates(true);
  // Conditions are seldom independent, and all plans for no rows look alike.
  for (LevelId level = 0; level < stream_.level_count(); ++level) {
    if (stream_.rows(level) < 1) stream_.narrow(level, 1 / stream_.rows(level));
  }
  check(pending_predicates_.empty(), "a predicate of a pattern was left out");
  if (!context_.allows(Switch::Factorize)) stream_.flatten(true);
}

void PatternLowering::test_ready_predicates(bool subqueries_too) {
  for (const std::size_t index : Indexes(pending_predicates_)) {
    const Pattern::Predicate& predicate = pattern_.predicates[index];
    if ((predicate.has_subquery && !subqueries_too) ||
        !std::ranges::all_of(predicate.slots, [&](Slot slot) { return stream_.is_bound(slot); })) {
      continue;
    }
    remove(pending_predicates_, index);
    lower_filter(stream_, predicate.expr);
  }
}

std::string PatternLowering::describe(const Traversal& traversal, Slot to) const {
  boost::container::flat_set<std::string> labels;
  boost::container::flat_set<Direction> directions;
  for (const Hop& hop : traversal.hops) {
    labels.insert(context_.schema.edges[hop.edges].name());
    directions.insert(hop.direction);
  }
  const auto only = [&](Direction way) { return directions.size() == 1 && directions.contains(way); };
  return fmt::format("({}){}-[:{}]-{}({})", context_.name_of(traversal.from), only(Direction::Backward) ? "<" : "",
                     fmt::join(labels, "|"), only(Direction::Forward) ? ">" : "", context_.name_of(to));
}

/// A new level goes under those that will be read together with it, or with what is reached through it.
LevelId PatternLowering::level_to_grow(std::size_t node, LevelId level) const {
  const Mask ahead = pattern_.component(node, goal_.scope & ~progress_.done);
  for (const Pattern::Tie& tie : pattern_.ties) {
    if ((tie.nodes & ahead) == 0) continue;
    for (const Slot slot : tie.slots) {
      const Stream::Binding* binding = stream_.find(slot);
      if (binding != nullptr && stream_.is_above(level, binding->level)) level = binding->level;
    }
  }
  return stream_.cheapest_under(level);
}

double PatternLowering::fan_out(const Pattern::Edge& edge, std::size_t from) const {
  const Way& way = edge.way_from(from);
  for (const std::size_t index : pattern_.nodes[from].edges) {
    const Pattern::Edge& earlier = pattern_.edges[index];
    if (&earlier == &edge || !includes(progress_.bound, earlier.nodes())) continue;
    const auto same_lists = [](const Hop& left, const Hop& right) {
      return left.edges == right.edges && left.direction == right.direction;
    };
    const std::vector<Hop>& hops = earlier.way_from(from).traversal.hops;
    if (std::ranges::find_first_of(hops, way.traversal.hops, same_lists) != hops.end()) return way.hub_fan_out;
  }
  return way.fan_out;
}

CountUse PatternLowering::use_for(bool at_most_one) const {
  return {.kind = pattern_.counts_matter && !at_most_one ? CountUse::Kind::Weight : CountUse::Kind::Semi};
}

void PatternLowering::scan(std::size_t index) {
  constexpr double batch_cost = 400;
  const Pattern::Node& node = pattern_.nodes[index];
  stream_.flatten(false);
  const double inputs = stream_.rows(root_level);
  stream_.become_scan(node.slot, node.rows);
  const double cost = (inputs * batch_cost) + (stream_.rows(root_level) * 0.2);
  const auto what = [&] {
    std::vector<std::string> names;
    for (const TableId table : node.tables) names.push_back(context_.schema.nodes[table].name());
    return fmt::format("({}:{})", context_.name_of(node.slot), fmt::join(names, "|"));
  };
  if (context_.schema.lazy_provider != nullptr) return scan_outside(index, cost, what);
  if (context_.schema.pushdown != nullptr && scan_remotely(index, cost, what)) return;
  stream_.emit(root_level, cost, [&] {
    return Stage{.name = "Scan",
                 .detail = what(),
                 .source = [spec = ScanSpec{.node = node.slot, .tables = node.tables}](Row morsel_rows) mutable {
                   spec.morsel_rows = morsel_rows;
                   return make_operator(spec);
                 }};
  });
}

void PatternLowering::look_up(std::size_t index) {
  const Pattern::Node& node = pattern_.nodes[index];
  const Pattern::KeyAccess& access = *node.key;
  for (const std::size_t predicate : access.predicates) remove(pending_predicates_, predicate);
  if (access.is_node) {
    if (access.is_list) lower_unnest(stream_, {.list = access.values[0], .element = node.slot, .distinct = true});
    if (!access.is_list) lower_value(stream_, access.values[0], node.slot);
    return lower_filter(stream_, make_is_stored_node(context_.column(node.slot), node.tables));
  }
  std::vector<Slot> key;
  if (access.is_list) {
    key.push_back(stream_.new_slot(access.values[0]->type.element(), [] { return "key"; }));
    lower_unnest(stream_, {.list = access.values[0], .element = key[0], .distinct = true});
  } else {
    for (const ExprPtr& value : access.values) key.push_back(lower_value(stream_, value));
  }
  const LevelId level = stream_.unite(key);
  stream_.bind({.slot = node.slot, .level = level});
  stream_.weighted |= access.tables.size() > 1;
  stream_.emit(
      level, stream_.rows(level) * static_cast<double>(access.tables.size()) * (8 + miss_cost(node.rows)), [&] {
        return Stage{.name = "KeyLookup",
                     .detail = fmt::format("({}) by {}", context_.name_of(node.slot), context_.names_of(key)),
                     .plan = make_operator(
                         KeyLookupSpec{.level = level, .node = node.slot, .tables = access.tables, .key = key})};
      });
}

void PatternLowering::expand(std::size_t index, std::size_t edge_index) {
  remove(pending_edges_, edge_index);
  const Pattern::Edge& edge = pattern_.edges[edge_index];
  const std::size_t from = edge.other_end(index);
  if (edge.link) return search_link(edge, edge.ends[0] == from ? 0 : 1, false);
  const Way& way = edge.way_from(from);
  const Slot node = pattern_.nodes[index].slot;
  const bool to_one = way.to_one && context_.allows(Switch::ToOne);
  LevelId parent = stream_.cheapest_under(stream_.find(way.traversal.from)->level);
  if (!to_one) parent = level_to_grow(index, parent);

  const double access = stream_.access_cost(way.traversal.from, parent);
  const double parents = stream_.visits(parent) * way.hops_per_node;
  double cost = 0;
  LevelId level = parent;
  if (to_one) {
    cost = parents * (way.exactly_one ? 0.5 + access : 1.2 + (2 * access));
    stream_.narrow(level, way.fan_out);
    stream_.weighted |= !way.at_most_one;
  } else {
    level = stream_.add_level(parent, fan_out(edge, from), way.hops_per_node);
    cost = (parents * (2.5 + (3 * access))) + (stream_.visits(level) * (edge.read ? 1.8 : 1.0));
  }
  stream_.bind({.slot = node,
                .level = level,
                .in_order = keeps_order(way),
                .repeats = to_one ? stream_.repeats(way.traversal.from, level) : 1});
  if (edge.read) {
    // Edges are stored in the order of their sources.
    const bool in_order =
        stream_.find(way.traversal.from)->in_order &&
        std::ranges::all_of(way.traversal.hops, [](const Hop& hop) { return hop.direction == Direction::Forward; });
    stream_.bind({.slot = edge.slot, .level = level, .in_order = in_order});
  }
  stream_.emit(level, cost, [&] {
    return Stage{.name = to_one ? "Follow" : "Expand",
                 .detail = describe(way.traversal, node),
                 .plan = make_operator(ExpandSpec{.level = parent,
                                                  .traversal = way.traversal,
                                                  .node = node,
                                                  .edge = edge.read ? std::optional(edge.slot) : std::nullopt,
                                                  .to_one = to_one,
                                                  .found = stream_.found}),
                 .adds_level = !to_one};
  });
  filter_by_membership(index);
}

void PatternLowering::close(const Pattern::Edge& edge) {
  if (edge.link) return close_link(edge);
  const std::array ends{pattern_.nodes[edge.ends[0]].slot, pattern_.nodes[edge.ends[1]].slot};
  const LevelId parent = stream_.unite(ends);
  const bool lists = edge.read || !context_.allows(Switch::FoldCounts);
  const auto is_to_one = [&](std::size_t side) {
    return edge.ways[side].to_one && context_.allows(Switch::ToOne) && (lists || !stream_.is_subplan());
  };
  const auto marking = [&](std::size_t side) {
    return marking_cost(edge.ways[side], stream_.repeats(ends[side], parent));
  };
  const auto cost_from = [&](std::size_t side) {
    const Way& way = edge.ways[side];
    const double access = stream_.access_cost(ends[side], parent);
    if (is_to_one(side)) return way.hops_per_node * (1.5 + access);
    return std::min(search_cost(way) + (3 * access * way.hops_per_node), lists ? 1e30 : marking(side));
  };
  const auto total_from = [&](std::size_t side) {
    return (stream_.rows(parent) * cost_from(side)) + cost_of_sorting(edge.ways[side]);
  };
  const std::size_t side = total_from(1) < total_from(0) ? 1 : 0;
  const Way& way = edge.ways[side];
  charge_for_following(way, stream_.rows(parent));
  const Slot into = ends[1 - side];
  const double cost = stream_.rows(parent) * cost_from(side);
  const double by_chance = way.fan_out / std::max(pattern_.nodes[edge.ends[1 - side]].rows, 1.0);
  const double matches = std::max(by_chance, std::min(way.fan_out, 1.0) * least_closing_share);

  if (!lists && !is_to_one(side)) {
    const CountUse use = use_for(way.at_most_one);
    const bool from_repeats = marking(side) <= cost_from(side);
    expect_count(stream_, parent, use, matches);
    return stream_.emit(parent, cost, [&] {
      return Stage{.name = "CountEdges",
                   .detail = describe(way.traversal, into),
                   .count =
                       [traversal = way.traversal, into, from_repeats](LevelId level, CountUse final_use) {
                         return make_operator(CountEdgesSpec{level, traversal, into, from_repeats, final_use});
                       },
                   .use = use};
    });
  }
  const bool to_one = is_to_one(side);
  const LevelId level = to_one ? parent : stream_.add_level(parent, 1);
  stream_.narrow(level, matches);
  stream_.weighted |= to_one && !way.at_most_one;
  if (edge.read) stream_.bind({.slot = edge.slot, .level = level});
  stream_.emit(level, cost, [&] {
    return Stage{.name = to_one ? "FollowInto" : "ExpandInto",
                 .detail = describe(way.traversal, into),
                 .plan = make_operator(ExpandSpec{.level = parent,
                                                  .traversal = way.traversal,
                                                  .edge = edge.read ? std::optional(edge.slot) : std::nullopt,
                                                  .into = into,
                                                  .to_one = to_one})};
  });
}

void PatternLowering::charge_for_reading() {
  for (LevelId level = 0; stream_.level_count() > 1 && level < stream_.level_count(); ++level) {
    stream_.charge(stream_.rows(level) * 0.5);
  }
  if (goal_.has_root()) {
    const Pattern::Node& root = pattern_.nodes[goal_.root];
    const LevelId level = stream_.find(root.slot)->level;
    const double zeroing = is_unweighted_scan(stream_, root.slot) ? 0.1 : (stream_.only_scan == root.slot ? 0.7 : 2.5);
    stream_.charge((stream_.rows(level) * (0.7 + stream_.access_cost(root.slot, level))) + (root.rows * zeroing));
  }
  if (goal_.kind != Goal::Kind::Whole) return;
  for (const Pattern::Tie& tie : std::span(pattern_.ties).subspan(pattern_.edges.size() + pattern_.predicates.size())) {
    Slots bound;
    std::ranges::copy_if(tie.slots, std::back_inserter(bound), [&](Slot slot) { return stream_.is_bound(slot); });
    stream_.charge(stream_.rows(stream_.unite(view(bound))) * 1.5 * static_cast<double>(bound.size()));
    for (const Slot slot : bound) {
      const LevelId level = stream_.cheapest_under(stream_.find(slot)->level);
      if (pattern_.nodes_of(slot) != 0) stream_.charge(stream_.rows(level) * stream_.access_cost(slot, level));
    }
  }
}

}  // namespace sheaf::planner
