// Louvain and Leiden.

#include <cmath>
#include <numeric>

#include "algo/modularity.h"

namespace sheaf::algo {
namespace {

Array<Row> each_alone(Row nodes) {
  Array<Row> labels(nodes);
  std::ranges::iota(labels, 0);
  return labels;
}

/// Replaces each node of a contracted level by its label there.
void look_up(Array<Row>& nodes, const Array<Row>& labels) {
  for (Row& node : nodes) node = labels[node];
}

/// Contracts communities until none merge. On the way back, each level's nodes may move again.
Array<Row> run_louvain(Modularity& modularity, const Level& graph) {
  std::vector<Level> levels;
  std::vector<Array<Row>> labels;
  const auto level = [&]() -> const Level& { return levels.empty() ? graph : levels.back(); };
  while (true) {
    labels.push_back(each_alone(level().size()));
    modularity.move_nodes(level(), labels.back());
    const Row communities = renumber(labels.back());
    if (communities == level().size()) break;
    levels.push_back(modularity.contract(level(), labels.back(), communities));
  }
  for (; !levels.empty(); labels.pop_back()) {
    levels.pop_back();
    look_up(labels[levels.size()], labels.back());
    modularity.move_nodes(level(), labels[levels.size()]);
  }
  return std::move(labels[0]);
}

/// Improves on `labels`. Each community that it returns is one node of the last level, and so is connected.
Array<Row> improve_by_leiden(Modularity& modularity, const Level& graph, Array<Row> labels) {
  Array<Row> groups = each_alone(graph.size());
  Level contracted;
  for (const Level* level = &graph;; level = &contracted) {
    modularity.move_nodes(*level, labels);
    const Row communities = renumber(labels);
    Array<Row> parts = modularity.refine(*level, labels, communities);
    const Row count = renumber(parts);
    // No two nodes of a community gain by merging, so they do at least as well apart.
    if (count == level->size()) return groups;
    look_up(groups, parts);
    Array<Row> inherited(count);
    for (Node node = 0; node < level->size(); ++node) inherited[parts[node]] = labels[node];
    labels = std::move(inherited);
    contracted = modularity.contract(*level, parts, count);
  }
}

Array<Row> run_leiden(Modularity& modularity, const Level& graph) {
  // A second pass gains much, and later ones little.
  return improve_by_leiden(modularity, graph, improve_by_leiden(modularity, graph, each_alone(graph.size())));
}

Array<Row> find_communities(const WorkContext& work, std::vector<WeightedLists> sides,
                            const CommunitySettings& settings, Array<Row> (*method)(Modularity&, const Level&)) {
  const Row nodes = sides[0].nodes;
  Level graph{.sides = std::move(sides), .volumes = Array<double>(nodes, 0)};
  for (const WeightedLists& side : graph.sides) {
    for_ranges(work, side, [&](Node begin, Node end, unsigned /*lane*/) {
      for (Node node = begin; node < end; ++node) {
        graph.volumes[node] += side.weights == nullptr ? side.degree(node)
                                                       : std::accumulate(side.weights + side.begin(node),
                                                                         side.weights + side.end(node), 0.0);
      }
    });
  }
  const double volume = std::accumulate(graph.volumes.begin(), graph.volumes.end(), 0.0);
  if (!std::isfinite(volume)) throw Error(status::numeric_out_of_range, "the sum of the edges' weights is too large");
  if (volume == 0) return each_alone(nodes);
  Modularity modularity(work, nodes, volume, settings);
  Array<Row> labels = method(modularity, graph);
  renumber(labels);
  return labels;
}

}  // namespace

Array<Row> louvain(const WorkContext& work, const WeightedLists& forward, const WeightedLists& backward,
                   const CommunitySettings& settings) {
  return find_communities(work, {forward, backward}, settings, run_louvain);
}

Array<Row> leiden(const WorkContext& work, const WeightedLists& forward, const WeightedLists& backward,
                  const CommunitySettings& settings) {
  return find_communities(work, {forward, backward}, settings, run_leiden);
}

}  // namespace sheaf::algo
