#pragma once

#include "virtual/relation.h"
#include "virtual/shared_build.h"

namespace sheaf::virt {

/// An array that holds the entries from `first` on, as it would be indexed if it held them all.
const Row* indexed_from(const Row* entries, Row first);

/// The arrays of an Adjacency.
struct Csr {
  Row first_node = 0;
  Buffer offsets;
  Buffer neighbors;
  Buffer edges;
  std::size_t bytes = 0;

  /// For the nodes of a range, where node n has the edge n to `far[n]` unless that is `no_row`.
  static Csr of_own_edges(RowRange nodes, const Row* far);
  /// Edge e leads from `near[e]` to `far[e]`, or to e if `far` is null. It is no edge if either is `no_row`.
  static Csr of_edges(Row nodes, Row edges, const Row* near, const Row* far, const Crew& crew);

  [[nodiscard]] Adjacency view() const {
    return {.offsets = indexed_from(offsets.as<Row>(), first_node),
            .neighbors = neighbors.as<Row>(),
            .edges = edges.as<Row>()};
  }
};

}  // namespace sheaf::virt
