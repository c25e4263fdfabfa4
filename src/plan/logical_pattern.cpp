#include "plan/logical_pattern.h"

#include <algorithm>

namespace sheaf::logical {

void narrow_tables(Match& match, const GraphSchema& schema) {
  const auto tables_of = [&](Slot slot) -> TableSet& {
    return std::ranges::find(match.nodes, slot, &PatternNode::slot)->tables;
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (PatternEdge& edge : match.edges) {
      TableSet& sources = tables_of(edge.source);
      TableSet& destinations = tables_of(edge.destination);
      TableSet used_sources;
      TableSet used_destinations;
      const auto use = [&](TableId from, TableId to) {
        if (!contains(sources, from) || !contains(destinations, to)) return false;
        if (edge.source == edge.destination && from != to) return false;
        used_sources.push_back(from);
        used_destinations.push_back(to);
        return true;
      };
      std::erase_if(edge.tables, [&](TableId id) {
        const EdgeTable& table = schema.edges[id];
        const bool forward = use(table.source, table.destination);
        const bool backward = (edge.either_way || table.undirected) && use(table.destination, table.source);
        return !forward && !backward;
      });
      const auto keep = [&](TableSet& tables, const TableSet& used) {
        changed |= std::erase_if(tables, [&](TableId id) { return !std::ranges::contains(used, id); }) != 0;
      };
      keep(sources, used_sources);
      keep(destinations, used_destinations);
    }
    for (const PathLink& link : match.links) {
      for (const bool reversed : {false, true}) {
        const TableSet& from = tables_of(reversed ? link.destination : link.source);
        const TableSet reached = tables_across(link.term, from, reversed, schema);
        changed |= std::erase_if(tables_of(reversed ? link.source : link.destination),
                                 [&](TableId id) { return !contains(reached, id); }) != 0;
      }
    }
  }
}

std::vector<Slot> bound_slots(const Match& match) {
  std::vector<Slot> slots;
  for (const PatternNode& node : match.nodes) slots.push_back(node.slot);
  for (const PatternEdge& edge : match.edges) slots.push_back(edge.slot);
  for (const PathLink& link : match.links) {
    for (const PathOutput& output : link.outputs) slots.push_back(output.slot);
  }
  return slots;
}

bool merge(Match& match, const Match& later, const GraphSchema& schema) {
  if (match.nodes.size() + later.nodes.size() > most_pattern_nodes) return false;
  // A node inside a link is known only once that is searched, so it cannot be a node of the same pattern.
  for (const PathLink& link : match.links) {
    for (const PathOutput& output : link.outputs) {
      if (std::ranges::contains(later.nodes, output.slot, &PatternNode::slot)) return false;
    }
  }
  for (const PatternNode& node : later.nodes) {
    const auto known = std::ranges::find(match.nodes, node.slot, &PatternNode::slot);
    if (known == match.nodes.end()) {
      match.nodes.push_back(node);
    } else {
      known->tables = intersect(known->tables, node.tables);
    }
  }
  match.edges.insert(match.edges.end(), later.edges.begin(), later.edges.end());
  match.links.insert(match.links.end(), later.links.begin(), later.links.end());
  narrow_tables(match, schema);
  return true;
}

}  // namespace sheaf::logical
