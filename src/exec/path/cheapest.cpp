// The cheapest paths from one source. Costs spread in rounds, each following the arcs of all vertices that got cheaper
// in the one before, so formulas see whole batches and no heap is kept. Under a bound on the length that is Bellman and
// Ford's search. Otherwise only the cheapest of the waiting vertices take part, until those are settled.

#include <boost/unordered/unordered_flat_set.hpp>

#include "exec/path/costs.h"
#include "exec/path/level_search.h"

namespace sheaf::paths {
namespace {

class CheapestFinder final : public Finder {
 public:
  explicit CheapestFinder(Task& task)
      : task_(task),
        graph_(task.graph),
        is_bounded_(task.program.max_length != no_bound),
        layers_(task.program.layers.size()) {
    if (task.spec.into && task.spec.two_sided) distances_.emplace(graph_);
  }

  Pauses find(Selection rows) override {
    for (Row i = 0; i < rows.size(); ++i) {
      const Row row = rows[i];
      start(row);
      for (bool goes_on = true; goes_on && !waiting_.empty();) {
        spread();
        if (task_.program.targets_repeat) std::ranges::sort(settled_, {}, [&](Vertex own) { return cost_of(own); });
        for (std::size_t next = 0; goes_on && next < settled_.size(); ++next) {
          goes_on = report(row, settled_[next]);
          if (task_.results.is_ready()) co_yield true;
        }
      }
    }
  }

 private:
  /// By row. The rest has meaning where the cost is finite.
  struct LayerState {
    Array<double> costs;
    Array<Row> labels;
    Array<Row> reached;
  };

  struct Active {
    double cost;
    Row label;
  };

  [[nodiscard]] double cost_of(Vertex vertex) const { return layers_[vertex.layer].costs[vertex.row]; }

  LayerState& cover(LayerId id) {
    LayerState& layer = layers_[id];
    if (layer.costs.size() < graph_.size(id)) {
      layer.costs.resize(graph_.size(id), no_cost);
      layer.labels.resize(graph_.size(id));
    }
    return layer;
  }

  void start(Row row) {
    if (distances_) distances_->measure(task_.targets[row]);
    for (LayerState& layer : layers_) {
      for (const Row reached : layer.reached) layer.costs[reached] = no_cost;
      layer.reached.clear();
    }
    labels_.clear();
    waiting_.clear();
    reported_.clear();
    round_begin_ = 0;
    limit_ = -1;
    graph_.for_each_start(task_.sources[row], [&](StepId step, Vertex vertex) {
      improve(cover(vertex.layer), {.vertex = vertex, .step = step, .edge = 0, .parent = no_row, .length = 0}, 0);
    });
  }

  void improve(LayerState& layer, const Label& label, double cost) {
    const Row row = label.vertex.row;
    const double before = std::exchange(layer.costs[row], cost);
    if (before == no_cost) layer.reached.push_back(row);
    if (before == no_cost && cost > limit_) waiting_.push_back(label.vertex);
    const bool is_of_round = before != no_cost && layer.labels[row] >= round_begin_;
    if (cost <= limit_ && before > limit_) settled_.push_back(label.vertex);
    if (cost <= limit_ && (before > limit_ || !is_of_round)) next_.push_back(label.vertex);
    // No label leads on from one that this round made.
    if (is_of_round) {
      labels_[layer.labels[row]] = label;
      return;
    }
    layer.labels[row] = static_cast<Row>(labels_.size());
    labels_.push_back(label);
  }

  /// A cost that a fair share of the waiting vertices do not exceed.
  double choose_limit() {
    constexpr std::size_t samples = 64;
    constexpr std::size_t share = 8;
    if (is_bounded_) return std::numeric_limits<double>::max();
    boost::container::small_vector<double, 2 * samples> costs;
    for (std::size_t i = 0; i < waiting_.size(); i += (waiting_.size() / samples) + 1)
      costs.push_back(cost_of(waiting_[i]));
    const auto chosen = costs.begin() + static_cast<std::ptrdiff_t>(costs.size() / share);
    std::ranges::nth_element(costs, chosen);
    return *chosen;
  }

