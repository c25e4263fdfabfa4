// The best paths to each target under any modes and conditions, by Lawler's method. The paths to a target are divided
// into classes by how they end. The best walk of a class is found backwards by A*, guided by the exact cost of a walk
// from the source. It is a result if it keeps to the modes, and either way the rest of its class is divided again.

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <numeric>
#include <queue>
#include <ranges>

#include "exec/path/checker.h"
#include "exec/path/costs.h"
#include "exec/path/level_search.h"

namespace sheaf::paths {
namespace {

template <class Item>
using LeastFirst = std::priority_queue<Item, Array<Item>, std::greater<>>;

/// All that walks from one source reach, with its arcs by the vertex that they enter.
class Reached {
 public:
  struct Arc {
    Row from;  ///< `no_row` where a path begins.
    Row to;
    StepId step;
    Row edge;
    double cost;
  };

  explicit Reached(Task& task) : task_(task), graph_(task.graph), search_(task.graph, {.indexed = true}) {}

  void explore(ElementId source) {
    list_vertices(source);
    by_source_.clear();
    graph_.for_each_start(
        source, [&](StepId step, Vertex vertex) { by_source_.push_back({no_row, id_of(vertex), step, 0, 0}); });
    out_begins_.clear();
    for (Row id = 0; id < vertices.size(); ++id) {
      out_begins_.push_back(static_cast<Row>(by_source_.size()));
      list_arcs(id);
    }
    out_begins_.push_back(static_cast<Row>(by_source_.size()));
    sort_arcs();
    find_costs();
  }

  [[nodiscard]] auto arcs_into(Row id) const { return std::views::iota(in_begins_[id], in_begins_[id + 1]); }
  /// Of the cheapest walk that ends with the arc.
  [[nodiscard]] double least_through(const Arc& arc) const {
    return arc.cost + (arc.from == no_row ? 0 : costs_[arc.from]);
  }
  [[nodiscard]] ElementId node(Row id) const { return graph_.node(vertices[id]); }

  Array<Vertex> vertices;
  Array<Row> lengths;  ///< Of the shortest walk to each.
  Array<Arc> arcs;

 private:
  void list_vertices(ElementId source) {
    vertices.clear();
    lengths.clear();
    ids_.assign(search_.layers(), {});
    search_.restart();
    search_.seed(source);
    do {
      for (LayerId layer = 0; layer < search_.layers(); ++layer) {
        for (const Row row : search_.frontier(layer).rows) {
          ids_[layer].push_back(static_cast<Row>(vertices.size()));
          vertices.push_back({layer, row});
          lengths.push_back(static_cast<Row>(search_.depth()));
        }
      }
    } while (search_.depth() < task_.program.max_length && search_.advance());
  }

  [[nodiscard]] Row id_of(Vertex vertex) const { return ids_[vertex.layer][search_.entry_of(vertex)]; }

  void list_arcs(Row id) {
    const Vertex vertex = vertices[id];
    const bool by_cost = task_.spec.selector == PathSelector::Cheapest;
    for (const StepId step : graph_.steps(vertex.layer, Side::Forward)) {
      const LayerId far = graph_.far_layer(step, Side::Forward);
      if (lengths[id] + 1 + task_.program.layers[far].to_go > task_.program.max_length) continue;
      const Arcs& own = graph_.prepare(step, Side::Forward, {&vertex.row, 1});
      for (Row at = own.begin(vertex.row); at < own.end(vertex.row); ++at) {
        by_source_.push_back({id, id_of({far, own.to[at]}), step, own.edge(at), by_cost ? own.cost(at) : 1});
      }
    }
  }

  void sort_arcs() {
    in_begins_.assign(vertices.size() + 2, 0);
    for (const Arc& arc : by_source_) ++in_begins_[arc.to + 2];
    std::partial_sum(in_begins_.begin(), in_begins_.end(), in_begins_.begin());
    arcs.resize(by_source_.size());
    for (const Arc& arc : by_source_) arcs[in_begins_[arc.to + 1]++] = arc;
  }

