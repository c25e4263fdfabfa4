#include "exec/traversal.h"

#include <algorithm>

#include "graph/table_groups.h"

namespace sheaf {
namespace {

TableGroups group_nodes(const Traversal& traversal, const VectorPtr& nodes, const Selection& rows) {
  if (!traversal.from_one_table || nodes->validity || rows.empty()) return group_by_table(nodes, rows);
  const auto* ids = nodes->data<ElementId>();
  const Row first = rows.begin_row();
  const Row last = rows.end_row() - 1;
  const bool may_be_a_run = ids[last] - ids[first] == last - first;
  if (may_be_a_run) return group_by_table(nodes, rows);
  TableGroups groups;
  groups.push_back({.table = table_of(ids[first]), .rows = rows});
  return groups;
}

}  // namespace

VectorPtr elements_at(const Batch& batch, Slot slot, LevelId level) {
  const Selection& rows = batch.levels[level].active;
  return flatten(batch.column_at(slot, level, rows), rows);
}

PinnedTraversal PinnedTraversal::pin(const Traversal& traversal, const GraphSnapshot& graph, const Batch& batch,
                                     LevelId level, AdjacencyPart part) {
  PinnedTraversal pinned{.nodes = elements_at(batch, traversal.from, level), .hops = {}};
  for (const TableGroup& group : group_nodes(traversal, pinned.nodes, batch.levels[level].active)) {
    const ElementRows nodes{
        .ids = pinned.ids(), .selected = group.rows, .size = pinned.nodes->size, .consecutive = group.consecutive};
    for (const Hop& hop : traversal.hops) {
      if (hop.from != group.table) continue;
      const AdjacencyPart needed = hop.skip_loops ? std::max(part, AdjacencyPart::Neighbors) : part;
      pinned.hops.push_back({.hop = hop,
                             .adjacency = graph.pin_adjacency(hop.edges, hop.direction, needed, nodes),
                             .rows = group.rows,
                             .within_run = group.within_run,
                             .consecutive = group.consecutive});
    }
  }
  return pinned;
}

}  // namespace sheaf
