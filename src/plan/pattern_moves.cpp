#include "plan/pattern_moves.h"

#include <algorithm>

#include "plan/path_link.h"

namespace sheaf::planner {
namespace {

/// Beyond this, planning the parts of a pattern apart takes too long.
constexpr std::size_t most_nodes_for_weights = 16;

class MoveLister {
 public:
  MoveLister(const Pattern& pattern, const Goal& goal, const Progress& progress)
      : pattern_(pattern),
        goal_(goal),
        context_(progress.stream.context()),
        bound_(progress.bound),
        left_(goal.scope & ~progress.done),
        is_first_(progress.stream.stage_count() == 0 && !progress.stream.is_subplan()),
        weighs_(context_.allows(Switch::NodeWeights) && pattern.nodes.size() <= most_nodes_for_weights) {}

  std::vector<Move> list() {
    const Mask frontier = pattern_.neighbors_of(bound_) & left_;
    for_each_node(frontier, [&](std::size_t node) { add_from_bound(node); });
    for_each_node(left_, [&](std::size_t node) {
      const auto& key = pattern_.nodes[node].key;
      if (key && includes(bound_, key->reads) && std::ranges::all_of(key->predicates, [&](std::size_t index) {
            return goal_.covers(pattern_.predicates[index].nodes, pattern_.predicates[index].reads_outside);
          })) {
        moves_.push_back({.kind = Move::Kind::Lookup, .node = node, .nodes = bit(node)});
      }
    });
    for (std::size_t access = 0; access < pattern_.indexed.size(); ++access) add_index_search(access);
    // It may be cheaper to find both ends of a link than to search from one.
    const bool has_edge_to_follow = std::ranges::any_of(pattern_.edges, [&](const Pattern::Edge& edge) {
      return !edge.link && (edge.nodes() & bound_) != 0 && (edge.nodes() & left_) != 0;
    });
    for (Mask rest = left_; rest != 0;) {
      const Mask part = pattern_.component(first_of(rest), left_);
      rest &= ~part;
      if (!has_edge_to_follow) add_starts(part);
      add_weighing(part);
    }
    return std::move(moves_);
  }

 private:
  void add_index_search(std::size_t number) {
    const Pattern::IndexAccess& access = pattern_.indexed[number];
    if (includes(left_, access.nodes) && includes(bound_, access.reads) &&
        std::ranges::all_of(access.conditions, [&](const Pattern::IndexAccess::Condition& condition) {
          const Pattern::Predicate& predicate = pattern_.predicates[condition.predicate];
          return goal_.covers(predicate.nodes, predicate.reads_outside);
        })) {
      moves_.push_back(
          {.kind = Move::Kind::Index, .node = first_of(access.nodes), .nodes = access.nodes, .access = number});
    }
  }

  void add_starts(Mask part) {
    const bool stands_alone = pattern_.neighbors_of(part) == 0 && (part & pattern_.correlated) == 0;
    if (!is_first_ && stands_alone && context_.allows(Switch::HashJoin) && goal_.kind == Goal::Kind::Whole) {
      moves_.push_back({.kind = Move::Kind::Join, .nodes = part});
    }
    for_each_node(part, [&](std::size_t node) {
      moves_.push_back({.kind = Move::Kind::Scan, .node = node, .nodes = bit(node)});
    });
  }

  void add_from_bound(std::size_t node) {
    std::vector<std::size_t> arriving;
    bool plain = true;  // No arriving edge is read.
    for (const std::size_t index : pattern_.nodes[node].edges) {
      const Pattern::Edge& edge = pattern_.edges[index];
      if ((bit(edge.other_end(node)) & bound_) == 0) continue;
      plain &= !edge.read && !edge.link;
      if (!edge.link || (includes(bound_, edge.reads) && edge.link->can_start_from(edge.ends[0] == node ? 1 : 0))) {
        arriving.push_back(index);
      }
    }
    const auto absent_edges = std::ranges::count_if(pattern_.predicates, [&](const Pattern::Predicate& predicate) {
      return predicate.absent && is_absorbable(predicate, goal_, node, bound_);
    });
    const bool several = arriving.size() + absent_edges > 1;
    const bool intersects = plain && (!several || context_.allows(Switch::Intersect));

    if (const Mask part = pattern_.component(node, left_); intersects && is_countable(node, part)) {
      moves_.push_back({.kind = Move::Kind::Count, .node = node, .nodes = part});
    }
    if (intersects && several) moves_.push_back({.kind = Move::Kind::Intersect, .node = node, .nodes = bit(node)});
    for (const std::size_t edge : arriving) {
      moves_.push_back({.kind = Move::Kind::Expand, .node = node, .nodes = bit(node), .edge = edge});
    }
  }

  [[nodiscard]] bool is_unneeded(Mask part) const {
    const Mask kept = pattern_.needed | pattern_.correlated | (goal_.has_root() ? bit(goal_.root) : 0);
    return context_.allows(Switch::FoldCounts) && (part & kept) == 0 &&
           std::ranges::none_of(pattern_.edges,
                                [&](const Pattern::Edge& edge) { return edge.needed && (edge.nodes() & part) != 0; });
  }

  [[nodiscard]] bool is_countable(std::size_t node, Mask part) const {
    if (!is_unneeded(part) || (pattern_.neighbors_of(part & ~bit(node)) & bound_) != 0) return false;
    const Goal inner{.kind = Goal::Kind::Reached, .scope = part, .root = node};
    return (weighs_ || !needs_weights(pattern_, inner)) &&
           std::ranges::all_of(pattern_.predicates, [&](const Pattern::Predicate& predicate) {
             return (predicate.nodes & part) == 0 || inner.covers(predicate.nodes, predicate.reads_outside) ||
                    is_absorbable(predicate, goal_, node, bound_);
           });
  }

  void add_weighing(Mask part) {
    const Mask anchor = pattern_.neighbors_of(part) & goal_.scope;
    if (!weighs_ || !std::has_single_bit(anchor) || !is_unneeded(part)) return;
    // A goal cannot be its own subgoal.
    if (goal_.has_root() && (part | anchor) == goal_.scope) return;
    const Goal inner{.kind = Goal::Kind::HangsFrom, .scope = part | anchor, .root = first_of(anchor)};
    if (std::ranges::all_of(pattern_.predicates, [&](const Pattern::Predicate& predicate) {
          return (predicate.nodes & part) == 0 || inner.covers(predicate.nodes, predicate.reads_outside);
        })) {
      moves_.push_back({.kind = Move::Kind::Weigh, .node = inner.root, .nodes = part});
    }
  }

  const Pattern& pattern_;
  const Goal& goal_;
  const Context& context_;
  Mask bound_;
  Mask left_;
  bool is_first_;
  bool weighs_;
  std::vector<Move> moves_;
};

}  // namespace

std::vector<Move> valid_moves(const Pattern& pattern, const Goal& goal, const Progress& progress) {
  return MoveLister(pattern, goal, progress).list();
}

bool is_absorbable(const Pattern::Predicate& predicate, const Goal& goal, std::size_t node, Mask bound) {
  return (predicate.separates || predicate.absent) && (predicate.nodes & ~bound) == bit(node) &&
         goal.covers(predicate.nodes);
}

bool needs_weights(const Pattern& pattern, const Goal& reached) {
  const Mask root = bit(reached.root);
  return reached.scope != root || std::ranges::contains(pattern.predicates, root, &Pattern::Predicate::nodes) ||
         std::ranges::contains(pattern.edges, root, &Pattern::Edge::nodes);
}

}  // namespace sheaf::planner