  void find_costs() {
    costs_.assign(lengths.begin(), lengths.end());
    if (task_.spec.selector != PathSelector::Cheapest) return;
    LeastFirst<std::pair<double, Row>> queue;
    for (Row id = 0; id < vertices.size(); ++id) {
      if (lengths[id] == 0) queue.emplace(0, id);
      if (lengths[id] != 0) costs_[id] = no_cost;
    }
    while (!queue.empty()) {
      const auto [cost, id] = queue.top();
      queue.pop();
      for (Row at = out_begins_[id]; cost == costs_[id] && at < out_begins_[id + 1]; ++at) {
        const Arc& arc = by_source_[at];
        if (cost + arc.cost == no_cost) check_total_cost(task_, no_cost);
        if (cost + arc.cost < costs_[arc.to]) queue.emplace(costs_[arc.to] = cost + arc.cost, arc.to);
      }
    }
  }

  Task& task_;
  SearchGraph& graph_;
  LevelSearch search_;
  std::vector<Array<Row>> ids_;  // By layer and entry.
  Array<Arc> by_source_;
  Array<Row> out_begins_;
  Array<Row> in_begins_;
  Array<double> costs_;
};

/// The walks that end with the first `fixed` of `arcs`, and do not come to those by an excluded one.
struct WalkClass {
  double cost = 0;  ///< Of the best, once that is found; until then a lower bound.
  Row end = 0;
  Array<Row> arcs;  ///< From the end backwards.
  std::size_t fixed = 0;
  Array<Row> excluded;

  [[nodiscard]] bool is_solved() const { return arcs.size() > fixed; }
  /// Among equals, one that is solved comes first.
  bool operator>(const WalkClass& other) const {
    return std::pair(cost, !is_solved()) > std::pair(other.cost, !other.is_solved());
  }
};

class RankedFinder final : public Finder {
 public:
  explicit RankedFinder(Task& task) : task_(task), checker_(task.spec, task.formulas), reached_(task) {}

  Pauses find(Selection rows) override {
    std::optional<ElementId> explored;
    for (Row i = 0; i < rows.size(); ++i) {
      const Row row = rows[i];
      if (std::exchange(explored, task_.sources[row]) != task_.sources[row]) reached_.explore(task_.sources[row]);
      const Array<std::pair<ElementId, Row>> ends = accepted(row);
      for (std::size_t next = 0; next < ends.size() && !task_.results.has_enough(row);) {
        classes_.clear();
        for (const ElementId target = ends[next].first; next < ends.size() && ends[next].first == target; ++next) {
          add_class({.end = ends[next].second}, 0);
        }
        checker_.forget_matches();
        taken_ = 0;
        last_cost_ = -1;
        while (examine_next(row)) {
          if (task_.results.is_ready()) co_yield true;
        }
      }
    }
  }

 private:
  using Arc = Reached::Arc;

  [[nodiscard]] Array<std::pair<ElementId, Row>> accepted(Row row) const {
    Array<std::pair<ElementId, Row>> ends;
    for (Row id = 0; id < reached_.vertices.size(); ++id) {
      const ElementId node = reached_.node(id);
      const bool is_wanted = task_.targets == nullptr || node == task_.targets[row];
      if (is_wanted && task_.program.layers[reached_.vertices[id].layer].accepts) ends.emplace_back(node, id);
    }
    std::ranges::sort(ends);
    return ends;
  }

  [[nodiscard]] Row head_of(Row end, std::span<const Row> arcs) const {
    return arcs.empty() ? end : reached_.arcs[arcs.back()].from;
  }

