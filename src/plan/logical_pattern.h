#pragma once

#include <concepts>
#include <vector>

#include "plan/logical_path.h"

namespace sheaf::logical {

struct PatternNode {
  Slot slot = 0;
  TableSet tables;
};

struct PatternEdge {
  Slot slot = 0;
  Slot source = 0;
  Slot destination = 0;
  /// It may also run from `destination` to `source`, as an undirected edge always may. A self-loop still matches once.
  bool either_way = false;
  TableSet tables;
};

/// Joins each row with the matches of a pattern. Every element has a slot, named or not, and each end point is listed
/// once in `nodes`. A node slot that is bound already must match as it is, and does not if null. Edge slots are always
/// new: a repeated edge variable is a new slot and an equality.
struct Match {
  std::vector<PatternNode> nodes;
  std::vector<PatternEdge> edges;
  /// Each may read the pattern's nodes and edges, and the outputs of the links before it.
  std::vector<PathLink> links;
  /// All must be true. In written order, which decides the errors that may be raised. DIFFERENT EDGES is `<>` here.
  std::vector<ExprPtr> predicates;
  /// A path or a list of edges, and a slot that has its length wherever it is bound.
  std::vector<std::pair<Slot, Slot>> lengths;
};

/// Drops the tables that no match can use, given which node tables each edge table joins.
void narrow_tables(Match& match, const GraphSchema& schema);

/// `Pattern` is a Match, and may be const.
template <class Pattern, class Visit>
  requires std::same_as<std::remove_const_t<Pattern>, Match>
void for_each_expression(Pattern& match, const Visit& visit) {
  for (auto& link : match.links) for_each_link_expression(link, visit);
  for (auto& predicate : match.predicates) visit(predicate);
}

/// Every slot that the match may bind, its nodes included.
std::vector<Slot> bound_slots(const Match& match);
/// Adds all but the predicates of `later` to `match`, unless the two cannot be planned as one.
bool merge(Match& match, const Match& later, const GraphSchema& schema);

inline constexpr std::size_t most_pattern_nodes = 60;

}  // namespace sheaf::logical
