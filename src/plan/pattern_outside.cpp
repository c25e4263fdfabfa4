// The moves and the costs that only a virtual graph, or a graph at a storage service, has.

#include "plan/pattern_outside.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "exec/scan_outside.h"
#include "exec/scan_remote.h"
#include "plan/estimate.h"
#include "plan/frame.h"
#include "plan/lower_expression.h"
#include "plan/pattern_costs.h"
#include "plan/pattern_lowering.h"
#include "plan/pattern_moves.h"
#include "virtual/relation.h"
#include "virtual/virtual_graph.h"

namespace sheaf::planner {
namespace {

using Kind = BlockCondition::Kind;
using virt::VirtualGraph;

/// Whether the query stops at its first few rows, so that work before its first row counts far more than the rest.
bool stops_early(const Context& context) {
  constexpr std::int64_t few_rows = 10'000;
  for (const logical::Clause& clause : context.query.clauses) {
    if (const auto* page = std::get_if<logical::Page>(&clause)) {
      if (!page->limit) return false;
      return page->limit->value.type_id() != TypeId::Int64 || page->limit->value.as<std::int64_t>() <= few_rows;
    }
    if (!is_streaming(clause) && !std::holds_alternative<logical::Define>(clause)) return false;
  }
  return false;
}

/// How much more than it seems a pipeline costs that must end before the query's own begins.
double blocking_factor(const Context& context) { return stops_early(context) ? 100 : 1; }

/// A comparison of a property of `element` with something else, turned so that the property comes first.
struct Comparison {
  std::string property;
  Kind kind;
  ExprPtr value;
};

std::optional<Comparison> as_comparison(const Expr& predicate, Slot element) {
  struct Operator {
    std::string_view name;
    Kind kind;
    std::optional<Kind> turned;
  };
  static constexpr Operator operators[] = {{"=", Kind::Equal, Kind::Equal},
                                           {"<", Kind::Less, Kind::Greater},
                                           {"<=", Kind::LessOrEqual, Kind::GreaterOrEqual},
                                           {">", Kind::Greater, Kind::Less},
                                           {">=", Kind::GreaterOrEqual, Kind::LessOrEqual},
                                           {"in", Kind::In, std::nullopt}};
  const auto* found = std::ranges::find(operators, predicate.name, &Operator::name);
  if (predicate.kind != ExprKind::Call || found == std::end(operators)) return std::nullopt;
  const std::vector<ExprPtr>& sides = predicate.arguments;
  if (property_owner(*sides[0]) == element) return Comparison{sides[0]->name, found->kind, sides[1]};
  if (property_owner(*sides[1]) != element || !found->turned) return std::nullopt;
  return Comparison{sides[1]->name, *found->turned, sides[0]};
}

/// How many rows a scan should ask for at first. Other conditions may drop some, so it is only a start.
Row rows_wanted(const Context& context) {
  constexpr Row assumed_limit = 64;
  if (!stops_early(context)) return no_row;
  const auto is_page = [](const logical::Clause& clause) { return std::holds_alternative<logical::Page>(clause); };
  const Value& limit = std::get<logical::Page>(*std::ranges::find_if(context.query.clauses, is_page)).limit->value;
  return limit.type_id() == TypeId::Int64 ? static_cast<Row>(limit.as<std::int64_t>()) : assumed_limit;
}

/// Nothing unless the predicate is on one element, and reads a column that this process will not keep.
std::optional<PushedPredicate> as_pushed(const Context& context, const ExprPtr& predicate) {
  const Pushdown* service = context.schema.pushdown;
  if (service == nullptr || !context.allows(Switch::RemotePushdown)) return std::nullopt;
  const std::vector<Slot> slots = slots_read(*predicate);
  if (slots.size() != 1 || slots[0] >= context.facts.size() || !context.facts[slots[0]].never_null) return std::nullopt;
  const Type& type = context.query.slots[slots[0]].type;
  if (!type.is_element() || type.is_loaded_element()) return std::nullopt;
  const TableSet& tables = context.facts[slots[0]].tables;
  bool spares_fetching = false;
  walk(*predicate, [&](const Expr& part) {
    for (const TableId table : property_owner(part) ? tables : TableSet()) {
      const std::optional<ColumnId> column = context.schema.table(type.id(), table).find_column(part.name);
      spares_fetching |= column && !service->keeps(type.id(), table, *column);
    }
  });
  if (!spares_fetching) return std::nullopt;
  return PushedPredicate::of(predicate, slots[0], type.id(), tables, context.schema);
}

}  // namespace

ExprPtr pushed_down(Context& context, const ExprPtr& predicate) {
  std::optional<PushedPredicate> pushed = as_pushed(context, predicate);
  if (!pushed) return predicate;
  return make_pushed_filter(context.column(slots_read(*predicate)[0]), *std::move(pushed), to_string(*predicate));
}

bool PatternLowering::scan_remotely(std::size_t index, double cost, const std::function<std::string()>& what) {
  // The estimates of a sketch are those of a scan and its filters.
  if (stream_.is_sketch()) return false;
  const Pattern::Node& node = pattern_.nodes[index];
  Indexes taken;
  std::vector<ExprPtr> predicates;
  for (const std::size_t pending : pending_predicates_) {
    const Pattern::Predicate& predicate = pattern_.predicates[pending];
    if (slots_read(*predicate.expr) != std::vector{node.slot} || !as_pushed(context_, predicate.expr)) continue;
    taken.push_back(pending);
    predicates.push_back(predicate.expr);
  }
  if (predicates.empty()) return false;
  const ExprPtr all = make_form(ExprKind::And, predicates);
  std::optional<PushedPredicate> pushed = as_pushed(context_, all);
  if (!pushed) return false;
  for (const std::size_t pending : taken) remove(pending_predicates_, pending);
  for (const ExprPtr& predicate : predicates) stream_.narrow(root_level, selectivity(context_, *predicate));
  RemoteScanSpec spec{.scan = {.node = node.slot, .tables = node.tables},
                      .predicate = *std::move(pushed),
                      .first_rows = rows_wanted(context_)};
  stream_.emit(root_level, cost, [&] {
    const std::string limit = spec.first_rows == no_row ? "" : fmt::format(", {} rows at first", spec.first_rows);
    return Stage{.name = "Scan",
                 .detail = fmt::format("{}, in storage {}{}", what(), to_string(*all), limit),
                 .source = [spec](Row morsel_rows) mutable {
                   spec.scan.morsel_rows = morsel_rows;
                   return make_operator(spec);
                 }};
  });
  return true;
}

void add_edge_scans(Pattern& pattern, const Context& context) {
  const VirtualGraph* graph = VirtualGraph::of(context.schema);
  if (graph == nullptr) return;
  for (std::size_t index = 0; index < pattern.edges.size(); ++index) {
    const Pattern::Edge& edge = pattern.edges[index];
    if (edge.link || edge.ends[0] == edge.ends[1] || (edge.nodes() & pattern.given) != 0) continue;
    const std::vector<Hop>& hops = edge.ways[0].traversal.hops;
    const auto can_be_scanned = [&](const Hop& hop) { return graph->is_numbered_by_row(TypeId::Edge, hop.edges); };
    const auto is_row_of_node = [&](const Hop& hop) {
      return graph->follows_own_row(hop.edges, Direction::Forward) ||
             graph->follows_own_row(hop.edges, Direction::Backward);
    };
    if (!std::ranges::all_of(hops, can_be_scanned) || std::ranges::all_of(hops, is_row_of_node)) continue;
    pattern.indexed.push_back({.element = edge.slot, .edge = index, .nodes = edge.nodes()});
  }
}

/// Has the scan skip what the pending predicates and a top-k rule out.
void PatternLowering::emit_outside_scan(OutsideScanSpec spec, double cost, const std::function<std::string()>& what) {
  const VirtualGraph& graph = *VirtualGraph::of(context_.schema);
  stream_.emit(root_level, cost, [&] {
    std::vector<std::string> reasons;
    const auto for_each_source = [&](const std::string& property, std::string reason, const auto& visit) {
      for (OutsideScanSpec::Source& source : spec.sources) {
        const std::optional<ColumnId> column = graph.source_column(spec.kind, source.table, property);
        if (!column) continue;
        visit(source, *column);
        if (!std::ranges::contains(reasons, reason)) reasons.push_back(reason);
      }
    };
    const auto is_input = [&](Slot slot) {
      const bool is_end = spec.kind == TypeId::Edge && (slot == spec.from || slot == spec.to);
      return slot != spec.element && !is_end && stream_.is_bound(slot);
    };
    const bool prunes = context_.allows(Switch::BlockPruning);
    for (const std::size_t index : prunes ? pending_predicates_ : Indexes()) {
      const Pattern::Predicate& predicate = pattern_.predicates[index];
      const std::optional<Comparison> test = as_comparison(*predicate.expr, spec.element);
      if (!test || predicate.has_subquery || !is_deterministic(*test->value) ||
          !std::ranges::all_of(slots_read(*test->value), is_input)) {
        continue;
      }
      for_each_source(test->property, to_string(*predicate.expr),
                      [&](OutsideScanSpec::Source& source, ColumnId column) {
                        source.conditions.push_back({.column = column, .kind = test->kind, .value = test->value});
                      });
    }
    if (prunes && spec.kind == TypeId::Node) add_memberships(spec, reasons);

    const Threshold* top = stream_.threshold;
    // With more rows than a batch, a Threshold follows at once, and keeps the lanes from parting any later than here.
    const bool has_threshold = top != nullptr && stream_.rows(root_level) > context_.settings.batch_size;
    if (prunes && has_threshold && !stream_.ordered && property_owner(*top->key.value) == spec.element) {
      const Expr& key = *top->key.value;
      for_each_source(key.name, "the top " + to_string(key), [&](OutsideScanSpec::Source& source, ColumnId column) {
        if (graph.table(spec.kind, source.table).columns()[column].type.id() != key.type.id()) return;
        source.first_key = column;
        spec.top_k = {.sort = top->sort, .descending = top->key.descending, .nulls_first = top->key.nulls_first};
      });
    }
    return Stage{.name = "Scan",
                 .detail = what() + (reasons.empty() ? "" : fmt::format(", blocks by {}", fmt::join(reasons, ", "))),
                 .source = [spec](Row morsel_rows) mutable {
                   spec.morsel_rows = morsel_rows;
                   return make_operator(spec);
                 }};
  });
}

void PatternLowering::scan_outside(std::size_t index, double cost, const std::function<std::string()>& what) {
  const Pattern::Node& node = pattern_.nodes[index];
  OutsideScanSpec spec{.element = node.slot};
  for (const TableId table : node.tables) spec.sources.push_back({.table = table});
  emit_outside_scan(std::move(spec), cost, what);
  offer_threshold(stream_);
}

void PatternLowering::scan_edges(std::size_t index) {
  constexpr double batch_cost = 400;
  remove(pending_edges_, index);
  const Pattern::Edge& edge = pattern_.edges[index];
  const Way& way = edge.ways[0];
  OutsideScanSpec spec{.kind = TypeId::Edge,
                       .element = edge.slot,
                       .from = pattern_.nodes[edge.ends[0]].slot,
                       .to = pattern_.nodes[edge.ends[1]].slot};
  stream_.flatten(false);
  double cost = stream_.rows(root_level) * batch_cost;
  for (const Hop& hop : way.traversal.hops) {
    spec.sources.push_back({.table = hop.edges, .hop = hop});
    const virt::JoinCosts& costs = VirtualGraph::of(context_.schema)->costs(hop.edges);
    cost += costs.indexing + costs.resolving;
  }
  stream_.become_scan(edge.slot, way.edges);
  for (const Slot end : {spec.from, spec.to}) stream_.bind({.slot = end});
  const Slot to = spec.to;
  emit_outside_scan(std::move(spec), cost + (stream_.rows(root_level) * 2),
                    [&] { return describe(way.traversal, to); });
  offer_threshold(stream_);
  for (const std::size_t end : edge.ends) filter_by_membership(end);
}

/// The route that finds the nodes which meet a node's own predicates, if it has any and can be matched by itself.
const Route* PatternLowering::route_to_members(std::size_t index) {
  const Goal members{.kind = Goal::Kind::Reached, .scope = bit(index), .root = index};
  if (!context_.allows(Switch::NodeWeights) || (bit(index) & (pattern_.given | pattern_.correlated)) != 0 ||
      goal_ == members || !goal_.covers(bit(index)) ||
      std::ranges::contains(pattern_.edges, bit(index), &Pattern::Edge::nodes) ||
      std::ranges::none_of(pattern_.predicates, [&](const Pattern::Predicate& predicate) {
        return members.covers(predicate.nodes, predicate.reads_outside);
      })) {
    return nullptr;
  }
  return &finder_.route_to(members);
}

/// Where a table's rows lie in the order of a foreign key, the few nodes that it may refer to tell which blocks to
/// read.
void PatternLowering::add_memberships(OutsideScanSpec& spec, std::vector<std::string>& reasons) {
  const VirtualGraph& graph = *VirtualGraph::of(context_.schema);
  const std::size_t scanned = first_of(pattern_.nodes_of(spec.element));
  for (const std::size_t index : pattern_.nodes[scanned].edges) {
    const Pattern::Edge& edge = pattern_.edges[index];
    const std::size_t other = edge.other_end(scanned);
    if (edge.link || other == scanned || (progress_.done & bit(other)) != 0 || !goal_.covers(edge.nodes())) continue;
    const std::vector<Hop>& hops = edge.way_from(scanned).traversal.hops;
    if (hops.size() != 1 || !graph.follows_own_row(hops[0].edges, hops[0].direction)) continue;
    const auto join = graph.column_join(hops[0].edges, hops[0].direction);
    if (!join || !join->is_clustered) continue;
    const double rows = pattern_.nodes[scanned].rows;
    Goal members{.kind = Goal::Kind::Reached, .scope = bit(other), .root = other};
    const Route* own = route_to_members(other);
    if (own == nullptr || own->cost * blocking_factor(context_) > rows / 8) {
      // All that lies beyond the node is worth matching twice if only a handful of nodes will be left.
      constexpr int most_nodes = 4;
      constexpr double handful = 64;
      members.scope = pattern_.component(other, goal_.scope & ~progress_.done & ~bit(scanned));
      const auto is_link_of_part = [&](const Pattern::Edge& one) {
        return one.link && (one.nodes() & members.scope) != 0;
      };
      if (!context_.allows(Switch::NodeWeights) || std::popcount(members.scope) > most_nodes ||
          (members.scope & pattern_.correlated) != 0 || std::ranges::any_of(pattern_.edges, is_link_of_part)) {
        continue;
      }
      const Route& route = finder_.route_to(members);
      if (route.flat_rows > handful || route.flat_rows * 2 > pattern_.nodes[other].rows || route.cost > rows * 5)
        continue;
    }
    const BridgeId weights = build_weights(members);
    std::ranges::find(spec.sources, hops[0].from, &OutsideScanSpec::Source::table)
        ->memberships.push_back(
            {.column = join->child, .weights = weights, .nodes = hops[0].to, .node_column = join->parent});
    reasons.push_back(fmt::format("the keys of ({})", context_.name_of(pattern_.nodes[other].slot)));
  }
}

/// Tests a node's own predicates once for each node, if far more rows than that have just reached it.
void PatternLowering::filter_by_membership(std::size_t index) {
  constexpr double scattered_read = 4;
  const Route* route = context_.schema.lazy_provider != nullptr ? route_to_members(index) : nullptr;
  if (route == nullptr) return;
  const Goal members{.kind = Goal::Kind::Reached, .scope = bit(index), .root = index};
  const Pattern::Node& node = pattern_.nodes[index];
  const LevelId level = stream_.find(node.slot)->level;
  Indexes own;
  for (const std::size_t pending : pending_predicates_) {
    const Pattern::Predicate& predicate = pattern_.predicates[pending];
    if (members.covers(predicate.nodes, predicate.reads_outside)) own.push_back(pending);
  }
  const double in_place = stream_.rows(level) * scattered_read;
  if (own.empty() || (route->cost + pipeline_cost) * blocking_factor(context_) > in_place) {
    if (!own.empty()) stream_.charge(in_place);
    return;
  }
  for (const std::size_t predicate : own) remove(pending_predicates_, predicate);
  add_weighing(index, *route, [&] { return build_weights(members); });
}

void PatternLowering::charge_for_following(const Way& way, double rows) {
  const VirtualGraph* graph = VirtualGraph::of(context_.schema);
  if (graph == nullptr) return;
  for (const Hop& hop : way.traversal.hops) {
    const virt::JoinCosts& costs = graph->costs(hop.edges);
    if (!graph->follows_own_row(hop.edges, hop.direction)) {
      stream_.charge(costs.sorting[static_cast<std::size_t>(hop.direction)] * blocking_factor(context_));
      continue;
    }
    const double share = rows / std::max<Row>(context_.schema.edges[hop.edges].rows, 1);
    stream_.charge((costs.indexing * std::min(share * virt::step_rows, 1.0)) +
                   (costs.resolving * std::min(share * virt::rows_worth_a_block / 2, 1.0)));
  }
}

bool PatternLowering::keeps_order(const Way& way) const {
  const VirtualGraph* graph = VirtualGraph::of(context_.schema);
  return graph != nullptr && stream_.find(way.traversal.from)->in_order &&
         std::ranges::all_of(way.traversal.hops, [&](const Hop& hop) {
           const auto join = graph->column_join(hop.edges, hop.direction);
           return graph->follows_own_row(hop.edges, hop.direction) && join && join->is_clustered;
         });
}

double PatternLowering::cost_of_sorting(const Way& way) const {
  const VirtualGraph* graph = VirtualGraph::of(context_.schema);
  double cost = 0;
  for (const Hop& hop : graph != nullptr ? std::span(way.traversal.hops) : std::span<const Hop>()) {
    cost += graph->costs(hop.edges).sorting[static_cast<std::size_t>(hop.direction)];
  }
  return cost;
}

/// The indexes that a move will have built, and the pipelines that it puts before the query's first row.
void PatternLowering::charge_for_outside(const Move& move) {
  if (context_.schema.lazy_provider == nullptr) return;
  if (move.kind == Move::Kind::Expand || move.kind == Move::Kind::Intersect || move.kind == Move::Kind::Count) {
    for (const std::size_t index : pending_edges_) {
      const Pattern::Edge& edge = pattern_.edges[index];
      if (edge.link || edge.nodes() == bit(move.node) || (move.kind == Move::Kind::Expand && index != move.edge))
        continue;
      const Way& way = edge.way_from(edge.other_end(move.node));
      charge_for_following(way, stream_.rows(stream_.cheapest_under(stream_.find(way.traversal.from)->level)));
    }
  }
  std::optional<Goal> before;
  if (move.kind == Move::Kind::Count) before = {.kind = Goal::Kind::Reached, .scope = move.nodes, .root = move.node};
  if (before && !needs_weights(pattern_, *before)) return;
  if (move.kind == Move::Kind::Weigh) {
    before = {.kind = Goal::Kind::HangsFrom, .scope = move.nodes | bit(move.node), .root = move.node};
  }
  if (before && goal_.kind == Goal::Kind::Whole) {
    stream_.charge(finder_.route_to(*before).cost * (blocking_factor(context_) - 1));
  }
}

}  // namespace sheaf::planner
