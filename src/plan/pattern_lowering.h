#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "plan/pattern_search.h"

namespace sheaf {
struct OutsideScanSpec;
}  // namespace sheaf

namespace sheaf::planner {

/// Carries out moves towards one goal, on a stream or a sketch.
class PatternLowering {
 public:
  PatternLowering(RouteFinder& finder, const Goal& goal, Progress& progress)
      : finder_(finder),
        pattern_(finder.pattern()),
        goal_(goal),
        progress_(progress),
        stream_(progress.stream),
        context_(progress.stream.context()) {}

  /// Deals with what concerns only the nodes that were bound before the match.
  void begin();
  void apply(const Move& move);
  /// Adds to a sketch what its shape will cost whoever reads it.
  void charge_for_reading();

 private:
  using Indexes = boost::container::small_vector<std::size_t, 8>;
  static void remove(Indexes& indexes, std::size_t index) {
    const auto found = std::ranges::find(indexes, index);
    check(found != indexes.end(), "a move uses what is not pending");
    indexes.erase(found);
  }

  void scan(std::size_t node);
  void look_up(std::size_t node);
  void search_index(const Pattern::IndexAccess& access);  // In pattern_index.cpp.
  void expand(std::size_t node, std::size_t edge);
  void intersect(std::size_t node);
  void count(std::size_t node, Mask part);
  void weigh(std::size_t anchor, Mask part);
  void weigh_pivot(const Pattern::Pivot& pivot);
  void add_weighing(std::size_t index, const Route& route, const std::function<BridgeId()>& weights);
  void join(Mask part);
  void close(const Pattern::Edge& edge);

  // In pattern_paths.cpp.
  void close_link(const Pattern::Edge& edge);
  void search_link(const Pattern::Edge& edge, std::size_t side, bool has_target);
  /// Whether anything reads the slot once the move along the link is made.
  [[nodiscard]] bool is_read_later(Slot slot, const Pattern::Edge& link) const;

  // In pattern_outside.cpp.
  void scan_outside(std::size_t node, double cost, const std::function<std::string()>& what);
  /// Has a storage service test the pending predicates as it scans, if it can test any.
  bool scan_remotely(std::size_t node, double cost, const std::function<std::string()>& what);
  void scan_edges(std::size_t edge);
  void emit_outside_scan(OutsideScanSpec spec, double cost, const std::function<std::string()>& what);
  void add_memberships(OutsideScanSpec& spec, std::vector<std::string>& reasons);
  const Route* route_to_members(std::size_t node);
  void filter_by_membership(std::size_t node);
  void charge_for_outside(const Move& move);
  void charge_for_following(const Way& way, double rows);
  /// Whether the nodes that the way reaches come about in the order of their table.
  [[nodiscard]] bool keeps_order(const Way& way) const;
  [[nodiscard]] double cost_of_sorting(const Way& way) const;

  /// Tests the pending predicates and closes the pending edges.
  void settle();
  void test_ready_predicates(bool subqueries_too);

  struct Intersecting;
  Intersecting plan_intersection(std::size_t node);
  Progress follow(const Goal& goal);
  BridgeId build_weights(const Goal& goal);

  [[nodiscard]] LevelId level_to_grow(std::size_t node, LevelId level) const;
  [[nodiscard]] double fan_out(const Pattern::Edge& edge, std::size_t from) const;
  [[nodiscard]] CountUse use_for(bool at_most_one) const;
  [[nodiscard]] std::string describe(const Traversal& traversal, Slot to) const;

  RouteFinder& finder_;
  const Pattern& pattern_;
  const Goal& goal_;
  Progress& progress_;
  Stream& stream_;
  Context& context_;
  Indexes pending_edges_;
  Indexes pending_predicates_;
};

/// Whether a stream for a goal with a root gives no node twice.
bool is_unweighted_scan(const Stream& stream, Slot root);

}  // namespace sheaf::planner
