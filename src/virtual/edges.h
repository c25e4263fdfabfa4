#pragma once

#include <array>

#include "virtual/edge_end.h"
#include "virtual/virtual_graph.h"

namespace sheaf::virt {

class WholeAdjacency;
class Pairs;

/// One edge table of a virtual graph, for one statement.
///
/// An edge has the number of its row, unless a row can find several nodes. The edges are then listed, all at once.
class Edges {
 public:
  /// The arguments but `work` must outlive it.
  Edges(const EdgeModel& model, const std::deque<Nodes>& nodes, IndexCache& cache, const WorkContext& work);

  [[nodiscard]] const EdgeEnd& near(Direction way) const { return way == Direction::Forward ? source_ : destination_; }
  [[nodiscard]] const EdgeEnd& far(Direction way) const { return way == Direction::Forward ? destination_ : source_; }
  [[nodiscard]] bool is_listed() const { return !source_.is_to_one() || !destination_.is_to_one(); }
  /// Each node that the direction starts from has its own row as its only edge, if it has any.
  [[nodiscard]] bool is_column(Direction way) const { return near(way).is_same_row() && !is_listed(); }

  // As in GraphSnapshot.
  [[nodiscard]] Row row_limit() const;
  [[nodiscard]] Selection without_holes(const ElementRows& rows) const;
  [[nodiscard]] VectorPtr read_column(ColumnId column, const ElementRows& rows) const;
  [[nodiscard]] PinnedAdjacency pin(Direction way, const ElementRows& nodes) const;
  [[nodiscard]] bool has_whole_adjacency(Direction way) const;
  void read_end_points(const ElementRows& edges, Row* sources, Row* destinations) const;

  [[nodiscard]] JoinCosts costs() const;
  void release() const;

 private:
  [[nodiscard]] const Lease<WholeAdjacency>& whole(Direction way) const {
    return way == Direction::Forward ? forward_ : backward_;
  }
  [[nodiscard]] IndexCache::Tables tables() const;
  [[nodiscard]] bool is_built(Direction way) const;
  [[nodiscard]] PinnedAdjacency pin_whole(Direction way) const;
  [[nodiscard]] std::shared_ptr<const Pairs> pairs() const;

  const EdgeModel& model_;
  WorkContext work_;
  std::size_t memory_limit_;
  EdgeEnd source_;
  EdgeEnd destination_;
  Lease<WholeAdjacency> forward_;
  Lease<WholeAdjacency> backward_;
  Lease<Pairs> pairs_;
};

}  // namespace sheaf::virt
