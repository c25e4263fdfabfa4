#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "exec/index_lookup.h"
#include "plan/lower_clauses.h"

namespace sheaf::planner {

/// A set of a pattern's nodes.
using Mask = std::uint64_t;
constexpr Mask bit(std::size_t node) { return Mask{1} << node; }
constexpr bool includes(Mask all, Mask some) { return (some & ~all) == 0; }
constexpr std::size_t first_of(Mask nodes) { return static_cast<std::size_t>(std::countr_zero(nodes)); }

/// One way to follow an edge of a pattern, with its statistics.
struct Way {
  Traversal traversal;
  double edges = 0;
  double fan_out = 0;
  /// The fan-out of a node that was itself reached along these edges, which favours hubs.
  double hub_fan_out = 0;
  double hops_per_node = 0;
  bool to_one = false;       ///< No node has two edges in one hop.
  bool at_most_one = false;  ///< Nor in all hops together.
  bool exactly_one = false;  ///< And every node of `from` has one.

  Way() = default;
  Way(const logical::PatternEdge& edge, bool from_source, const TableSet& from, const TableSet& to,
      const GraphSchema& schema);
};

class Link;

/// A Match, analysed for the search. Nodes, edges and predicates are numbered by their positions.
struct Pattern {
  /// Predicates that give a node's whole key.
  struct KeyAccess {
    TableSet tables;
    std::vector<std::size_t> predicates;
    std::vector<ExprPtr> values;
    bool is_list = false;  ///< The one value is a list of keys.
    bool is_node = false;  ///< The key is the node itself.
    Mask reads = 0;
  };

  /// Predicates that a secondary index answers, for a node or for an edge.
  struct IndexAccess {
    struct Condition {
      enum class Kind : std::uint8_t { Equal, In, Lower, Upper };
      Kind kind = Kind::Equal;
      bool inclusive = true;
      bool is_loose = false;  ///< The index may give too much, so the predicate is still tested.
      std::string property;
      ExprPtr value;
      std::size_t predicate = 0;
      Mask reads = 0;
    };
    std::string name;
    Slot element = 0;
    std::optional<std::size_t> edge;
    Mask nodes = 0;  ///< The node, or the ends of the edge.
    Mask reads = 0;
    std::vector<Condition> conditions;  ///< In the order of the index.
    std::vector<IndexLookupSpec::Source> sources;
    double matches = 0;  ///< Of one search in all sources.
    double search_cost = 0;
  };

  struct Node {
    Slot slot = 0;
    TableSet tables;
    double rows = 0;
    Mask neighbors = 0;
    std::vector<std::size_t> edges;
    std::optional<KeyAccess> key;
  };

  /// An edge, or a link, which has neither a slot nor ways.
  struct Edge {
    Slot slot = 0;
    std::array<std::size_t, 2> ends{};
    std::array<Way, 2> ways;  ///< From each end.
    bool needed = false;      ///< After the match.
    bool read = false;        ///< After the match or by a predicate.
    std::shared_ptr<const Link> link;
    std::vector<Slot> slots;  ///< All that it can bind.
    Mask reads = 0;           ///< What the conditions of a link need to be bound.

    [[nodiscard]] Mask nodes() const { return bit(ends[0]) | bit(ends[1]) | reads; }
    [[nodiscard]] std::size_t other_end(std::size_t node) const { return ends[ends[0] == node ? 1 : 0]; }
    [[nodiscard]] const Way& way_from(std::size_t node) const { return ways[ends[0] == node ? 0 : 1]; }
  };

  struct Predicate {
    ExprPtr expr;
    std::vector<Slot> slots;
    Mask nodes = 0;  ///< Those that it reads, and the ends of the edges that it reads.
    bool reads_outside = false;
    bool has_subquery = false;
    /// It says only that its two nodes differ.
    bool separates = false;
    /// It says only that there is no such edge between its two nodes.
    std::optional<Edge> absent;
  };

  /// Slots that are read together.
  struct Tie {
    Mask nodes = 0;
    std::vector<Slot> slots;
  };

  /// A node that earlier clauses have bound, and whose rows come as NodeWeights, so that it need not come first.
  struct Pivot {
    std::size_t node = 0;
    BridgeId weights = 0;
    double rows = 0;
  };

  Pattern(const logical::Match& match, const Stream& stream, const Demand& demand);

  /// The nodes within `among` that are connected to `node` through such nodes.
  [[nodiscard]] Mask component(std::size_t node, Mask among) const;
  [[nodiscard]] Mask neighbors_of(Mask some) const;
  /// The nodes that a slot is, or joins.
  [[nodiscard]] Mask nodes_of(Slot slot) const;

  std::vector<Node> nodes;
  std::vector<Edge> edges;
  /// In the order in which to test those that are ready at the same time.
  std::vector<Predicate> predicates;
  /// One for each edge, one for each predicate, and then those of the demand.
  std::vector<Tie> ties;
  std::vector<IndexAccess> indexed;
  Mask all = 0;
  Mask given = 0;   ///< Bound before the match.
  Mask needed = 0;  ///< Read after it.
  /// Those that only the query's own stream can match: the pivot, and the nodes of links that read other slots.
  Mask correlated = 0;
  std::optional<Pivot> pivot;
  const SlotSet* demanded;
  bool counts_matter = true;

 private:
  [[nodiscard]] std::size_t index_of(Slot node) const;
  [[nodiscard]] Edge make_edge(const logical::PatternEdge& edge, const GraphSchema& schema) const;
  [[nodiscard]] std::size_t edge_with(Slot slot) const;
  void add_edge(Edge edge);
  void add_links(const logical::Match& match, Context& context);
  void add_predicates(const std::vector<ExprPtr>& exprs, Context& context);
  void recognize_absent_edge(Predicate& predicate, const Context& context) const;
  [[nodiscard]] std::optional<KeyAccess> find_identity(std::size_t index) const;
  void find_key(std::size_t index, Context& context);
};

template <class Visit>
void for_each_node(Mask nodes, Visit visit) {
  for (; nodes != 0; nodes &= nodes - 1) visit(first_of(nodes));
}

}  // namespace sheaf::planner
