#pragma once

// The algorithms that give a value for each node. No result depends on the number of threads.

#include "algo/lists.h"
#include "algo/random.h"

namespace sheaf::algo {

/// strong_components.cpp. Numbered by `renumber`.
Array<Row> strong_components(const WorkContext& work, const Lists& out, const Lists& in);

/// peeling.cpp
Array<Row> core_numbers(const WorkContext& work, const Lists& simple);
/// The length of the longest path to each node. Throws if there is a cycle.
Array<Row> topological_depths(const WorkContext& work, const Lists& out, const Lists& in);

/// triangles.cpp
Array<std::int64_t> count_triangles(const WorkContext& work, const Lists& simple);
/// For each node, the ordered pairs of its neighbours in `simple` that an arc of `out` joins. `in` is its reverse.
Array<std::int64_t> count_neighbor_arcs(const WorkContext& work, const Lists& simple, const Lists& out,
                                        const Lists& in);

/// betweenness.cpp. For each node, its share of the shortest paths from `sources` to all other nodes. Parallel arcs
/// count as one, the lightest. Weights are above 0.
Array<double> betweenness(const WorkContext& work, const WeightedLists& arcs, std::span<const Node> sources);

struct CommunitySettings {
  double resolution = 1;
  Random random{0};
};
/// communities.cpp. Each edge is in `forward` at one end and in `backward` at the other. Numbered by `renumber`.
Array<Row> louvain(const WorkContext& work, const WeightedLists& forward, const WeightedLists& backward,
                   const CommunitySettings& settings);
Array<Row> leiden(const WorkContext& work, const WeightedLists& forward, const WeightedLists& backward,
                  const CommunitySettings& settings);

}  // namespace sheaf::algo
