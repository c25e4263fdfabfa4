#pragma once

#include <optional>
#include <vector>

#include "exec/traversal.h"

namespace sheaf {

// The operators that find nodes and edges. Each works for the active rows of `level`, which can see the slots it reads.

/// For each flat input row, every node of `tables`, as flat output in which the input's columns are constants.
struct ScanSpec {
  Slot node = 0;
  TableSet tables;
  /// If not 0, the pipeline's lanes share the nodes out in morsels of this many.
  Row morsel_rows = 0;
};
OperatorPlanPtr make_operator(ScanSpec spec);

/// Binds `node`, in `level` itself, to the node with the key, and drops rows that find none.
struct KeyLookupSpec {
  LevelId level = root_level;
  Slot node = 0;
  TableSet tables;  ///< All keyed by columns of the types of `key`.
  std::vector<Slot> key;
};
OperatorPlanPtr make_operator(KeyLookupSpec spec);

/// A row for each edge of the traversal.
struct ExpandSpec {
  LevelId level = root_level;
  Traversal traversal;
  std::optional<Slot> node;
  std::optional<Slot> edge;
  /// Keeps only the edges that end at this bound node.
  std::optional<Slot> into;
  /// No node has two edges in one hop, so the slots are bound in `level` itself. Otherwise they are in a new level.
  bool to_one = false;
  /// Rows may be passed over once this slot, which can change between calls, is not 0. See Subplan.
  std::optional<Slot> found;
};
OperatorPlanPtr make_operator(ExpandSpec spec);

/// What becomes of a number of matches that was found for each row without listing them.
struct CountUse {
  enum class Kind : std::uint8_t {
    Weight,       ///< The row stands for that many.
    WeightOrOne,  ///< The same for an optional match.
    Semi,         ///< The row stays if there is any.
    Anti,         ///< The row stays if there is none.
    Flag,         ///< `flag` is bound to whether there is any.
  };
  Kind kind = Kind::Weight;
  Slot flag = 0;

  [[nodiscard]] bool needs_exact_count() const { return kind == Kind::Weight || kind == Kind::WeightOrOne; }
  /// `counts` has a Weight for each active row of `level`.
  void apply(Batch& batch, LevelId level, Buffer counts) const;
};

/// A Weight of zero for each active row of a level.
Buffer zero_counts(const Level& level);

/// Counts the edges between two bound nodes.
struct CountEdgesSpec {
  LevelId level = root_level;
  Traversal traversal;
  Slot into = 0;
  /// Many rows in a run start from the same node.
  bool from_repeats = false;
  CountUse use;
};
OperatorPlanPtr make_operator(CountEdgesSpec spec);

/// The nodes that every `required` traversal reaches, each as often as the product of the edges that reach it, that no
/// `forbidden` traversal reaches, and that are in no `excluded` slot.
struct Intersection {
  LevelId level = root_level;
  std::vector<Traversal> required;
  std::vector<Traversal> forbidden;
  std::vector<Slot> excluded;
  TableSet tables;
};

/// Binds `node` to each node of the intersection, in a new level.
struct IntersectSpec {
  Intersection intersection;
  Slot node = 0;
};
OperatorPlanPtr make_operator(IntersectSpec spec);

/// Counts an intersection; with one traversal that is a degree.
struct CountNodesSpec {
  Intersection intersection;
  /// NodeWeights: each node counts as many times as its weight.
  std::optional<BridgeId> weights;
  /// For a plain degree, in place of one excluded slot: the same edges, followed from that node, which repeats.
  std::optional<Traversal> from_excluded;
  CountUse use;
};
OperatorPlanPtr make_operator(CountNodesSpec spec);
/// The same, for one required traversal and no forbidden one, a batch at a time.
OperatorPlanPtr make_degree(CountNodesSpec spec);

/// Takes the count for a node from NodeWeights.
struct WeighSpec {
  LevelId level = root_level;
  Slot node = 0;
  BridgeId weights = 0;
  CountUse use;
};
OperatorPlanPtr make_operator(WeighSpec spec);

/// Leaves NodeWeights: for each node of `tables`, the number of flat rows in which it is `node`.
struct NodeWeightsSpec {
  Slot node = 0;
  TableSet tables;
  /// No node arrives twice, so lanes can write to one array.
  bool exclusive = false;
  /// Besides, no row has a weight, so a byte for each node is enough.
  bool unweighted = false;
};
SinkPlanPtr make_sink(NodeWeightsSpec spec);

}  // namespace sheaf
