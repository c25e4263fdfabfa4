#pragma once

#include <map>

#include "plan/pattern.h"

namespace sheaf::planner {

/// A part of a pattern that is matched in a stream of its own.
struct Goal {
  enum class Kind : std::uint8_t {
    Whole,      ///< The pattern, in the query's stream.
    Join,       ///< A part with no edge to the rest, for a hash table.
    Reached,    ///< The number of matches for each `root`, which the rest reaches by edges and does not bind.
    HangsFrom,  ///< The same for a `root` that the rest binds; what concerns that alone is left to the rest.
  };
  Kind kind = Kind::Whole;
  Mask scope = 0;
  std::size_t root = 0;

  [[nodiscard]] bool has_root() const { return kind == Kind::Reached || kind == Kind::HangsFrom; }
  /// Whether an edge or a predicate over these nodes is this goal's business.
  [[nodiscard]] bool covers(Mask nodes, bool reads_outside = false) const {
    if (kind == Kind::Whole) return true;
    return nodes != 0 && !reads_outside && includes(scope, nodes) && (kind != Kind::HangsFrom || nodes != bit(root));
  }
  auto operator<=>(const Goal&) const = default;
};

/// One step towards a goal. It deals with `nodes`, and with the edges and predicates that lack only those.
struct Move {
  enum class Kind : std::uint8_t {
    Scan,
    Lookup,
    Index,      ///< By the pattern's index access number `access`.
    Expand,     ///< Along `edge`.
    Intersect,  ///< Along all edges from bound nodes.
    Count,      ///< Counts `node` as Intersect would find it, each weighed by the rest of `nodes`.
    Weigh,      ///< Counts `nodes`, which hang from the bound `node`.
    Join,
  };
  Kind kind = Kind::Scan;
  std::size_t node = 0;
  Mask nodes = 0;
  std::size_t edge = 0;
  std::size_t access = 0;
};

/// A stream on its way to a goal.
struct Progress {
  Stream stream;
  Mask bound = 0;
  Mask done = 0;  ///< Bound, or counted.
};

/// The cheapest moves that were found for a goal, and their estimates.
struct Route {
  std::vector<Move> moves;
  double cost = 0;
  double flat_rows = 0;
  /// For a goal with a root: no node has two matches; every node has exactly one.
  bool at_most_one = false;
  bool exactly_one = false;
};

/// Finds routes by a beam search over the sets of nodes that are done, and remembers them.
class RouteFinder {
 public:
  RouteFinder(const Pattern& pattern, Context& context) : pattern_(pattern), context_(context) {}

  [[nodiscard]] const Pattern& pattern() const { return pattern_; }
  /// For a goal other than the whole.
  const Route& route_to(const Goal& goal);
  Route search(const Goal& goal, const Progress& start);

 private:
  std::optional<Route> search_with_beam(const Goal& goal, const Progress& start, std::size_t width, double to_beat);

  const Pattern& pattern_;
  Context& context_;
  std::map<Goal, Route> routes_;
  std::uint64_t draws_ = 0;
};

void lower_match(Stream& stream, const logical::Match& match, const Demand& demand);

}  // namespace sheaf::planner
