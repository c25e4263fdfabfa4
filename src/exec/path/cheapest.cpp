// Dijkstra's search, from one end or both. Under a bound on the length, a vertex is settled again by each dearer path
// that has fewer edges.

#include <array>
#include <boost/unordered/unordered_flat_set.hpp>
#include <limits>

#include "exec/path/finder.h"
#include "exec/path/level_search.h"

namespace sheaf::paths {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The last leg of a path.
struct Label {
  Vertex vertex;
  StepId step;
  Row edge;
  Row parent;
  Row length;
};

class CostSearch {
 public:
  /// The cheapest way found so far from one side to the other: a label of each, at the same vertex.
  struct Meeting {
    double cost = infinity;
    std::array<Row, 2> labels{};
  };

  CostSearch(Task& task, Side side)
      : task_(task),
        graph_(task.graph),
        side_(side),
        is_bounded_(task.program.max_length != no_bound),
        layers_(task.program.layers.size()) {}

  const CostSearch* other = nullptr;
  Meeting* meeting = nullptr;
  const Distances* distances = nullptr;

  void start(ElementId node) {
    for (LayerState& layer : layers_) {
      layer.seen.clear(layer.rows);
      layer.rows.clear();
    }
    labels_.clear();
    queue_.clear();
    settled_ = 0;
    const auto add = [&](StepId step, Vertex vertex) {
      cover(vertex.layer);
      offer({.vertex = vertex, .step = step, .edge = 0, .parent = no_row, .length = 0}, 0);
    };
    if (side_ == Side::Forward) return graph_.for_each_start(node, add);
    graph_.for_each_end(node, [&](Vertex vertex) { add(0, vertex); });
  }

  [[nodiscard]] double least_cost() const { return queue_.empty() ? infinity : queue_.front().cost; }
  [[nodiscard]] bool is_exhausted() const { return queue_.empty(); }
  [[nodiscard]] std::size_t queued() const { return queue_.size(); }
  [[nodiscard]] const Label& label(Row index) const { return labels_[index]; }

  /// Takes the cheapest label from the queue, and returns it unless a better one has come since.
  std::optional<Row> settle() {
    std::ranges::pop_heap(queue_, std::greater(), &Queued::cost);
    const auto [cost, index] = queue_.back();
    queue_.pop_back();
    const Label own = labels_[index];
    Best& best = layers_[own.vertex.layer].best[own.vertex.row];
    if (is_bounded_ ? own.length >= best.settled_length : best.label != index) return std::nullopt;
    best.settled_length = own.length;
    cost_ = cost;
    if (++settled_ % 1024 == 0) task_.check_cancellation();
    return index;
  }
  /// Of the label that was settled last.
  [[nodiscard]] double cost() const { return cost_; }

  /// Follows the arcs of the label that was settled last.
  void relax(Row index) {
    const Label from = labels_[index];
    if (from.length == task_.program.max_length) return;
    if (!graph_.is_prepared(from.vertex, side_)) prepare_ahead(from.vertex);
    const double cost = cost_;
    for (const StepId step : graph_.steps(from.vertex.layer, side_)) {
      const LayerId far = graph_.far_layer(step, side_);
      if (!task_.program.layers[far].is_entered) continue;
      cover(far);
      const Arcs arcs = graph_.arcs(step, side_);
      const std::uint64_t* seen = layers_[far].seen.words();
      const Best* best = layers_[far].best.data();
      for (Row at = arcs.begin(from.vertex.row), end = arcs.end(from.vertex.row); at < end; ++at) {
        const Row row = arcs.to[at];
        const double total = cost + arcs.cost(at);
        if (test_bit(seen, row) && total >= best[row].cost &&
            !(is_bounded_ && is_shorter(best[row], from.length + 1))) {
          continue;
        }
        if (distances != nullptr && !distances->allow({far, row}, from.length + 1)) continue;
        offer({{far, row}, step, arcs.edge(at), index, from.length + 1}, total);
      }
    }
  }

  /// The forward side gives the legs up to the label, and the backward side those after it.
  void append_legs(Row index, std::vector<Leg>& legs) const {
    const std::size_t first = legs.size();
    for (; index != no_row; index = labels_[index].parent) {
      const Label& own = labels_[index];
      if (side_ == Side::Backward && own.parent == no_row) return;
      const Vertex end = side_ == Side::Forward ? own.vertex : labels_[own.parent].vertex;
      legs.push_back({.step = own.step, .edge = own.edge, .node = graph_.node(end)});
    }
    std::reverse(legs.begin() + static_cast<std::ptrdiff_t>(first), legs.end());
  }

 private:
  struct Best {
    double cost;
    Row label;
    Row settled_length;
  };
  struct Queued {
    double cost;
    Row label;
  };
  struct LayerState {
    RowSet seen;
    Array<Row> rows;
    Array<Best> best;
  };

  [[nodiscard]] bool is_shorter(const Best& best, Row length) const {
    return length < best.settled_length && length < labels_[best.label].length;
  }

  void cover(LayerId id) {
    LayerState& layer = layers_[id];
    if (layer.best.size() >= graph_.size(id)) return;
    layer.seen.cover(graph_.size(id));
    layer.best.resize(graph_.size(id));
  }

