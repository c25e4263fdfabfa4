#include "plan/logical.h"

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
        const bool backward = edge.either_way && use(table.destination, table.source);
        return !forward && !backward;
      });
      const auto keep = [&](TableSet& tables, const TableSet& used) {
        changed |= std::erase_if(tables, [&](TableId id) { return !std::ranges::contains(used, id); }) != 0;
      };
      keep(sources, used_sources);
      keep(destinations, used_destinations);
    }
  }
}

}  // namespace sheaf::logical