  /// Runs rounds until no vertex within the limit waits. Those that have taken part are then settled.
  void spread() {
    limit_ = choose_limit();
    settled_.clear();
    next_.clear();
    std::erase_if(waiting_, [&](Vertex vertex) {
      if (cost_of(vertex) <= limit_) next_.push_back(vertex);
      return cost_of(vertex) <= limit_;
    });
    settled_ = next_;
    while (!next_.empty()) {
      task_.check_cancellation();
      std::swap(vertices_, next_);
      next_.clear();
      active_.clear();
      std::erase_if(vertices_, [&](Vertex vertex) {
        const Row label = layers_[vertex.layer].labels[vertex.row];
        const bool is_longest = labels_[label].length == task_.program.max_length;
        if (!is_longest) active_.push_back({cost_of(vertex), label});
        return is_longest;
      });
      round_begin_ = static_cast<Row>(labels_.size());
      graph_.prepare(vertices_, Side::Forward);
      for (const Active& active : active_) relax(active);
    }
    std::erase_if(waiting_, [&](Vertex vertex) { return cost_of(vertex) <= limit_; });
  }

  void relax(Active from) {
    const Vertex vertex = labels_[from.label].vertex;
    const Row length = labels_[from.label].length + 1;
    for (const StepId step : graph_.steps(vertex.layer, Side::Forward)) {
      const LayerId far = graph_.far_layer(step, Side::Forward);
      LayerState& layer = cover(far);
      const Arcs arcs = graph_.arcs(step, Side::Forward);
      const double* costs = layer.costs.data();
      for (Row at = arcs.begin(vertex.row), end = arcs.end(vertex.row); at < end; ++at) {
        const double total = from.cost + arcs.cost(at);
        const Row row = arcs.to[at];
        if (total < costs[row]) {
          if (distances_ && !distances_->allow({far, row}, length)) continue;
          improve(layer, {{far, row}, step, arcs.edge(at), from.label, length}, total);
        } else if (total == no_cost) {
          check_total_cost(task_, total);
        }
      }
    }
  }

  /// Returns whether the row may have more results.
  bool report(Row row, Vertex vertex) {
    const ElementId node = graph_.node(vertex);
    if (!task_.program.layers[vertex.layer].accepts || (task_.targets != nullptr && node != task_.targets[row]) ||
        (task_.program.targets_repeat && !reported_.insert(node).second)) {
      return true;
    }
    check_total_cost(task_, cost_of(vertex));
    const Row label = layers_[vertex.layer].labels[vertex.row];
    if (task_.spec.lists_paths()) {
      legs_.clear();
      append_legs(graph_, labels_, label, Side::Forward, legs_);
      task_.results.add_path(row, legs_);
    } else {
      task_.results.add(row, node, labels_[label].length, 1);
    }
    return task_.targets == nullptr && !task_.results.has_enough(row);
  }

  Task& task_;
  SearchGraph& graph_;
  bool is_bounded_;
  std::optional<Distances> distances_;
  std::vector<LayerState> layers_;
  Array<Label> labels_;
  Row round_begin_ = 0;  // The first label of the round in hand.
  double limit_ = 0;
  Array<Vertex> waiting_;  // Dearer than the limit when they were first reached.
  Array<Vertex> next_;     // Within it, and improved in this round.
  Array<Vertex> settled_;
  Array<Vertex> vertices_;
  Array<Active> active_;
  boost::unordered_flat_set<ElementId, boost::hash<ElementId>, std::equal_to<>, BudgetAllocator<ElementId>> reported_;
  std::vector<Leg> legs_;
};

}  // namespace

std::unique_ptr<Finder> make_cheapest_finder(Task& task) {
  if (task.spec.into && task.spec.two_sided && task.program.max_length == no_bound) {
    return make_cheapest_pair_finder(task);
  }
  return std::make_unique<CheapestFinder>(task);
}

}  // namespace sheaf::paths