  /// Returns whether the target may have more results.
  bool examine_next(Row row) {
    constexpr std::uint64_t work_per_class = 1000;
    task_.check_cancellation();
    task_.results.note_work(work_per_class);
    if (classes_.empty()) return false;
    const bool is_grouped = task_.spec.selector == PathSelector::ShortestGroups;
    if (taken_ == task_.count && !(is_grouped && classes_.front().cost <= last_cost_)) return false;
    std::ranges::pop_heap(classes_, std::greater());
    WalkClass best = std::move(classes_.back());
    classes_.pop_back();
    if (!best.is_solved()) {
      if (solve(best)) push(std::move(best));
      return true;
    }
    const bool is_valid = is_viable(best.end, best.arcs);
    if (is_valid && checker_.accepts(row, legs_)) {
      check_total_cost(task_, best.cost);
      task_.results.add_path(row, legs_);
      taken_ += static_cast<std::uint64_t>(!is_grouped || best.cost != last_cost_);
      last_cost_ = best.cost;
      if (task_.results.has_enough(row) || (!is_grouped && taken_ == task_.count)) return false;
    }
    divide(best, is_valid);
    return true;
  }

  /// Whether some result may end with the arcs. It leaves their legs in `legs_`.
  bool is_viable(Row end, std::span<const Row> arcs) {
    const Row head = head_of(end, arcs);
    legs_.clear();
    if (head != no_row) legs_.push_back({.node = reached_.node(head)});
    for (const Row index : arcs | std::views::reverse) {
      const Arc& arc = reached_.arcs[index];
      legs_.push_back({.step = arc.step, .edge = arc.edge, .node = reached_.node(arc.to)});
    }
    const std::uint64_t length = legs_.size() - 1 + (head == no_row ? 0 : reached_.lengths[head]);
    return length <= task_.program.max_length && checker_.keeps_to_modes(legs_, true) && !circles_too_often(arcs);
  }

  /// Leaving out rounds of a free loop gives better paths, so no result passes a vertex of one more than `count` times.
  bool circles_too_often(std::span<const Row> arcs) {
    visits_.clear();
    return std::ranges::any_of(arcs, [&](Row index) {
      const Row id = reached_.arcs[index].to;
      return task_.program.layers[reached_.vertices[id].layer].loops_freely && ++visits_[id] > task_.count;
    });
  }

  void divide(const WalkClass& whole, bool is_valid) {
    double cost = 0;
    for (std::size_t i = 0; i < whole.arcs.size(); cost += reached_.arcs[whole.arcs[i++]].cost) {
      if (i < whole.fixed) continue;
      const std::span fixed = std::span(whole.arcs).first(i);
      if (reached_.arcs_into(head_of(whole.end, fixed)).size() == 1) continue;
      if (!is_valid && !is_viable(whole.end, fixed)) return;
      WalkClass part{.end = whole.end, .arcs = {fixed.begin(), fixed.end()}, .fixed = i};
      if (i == whole.fixed) part.excluded = whole.excluded;
      part.excluded.push_back(whole.arcs[i]);
      add_class(std::move(part), cost);
    }
  }

  /// Whether the arc breaks a mode by undoing the first of the class's arcs.
  [[nodiscard]] bool turns_back(const WalkClass& walks, const Arc& arc) const {
    if (walks.arcs.empty() || arc.from == no_row) return false;
    const Arc& next = reached_.arcs[walks.arcs.back()];
    if (task_.spec.mode == PathMode::Trail || task_.spec.different_edges) return edge_id(arc) == edge_id(next);
    const bool differ =
        task_.spec.mode == PathMode::Acyclic || (task_.spec.mode == PathMode::Simple && walks.arcs.size() > 1);
    return differ && reached_.node(arc.from) == reached_.node(next.to);
  }

  void add_class(WalkClass added, double fixed_cost) {
    added.cost = no_cost;
    for (const Row index : reached_.arcs_into(head_of(added.end, added.arcs))) {
      if (std::ranges::contains(added.excluded, index) || turns_back(added, reached_.arcs[index])) continue;
      added.cost = std::min(added.cost, fixed_cost + reached_.least_through(reached_.arcs[index]));
    }
    if (added.cost != no_cost) push(std::move(added));
  }

