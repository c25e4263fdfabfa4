#pragma once

// The three steps that Louvain and Leiden are made of. Each gives the same result on any number of threads.

#include "algo/kernels.h"

namespace sheaf::algo {

/// An undirected graph whose nodes may stand for groups of nodes.
struct Level {
  /// A node's edges are its lists in all of these. Loops there are passed over.
  std::vector<WeightedLists> sides;
  /// The weight of all ends of edges at each node, or within the group that it stands for.
  Array<double> volumes;

  [[nodiscard]] Row size() const { return sides[0].nodes; }
};

class Modularity {
 public:
  /// No level has more than `nodes` nodes. The volumes of each add up to `volume`, which is above 0.
  Modularity(const WorkContext& work, Row nodes, double volume, const CommunitySettings& settings);
  ~Modularity();
  Modularity(const Modularity&) = delete;
  Modularity& operator=(const Modularity&) = delete;

  /// Moves nodes to the communities of their neighbours for as long as that pays. Labels are below the level's size.
  void move_nodes(const Level& level, Array<Row>& labels);
  /// Divides each community into connected parts, which grow from single nodes. A part's label is one of its nodes.
  [[nodiscard]] Array<Row> refine(const Level& level, std::span<const Row> labels, Row communities);
  /// A level with a node for each label.
  [[nodiscard]] Level contract(const Level& level, std::span<const Row> labels, Row groups);

 private:
  class Tally;
  class Mover;

  Tally& tally(unsigned lane);
  /// What joining a group costs a node of this volume, for each unit of the group's volume.
  [[nodiscard]] double price(double volume) const { return resolution_ * (volume / volume_); }

  const WorkContext& work_;
  Row nodes_;
  double volume_;
  double resolution_;
  Random random_;
  std::vector<std::unique_ptr<Tally>> tallies_;
};

}  // namespace sheaf::algo