  void offer(const Label& own, double cost) {
    const auto index = static_cast<Row>(labels_.size());
    LayerState& layer = layers_[own.vertex.layer];
    Best& best = layer.best[own.vertex.row];
    if (layer.seen.insert(own.vertex.row)) {
      layer.rows.push_back(own.vertex.row);
      best = {.cost = cost, .label = index, .settled_length = no_row};
    } else if (cost < best.cost) {
      best.cost = cost;
      best.label = index;
    }
    labels_.push_back(own);
    queue_.push_back({cost, index});
    std::ranges::push_heap(queue_, std::greater(), &Queued::cost);
    if (other == nullptr || !other->layers_[own.vertex.layer].seen.contains(own.vertex.row)) return;
    const Best& rest = other->layers_[own.vertex.layer].best[own.vertex.row];
    if (cost + rest.cost == infinity) check_total_cost(task_, infinity);
    if (cost + rest.cost >= meeting->cost) return;
    meeting->cost = cost + rest.cost;
    meeting->labels = side_ == Side::Forward ? std::array{index, rest.label} : std::array{rest.label, index};
  }

  /// Formulas want many edges at a time, so the vertices near the front of the queue are prepared too.
  void prepare_ahead(Vertex vertex) {
    ahead_.assign(1, vertex);
    for (const Queued& queued : std::span(queue_).first(std::min(queue_.size(), 2 + (settled_ / 2)))) {
      const Label& own = labels_[queued.label];
      if (own.length < task_.program.max_length) ahead_.push_back(own.vertex);
    }
    graph_.prepare(ahead_, side_);
  }

  Task& task_;
  SearchGraph& graph_;
  Side side_;
  bool is_bounded_;
  std::vector<LayerState> layers_;
  Array<Label> labels_;
  Array<Queued> queue_;
  std::size_t settled_ = 0;
  double cost_ = 0;
  Array<Vertex> ahead_;
};

class CheapestFinder final : public Finder {
 public:
  explicit CheapestFinder(Task& task) : task_(task), forward_(task, Side::Forward), backward_(task, Side::Backward) {
    if (!task.spec.into || !task.spec.two_sided) return;
    if (task.program.max_length != no_bound) {
      forward_.distances = &distances_.emplace(task.graph);
      return;
    }
    forward_.meeting = backward_.meeting = &meeting_;
  }

  Pauses find(Selection rows) override {
    for (Row i = 0; i < rows.size(); ++i) {
      const Row row = rows[i];
      if (forward_.meeting != nullptr) {
        search_from_both_ends(row);
        if (task_.results.is_ready()) co_yield true;
        continue;
      }
      if (distances_) distances_->measure(task_.targets[row]);
      reported_.clear();
      forward_.start(task_.sources[row]);
      while (search_some(row)) co_yield true;
    }
  }

 private:
  /// Returns whether it stopped only because results are ready.
  bool search_some(Row row) {
    const bool may_repeat = task_.program.targets_repeat || task_.program.max_length != no_bound;
    while (!forward_.is_exhausted() && !task_.results.has_enough(row)) {
      if (task_.results.is_ready()) return true;
      const std::optional<Row> settled = forward_.settle();
      if (!settled) continue;
      const Label& label = forward_.label(*settled);
      const ElementId node = task_.graph.node(label.vertex);
      if (task_.program.layers[label.vertex.layer].accepts &&
          (task_.targets == nullptr || node == task_.targets[row]) && (!may_repeat || reported_.insert(node).second)) {
        check_total_cost(task_, forward_.cost());
        if (task_.spec.lists_paths()) {
          legs_.clear();
          forward_.append_legs(*settled, legs_);
          task_.results.add_path(row, legs_);
        } else {
          task_.results.add(row, node, label.length, 1);
        }
        if (task_.targets != nullptr) break;
      }
      forward_.relax(*settled);
    }
    return false;
  }

  void search_from_both_ends(Row row) {
    meeting_ = {};
    forward_.other = nullptr;
    forward_.start(task_.sources[row]);
    backward_.other = &forward_;
    backward_.start(task_.targets[row]);
    forward_.other = &backward_;
    // The backward side does not follow first edges, so the forward side does that before anything is concluded.
    const auto step = [](CostSearch& side) {
      if (const std::optional<Row> settled = side.settle()) side.relax(*settled);
    };
    while (forward_.least_cost() == 0 && meeting_.cost > 0) step(forward_);
    while (forward_.least_cost() + backward_.least_cost() < meeting_.cost) {
      step(forward_.queued() <= backward_.queued() ? forward_ : backward_);
    }
    if (meeting_.cost == infinity) return;
    check_total_cost(task_, meeting_.cost);
    legs_.clear();
    forward_.append_legs(meeting_.labels[0], legs_);
    backward_.append_legs(meeting_.labels[1], legs_);
    task_.results.add_path(row, legs_);
  }

  Task& task_;
  CostSearch forward_;
  CostSearch backward_;
  CostSearch::Meeting meeting_;
  std::optional<Distances> distances_;
  boost::unordered_flat_set<ElementId, boost::hash<ElementId>, std::equal_to<>, BudgetAllocator<ElementId>> reported_;
  std::vector<Leg> legs_;
};

}  // namespace

void check_total_cost(const Task& task, double cost) {
  constexpr auto largest_exact = static_cast<double>(std::uint64_t{1} << 53U);
  if (cost < largest_exact) return;
  const auto is_float = [](const ExprPtr& formula) { return formula->type.id() == TypeId::Float64; };
  if (cost != infinity && std::ranges::any_of(task.program.formulas, is_float)) return;
  throw Error(status::numeric_out_of_range, "the total COST of a path is too large", task.spec.span,
              "integer costs must add up to less than 2^53");
}

std::unique_ptr<Finder> make_cheapest_finder(Task& task) { return std::make_unique<CheapestFinder>(task); }

}  // namespace sheaf::paths
