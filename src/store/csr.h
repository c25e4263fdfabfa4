#pragma once

#include <span>

#include "store/column_parts.h"

namespace sheaf {

/// An edge, by the rows of its end points.
struct Link {
  Row from;
  Row to;
  Row edge;
};

/// One direction of an edge table, in scratch space.
struct SortedLinks {
  Row count = 0;
  Buffer links;    ///< By `from` and then `to`; parallel edges keep their order.
  Buffer offsets;  ///< A Row for each node, and one more.
  DegreeStatistics degrees;

  [[nodiscard]] std::span<Link> all() const { return {links.as<Link>(), count}; }
};

/// A run of links that keeps its memory alive.
struct LinkPiece {
  Buffer links;
  Row count = 0;
};

std::vector<LinkPiece> divide_links(const Buffer& links, Row count);

/// `from` is below `nodes` and `to` below `far_nodes` in every link. It frees the pieces as early as it can.
SortedLinks sort_links(std::vector<LinkPiece> pieces, Row nodes, Row far_nodes, const LoadContext& load);

/// The same edges by their other end. It uses up `forward`.
SortedLinks reverse_links(SortedLinks forward, Row far_nodes, const LoadContext& load);

}  // namespace sheaf