  void push(WalkClass added) {
    classes_.push_back(std::move(added));
    std::ranges::push_heap(classes_, std::greater());
  }

  /// Notes what the search's own modes forbid a walk to use again, and returns the cost of the fixed arcs.
  double ban_fixed(const WalkClass& walks) {
    const SearchSpec& spec = task_.spec;
    banned_.clear();
    double cost = 0;
    if (spec.mode == PathMode::Acyclic) banned_.insert(reached_.node(walks.end));
    for (const Row index : walks.arcs) {
      const Arc& arc = reached_.arcs[index];
      cost += arc.cost;
      if (spec.mode == PathMode::Trail || spec.different_edges) banned_.insert(~edge_id(arc));
      if (spec.mode == PathMode::Simple || spec.mode == PathMode::Acyclic) banned_.insert(reached_.node(arc.from));
    }
    return cost;
  }

  [[nodiscard]] ElementId edge_id(const Arc& arc) const {
    return edge_of(task_.program, {.step = arc.step, .edge = arc.edge});
  }

  /// Completes the class's arcs to its best walk, if it has any.
  bool solve(WalkClass& walks) {
    struct Visit {
      double estimate;
      Row length;  // Among equals, the nearest to the source comes first.
      Row arc;
      Row after;  // An index into `settled`.
      double cost;
      auto operator<=>(const Visit&) const = default;
    };
    LeastFirst<Visit> queue;
    Array<Visit> settled;
    visits_.clear();
    const auto offer = [&](Row id, Row after, double cost) {
      for (const Row index : reached_.arcs_into(id)) {
        const Arc& arc = reached_.arcs[index];
        if (after == no_row && std::ranges::contains(walks.excluded, index)) continue;
        if (arc.from != no_row && (visits_.contains(arc.from) || banned_.contains(~edge_id(arc)) ||
                                   banned_.contains(reached_.node(arc.from)))) {
          continue;
        }
        queue.push({cost + reached_.least_through(arc), arc.from == no_row ? 0 : reached_.lengths[arc.from] + 1, index,
                    after, cost + arc.cost});
      }
    };
    offer(head_of(walks.end, walks.arcs), no_row, ban_fixed(walks));
    while (!queue.empty()) {
      const Visit visit = queue.top();
      queue.pop();
      const Row from = reached_.arcs[visit.arc].from;
      if (from != no_row && !visits_.emplace(from, 0).second) continue;
      settled.push_back(visit);
      const auto last = static_cast<Row>(settled.size() - 1);
      if (from != no_row) {
        offer(from, last, visit.cost);
        continue;
      }
      for (Row at = last; at != no_row; at = settled[at].after) walks.arcs.push_back(settled[at].arc);
      std::reverse(walks.arcs.begin() + static_cast<std::ptrdiff_t>(walks.fixed), walks.arcs.end());
      walks.cost = visit.cost;
      return task_.spec.selector == PathSelector::Cheapest || walks.arcs.size() - 1 <= task_.program.max_length;
    }
    return false;
  }

  Task& task_;
  Checker checker_;
  Reached reached_;
  Array<WalkClass> classes_;
  std::uint64_t taken_ = 0;  // Paths, or lengths.
  double last_cost_ = 0;
  std::vector<Leg> legs_;
  boost::unordered_flat_set<ElementId> banned_;  // Nodes, and the complements of edges.
  boost::unordered_flat_map<Row, std::uint64_t, boost::hash<Row>, std::equal_to<>,
                            BudgetAllocator<std::pair<const Row, std::uint64_t>>>
      visits_;
};

}  // namespace

std::unique_ptr<Finder> make_ranked_finder(Task& task) { return std::make_unique<RankedFinder>(task); }

}  // namespace sheaf::paths
