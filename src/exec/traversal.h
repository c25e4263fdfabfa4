#pragma once

#include <boost/container/small_vector.hpp>
#include <cstring>
#include <vector>

#include "exec/operator.h"

namespace sheaf {

/// One edge table, followed one way.
struct Hop {
  TableId edges = 0;
  Direction direction = Direction::Forward;
  TableId from = 0;
  TableId to = 0;
  /// The other direction is followed too and finds the self-loops.
  bool skip_loops = false;
};

/// All the ways to leave the node in one slot along one edge of a pattern. A null node has no edges.
struct Traversal {
  Slot from = 0;
  std::vector<Hop> hops;
  /// Every node that the slot can hold is in one table.
  bool from_one_table = false;
};

/// A hop that is readable for the rows of a level whose node is in its table.
struct PinnedHop {
  Hop hop;
  PinnedAdjacency adjacency;
  Selection rows;
  bool within_run = false;  ///< As in TableGroup. What is read for the rows in between means nothing.
  bool consecutive = false;
};

/// A traversal made readable for the active rows of a level.
struct PinnedTraversal {
  /// May throw NotReady. Hops that skip loops, which are found by searching, get neighbours whatever `part` is.
  static PinnedTraversal pin(const Traversal& traversal, const GraphSnapshot& graph, const Batch& batch, LevelId level,
                             AdjacencyPart part);

  VectorPtr nodes;  ///< Flat.
  boost::container::small_vector<PinnedHop, 2> hops;

  [[nodiscard]] const ElementId* ids() const { return nodes->data<ElementId>(); }
};

/// A node or edge slot as the active rows of a level see it, flat.
VectorPtr elements_at(const Batch& batch, Slot slot, LevelId level);

/// Eight rows in one register, or two.
using RowLanes = Row __attribute__((vector_size(32), aligned(4)));
inline constexpr Row row_lanes = 8;

/// The index of the first of `size` sorted rows that is not less than `wanted`, found without a branch on the data.
SHEAF_INLINE Row lower_bound_row(const Row* list, Row size, Row wanted) {
  if (size == 0) return 0;
  const Row* base = list;
  while (size > 1) {
    const Row half = size / 2;
    base += base[half - 1] < wanted ? half : 0;
    size -= half;
  }
  return static_cast<Row>(base - list) + static_cast<Row>(*base < wanted);
}

/// How often `wanted` occurs in a neighbour list.
SHEAF_INLINE Row count_neighbor(const Row* list, Row size, Row wanted) {
  if (size <= row_lanes) {  // Most lists are short, and their lengths defeat branch prediction.
    RowLanes lanes;
    std::memcpy(&lanes, list, sizeof lanes);
    const auto hits = (lanes == wanted) & (RowLanes{0, 1, 2, 3, 4, 5, 6, 7} < size);
    int total = 0;
    for (Row lane = 0; lane < row_lanes; ++lane) total -= hits[lane];
    return static_cast<Row>(total);
  }
  const Row first = lower_bound_row(list, size, wanted);
  Row last = first;
  while (last < size && list[last] == wanted) ++last;
  return last - first;
}

}  // namespace sheaf
