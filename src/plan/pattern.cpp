#include "plan/pattern.h"

#include <fmt/format.h>

#include <algorithm>

#include "plan/estimate.h"
#include "plan/path_link.h"
#include "plan/pattern_index.h"
#include "plan/pattern_outside.h"

namespace sheaf::planner {

Way::Way(const logical::PatternEdge& edge, bool from_source, const TableSet& from, const TableSet& to,
         const GraphSchema& schema)
    : traversal{.from = from_source ? edge.source : edge.destination} {
  double squares = 0;
  bool covers_nodes = true;
  to_one = true;
  for (const TableId id : edge.tables) {
    const EdgeTable& table = schema.edges[id];
    for (const Direction way : {Direction::Forward, Direction::Backward}) {
      if (table.rows == 0 || !contains(from, table.from(way)) || !contains(to, table.to(way))) continue;
      const bool either_way = edge.either_way || table.undirected;
      if (!either_way && from_source != (way == Direction::Forward)) continue;
      const bool loops_seen = either_way && way == Direction::Backward && table.self_loops != 0;
      traversal.hops.push_back(
          {.edges = id, .direction = way, .from = table.from(way), .to = table.to(way), .skip_loops = loops_seen});
      edges += table.live_rows();
      squares += table.degrees(way).sum_of_squares;
      hops_per_node += schema.nodes[table.from(way)].live_rows();
      covers_nodes &= table.degrees(way).covers_nodes;
      to_one &= table.degrees(way).max <= 1;
    }
  }
  const double rows = count_rows(schema, TypeId::Node, from);
  fan_out = edges / std::max(rows, 1.0);
  hops_per_node /= std::max(rows, 1.0);
  hub_fan_out = std::max(fan_out, std::max(hops_per_node, 1.0) * squares / std::max(edges, 1.0));
  at_most_one = to_one && std::ranges::all_of(from, [&](TableId table) {
                  return std::ranges::count(traversal.hops, table, &Hop::from) <= 1;
                });
  exactly_one = at_most_one && covers_nodes && traversal.hops.size() == from.size() &&
                std::ranges::none_of(traversal.hops, &Hop::skip_loops);
}

Pattern::Pattern(const logical::Match& match, const Stream& stream, const Demand& demand)
    : demanded(&demand.needed), counts_matter(demand.counts_matter) {
  Context& context = stream.context();
  for (const logical::PatternNode& node : match.nodes) {
    const Mask self = bit(nodes.size());
    nodes.push_back(
        {.slot = node.slot, .tables = node.tables, .rows = count_rows(context.schema, TypeId::Node, node.tables)});
    all |= self;
    if (stream.is_bound(node.slot)) given |= self;
    if (demand.needed.contains(node.slot)) needed |= self;
  }
  for (const logical::PatternEdge& written : match.edges) {
    Edge edge = make_edge(written, context.schema);
    for (Way& way : edge.ways) way.traversal.from_one_table = context.facts[way.traversal.from].tables.size() == 1;
    add_edge(std::move(edge));
  }
  add_links(match, context);
  add_predicates(match.predicates, context);
  for (const Predicate& predicate : predicates) ties.push_back({.nodes = predicate.nodes, .slots = predicate.slots});
  for (const SlotSet& slots : demand.ties) {
    Tie& tie = ties.emplace_back(Mask{0}, std::vector(slots.begin(), slots.end()));
    for (const Slot slot : slots) tie.nodes |= nodes_of(slot);
  }
  if (context.allows(Switch::KeyLookup))
    for_each_node(all & ~given, [&](std::size_t node) { find_key(node, context); });
  indexed = find_index_accesses(*this, context);
  add_edge_scans(*this, context);
}

void Pattern::add_edge(Edge edge) {
  edge.read = edge.needed = std::ranges::any_of(edge.slots, [&](Slot slot) { return demanded->contains(slot); });
  const Mask ends = bit(edge.ends[0]) | bit(edge.ends[1]);
  for_each_node(ends, [&](std::size_t end) {
    nodes[end].edges.push_back(edges.size());
    nodes[end].neighbors |= ends & ~bit(end);
  });
  ties.push_back({.nodes = edge.nodes(), .slots = {nodes[edge.ends[0]].slot, nodes[edge.ends[1]].slot}});
  edges.push_back(std::move(edge));
}

void Pattern::add_links(const logical::Match& match, Context& context) {
  if (match.links.empty()) return;
  SlotSet read = *demanded;
  for (const ExprPtr& predicate : match.predicates) add_reads(*predicate, read);
  for (const logical::PathLink& link : match.links) {
    for (const Slot slot : logical::outside_reads(link)) read.insert(slot);
  }
  for (const logical::PathLink& link : match.links) {
    Edge edge{.ends = {index_of(link.source), index_of(link.destination)}};
    std::vector<logical::PathOutput> outputs;
    for (const logical::PathOutput& output : link.outputs) {
      if (!read.contains(output.slot)) continue;
      outputs.push_back(output);
      edge.slots.push_back(output.slot);
    }
    edge.link = std::make_shared<Link>(link, std::array{nodes[edge.ends[0]].tables, nodes[edge.ends[1]].tables},
                                       std::move(outputs), counts_matter, context);
    for (const Slot slot : edge.link->imports()) {
      edge.reads |= nodes_of(slot);
      correlated |= edge.nodes();
      if (const std::size_t other = edge_with(slot); other < edges.size()) edges[other].read = true;
    }
    add_edge(std::move(edge));
  }
}

std::size_t Pattern::edge_with(Slot slot) const {
  const auto binds = [&](const Edge& edge) { return std::ranges::contains(edge.slots, slot); };
  return static_cast<std::size_t>(std::ranges::find_if(edges, binds) - edges.begin());
}

std::size_t Pattern::index_of(Slot node) const {
  return static_cast<std::size_t>(std::ranges::find(nodes, node, &Node::slot) - nodes.begin());
}

Mask Pattern::nodes_of(Slot slot) const {
  if (const std::size_t node = index_of(slot); node < nodes.size()) return bit(node);
  const std::size_t edge = edge_with(slot);
  return edge < edges.size() ? edges[edge].nodes() : 0;
}

Mask Pattern::neighbors_of(Mask some) const {
  Mask found = 0;
  for_each_node(some, [&](std::size_t node) { found |= nodes[node].neighbors; });
  return found & ~some;
}

Mask Pattern::component(std::size_t node, Mask among) const {
  Mask found = bit(node);
  for (Mask more = neighbors_of(found) & among; more != 0; more = neighbors_of(found) & among) found |= more;
  return found;
}

Pattern::Edge Pattern::make_edge(const logical::PatternEdge& edge, const GraphSchema& schema) const {
  const std::array ends{index_of(edge.source), index_of(edge.destination)};
  const TableSet& sources = nodes[ends[0]].tables;
  const TableSet& destinations = nodes[ends[1]].tables;
  return {.slot = edge.slot,
          .ends = ends,
          .ways = {Way(edge, true, sources, destinations, schema), Way(edge, false, destinations, sources, schema)},
          .slots = {edge.slot}};
}

void Pattern::add_predicates(const std::vector<ExprPtr>& exprs, Context& context) {
  std::vector<std::pair<double, ExprPtr>> ranked;
  for (const ExprPtr& expr : exprs) {
    // Those that can fail come last and as written, so that the conditions that guard them mostly do.
    const double dropped = std::max(1 - selectivity(context, *expr), 1e-3);
    ranked.emplace_back(context.effects(*expr).fallible ? 1e30 : evaluation_cost(*expr) / dropped, expr);
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<double, ExprPtr>::first);

  for (const auto& [rank, expr] : ranked) {
    Predicate predicate{.expr = expr, .slots = slots_read(*expr), .has_subquery = context.effects(*expr).subquery};
    bool reads_loop = false;
    for (const Slot slot : predicate.slots) {
      predicate.nodes |= nodes_of(slot);
      predicate.reads_outside |= nodes_of(slot) == 0;
      if (const std::size_t edge = edge_with(slot); edge < edges.size()) {
        edges[edge].read = true;
        reads_loop |= edges[edge].ends[0] == edges[edge].ends[1];
      }
    }
    // A part that hangs from a node leaves that node's loops outside.
    predicate.reads_outside |= reads_loop && !std::has_single_bit(predicate.nodes);
    const auto is_node = [&](const ExprPtr& side) {
      return side->kind == ExprKind::Column && index_of(side->index) < nodes.size();
    };
    predicate.separates =
        is_call(*expr, "<>") && std::ranges::all_of(expr->arguments, is_node) && predicate.slots.size() == 2;
    recognize_absent_edge(predicate, context);
    predicates.push_back(std::move(predicate));
  }
}

void Pattern::recognize_absent_edge(Predicate& predicate, const Context& context) const {
  if (!is_call(*predicate.expr, "not") || predicate.expr->arguments[0]->kind != ExprKind::Exists) return;
  const logical::Clauses& body = context.query.subqueries[predicate.expr->arguments[0]->index];
  const auto* match = body.size() == 1 ? std::get_if<logical::Match>(body.data()) : nullptr;
  if (match == nullptr || match->nodes.size() != 2 || match->edges.size() != 1 || !match->predicates.empty() ||
      !match->links.empty())
    return;
  const logical::PatternEdge& edge = match->edges[0];
  if (edge.source == edge.destination || index_of(edge.source) == nodes.size() ||
      index_of(edge.destination) == nodes.size()) {
    return;
  }
  const auto tables_of = [&](Slot slot) {
    return std::ranges::find(match->nodes, slot, &logical::PatternNode::slot)->tables;
  };
  const TableSet sources = tables_of(edge.source);
  const TableSet destinations = tables_of(edge.destination);
  predicate.absent = {.ends = {index_of(edge.source), index_of(edge.destination)},
                      .ways = {Way(edge, true, sources, destinations, context.schema),
                               Way(edge, false, destinations, sources, context.schema)}};
}

std::optional<Pattern::KeyAccess> Pattern::find_identity(std::size_t index) const {
  for (std::size_t i = 0; i < predicates.size(); ++i) {
    const Expr& expr = *predicates[i].expr;
    const bool is_list = is_call(expr, "in");
    if ((!is_list && !is_call(expr, "=")) || predicates[i].has_subquery) continue;
    for (std::size_t side = 0; side < (is_list ? 1 : 2); ++side) {
      const Expr& own = *expr.arguments[side];
      const ExprPtr& value = expr.arguments[1 - side];
      const Type& type = is_list && value->type.id() == TypeId::List ? value->type.element() : value->type;
      if (own.kind != ExprKind::Column || own.index != nodes[index].slot || type.id() != TypeId::Node) continue;
      KeyAccess access{
          .tables = nodes[index].tables, .predicates = {i}, .values = {value}, .is_list = is_list, .is_node = true};
      for (const Slot slot : slots_read(*value)) access.reads |= nodes_of(slot);
      if (includes(given, access.reads)) return access;
    }
  }
  return std::nullopt;
}

void Pattern::find_key(std::size_t index, Context& context) {
  Node& node = nodes[index];
  node.key = find_identity(index);
  if (node.key) return;
  struct Given {
    std::size_t predicate;
    ExprPtr value;
    Mask reads;
    bool is_list;
  };
  // For each property, the best predicate that gives its value: one that reads no other node, and a single value.
  std::map<std::string, Given> given_values;
  for (std::size_t i = 0; i < predicates.size(); ++i) {
    const Expr& expr = *predicates[i].expr;
    const bool is_list = is_call(expr, "in");
    if ((!is_list && !is_call(expr, "=")) || predicates[i].has_subquery) continue;
    for (std::size_t side = 0; side < (is_list ? 1 : 2); ++side) {
      if (property_owner(*expr.arguments[side]) != node.slot) continue;
      Given found{.predicate = i, .value = expr.arguments[1 - side], .reads = 0, .is_list = is_list};
      for (const Slot slot : slots_read(*found.value)) found.reads |= nodes_of(slot);
      if ((found.reads & bit(index)) != 0) continue;
      const auto [known, added] = given_values.emplace(expr.arguments[side]->name, found);
      const auto rank = [&](const Given& way) { return std::pair((way.reads & ~given) != 0, way.is_list); };
      if (!added && rank(found) < rank(known->second)) known->second = found;
    }
  }

  std::optional<KeyAccess> access;
  for (const TableId id : node.tables) {
    const NodeTable& table = context.schema.nodes[id];
    // A table without one of the properties has no match.
    if (std::ranges::any_of(given_values, [&](const auto& value) { return !table.find_column(value.first); })) continue;
    if (table.key.empty()) return;
    KeyAccess own;
    for (const ColumnId column : table.key) {
      const PropertyColumn& property = table.columns[column];
      const auto found = given_values.find(property.name);
      if (found == given_values.end()) return;
      const Given& value = found->second;
      const Type& type = value.value->type;
      const bool is_list = type.id() == TypeId::List;
      const TypeId sought = value.is_list && is_list ? type.element().id() : type.id();
      const bool fits =
          sought == property.type.id() || (sought == TypeId::Int64 && property.type.id() == TypeId::Decimal);
      if (!fits || is_list != value.is_list || (value.is_list && table.key.size() > 1)) {
        return context.decline(fmt::format("key_lookup: {}.{} is {} and its value is {}", context.name_of(node.slot),
                                           property.name, property.type.to_string(), value.value->type.to_string()));
      }
      own.predicates.push_back(value.predicate);
      own.values.push_back(value.value);
      own.is_list = value.is_list;
      own.reads |= value.reads;
    }
    if (!access) access = own;
    if (access->predicates != own.predicates) return;
    access->tables.push_back(id);
  }
  node.key = std::move(access);
}

}  // namespace sheaf::planner
