// The cheapest path between two given nodes, by Dijkstra's search from both.

#include <array>

#include "exec/path/costs.h"

namespace sheaf::paths {
namespace {

/// The cheapest way found so far from one side to the other: a label of each, at the same vertex.
struct Meeting {
  double cost = no_cost;
  std::array<Row, 2> labels{};
};

class CostSearch {
 public:
  CostSearch(Task& task, Side side, const CostSearch& other, Meeting& meeting)
      : task_(task),
        graph_(task.graph),
        side_(side),
        other_(other),
        meeting_(meeting),
        layers_(task.program.layers.size()) {}

  void clear() {
    for (LayerState& layer : layers_) {
      layer.seen.clear(layer.rows);
      layer.rows.clear();
    }
    labels_.clear();
    queue_.clear();
    settled_ = 0;
  }

  void start(ElementId node) {
    const auto add = [&](StepId step, Vertex vertex) {
      cover(vertex.layer);
      offer({.vertex = vertex, .step = step, .edge = 0, .parent = no_row, .length = 0}, 0);
    };
    if (side_ == Side::Forward) return graph_.for_each_start(node, add);
    graph_.for_each_end(node, [&](Vertex vertex) { add(0, vertex); });
  }

  [[nodiscard]] double least_cost() const { return queue_.empty() ? no_cost : queue_.front().cost; }
  [[nodiscard]] std::size_t queued() const { return queue_.size(); }
  [[nodiscard]] std::span<const Label> labels() const { return labels_; }

  /// Follows the arcs of the cheapest label in the queue, unless a better one has come since.
  void settle() {
    std::ranges::pop_heap(queue_, std::greater(), &Queued::cost);
    const auto [cost, index] = queue_.back();
    queue_.pop_back();
    const Vertex from = labels_[index].vertex;
    if (layers_[from.layer].best[from.row].label != index) return;
    if (++settled_ % 1024 == 0) task_.check_cancellation();
    if (!graph_.is_prepared(from, side_)) prepare_ahead(from);
    for (const StepId step : graph_.steps(from.layer, side_)) {
      const LayerId far = graph_.far_layer(step, side_);
      if (!task_.program.layers[far].is_entered) continue;
      cover(far);
      const Arcs arcs = graph_.arcs(step, side_);
      const std::uint64_t* seen = layers_[far].seen.words();
      const Queued* best = layers_[far].best.data();
      for (Row at = arcs.begin(from.row), end = arcs.end(from.row); at < end; ++at) {
        const Row row = arcs.to[at];
        const double total = cost + arcs.cost(at);
        if (!test_bit(seen, row) || total < best[row].cost) offer({{far, row}, step, arcs.edge(at), index, 0}, total);
      }
    }
  }

 private:
  struct Queued {
    double cost;
    Row label;
  };
  struct LayerState {
    RowSet seen;
    Array<Row> rows;
    Array<Queued> best;
  };

  void cover(LayerId id) {
    LayerState& layer = layers_[id];
    if (layer.best.size() >= graph_.size(id)) return;
    layer.seen.cover(graph_.size(id));
    layer.best.resize(graph_.size(id));
  }

  void offer(const Label& own, double cost) {
    const auto index = static_cast<Row>(labels_.size());
    LayerState& layer = layers_[own.vertex.layer];
    if (layer.seen.insert(own.vertex.row)) layer.rows.push_back(own.vertex.row);
    layer.best[own.vertex.row] = {cost, index};
    labels_.push_back(own);
    if (cost == no_cost) check_total_cost(task_, cost);
    // All that the other side has yet to settle costs at least its least.
    if (meeting_.cost == no_cost || cost + other_.least_cost() < meeting_.cost) {
      queue_.push_back({cost, index});
      std::ranges::push_heap(queue_, std::greater(), &Queued::cost);
    }
    const LayerState& others = other_.layers_[own.vertex.layer];
    if (!others.seen.contains(own.vertex.row)) return;
    const Queued rest = others.best[own.vertex.row];
    if (cost + rest.cost == no_cost) check_total_cost(task_, no_cost);
    if (cost + rest.cost >= meeting_.cost) return;
    meeting_ = {cost + rest.cost,
                side_ == Side::Forward ? std::array{index, rest.label} : std::array{rest.label, index}};
  }

  /// Formulas want many edges at a time, so the vertices near the front of the queue are prepared too.
  void prepare_ahead(Vertex vertex) {
    ahead_.assign(1, vertex);
    for (const Queued& queued : std::span(queue_).first(std::min(queue_.size(), 2 + (settled_ / 2)))) {
      ahead_.push_back(labels_[queued.label].vertex);
    }
    graph_.prepare(ahead_, side_);
  }

  Task& task_;
  SearchGraph& graph_;
  Side side_;
  const CostSearch& other_;
  Meeting& meeting_;
  std::vector<LayerState> layers_;
  Array<Label> labels_;
  Array<Queued> queue_;
  std::size_t settled_ = 0;
  Array<Vertex> ahead_;
};

class CheapestPairFinder final : public Finder {
 public:
  explicit CheapestPairFinder(Task& task)
      : task_(task),
        forward_(task, Side::Forward, backward_, meeting_),
        backward_(task, Side::Backward, forward_, meeting_) {}

  Pauses find(Selection rows) override {
    for (Row i = 0; i < rows.size(); ++i) {
      search(rows[i]);
      if (task_.results.is_ready()) co_yield true;
    }
  }

 private:
  void search(Row row) {
    meeting_ = {};
    forward_.clear();
    backward_.clear();
    forward_.start(task_.sources[row]);
    backward_.start(task_.targets[row]);
    // The backward side does not follow first edges, so the forward side does that before anything is concluded.
    while (forward_.least_cost() == 0 && meeting_.cost > 0) forward_.settle();
    while (forward_.least_cost() + backward_.least_cost() < meeting_.cost) {
      (forward_.queued() <= backward_.queued() ? forward_ : backward_).settle();
    }
    if (meeting_.cost == no_cost) return;
    check_total_cost(task_, meeting_.cost);
    legs_.clear();
    append_legs(task_.graph, forward_.labels(), meeting_.labels[0], Side::Forward, legs_);
    append_legs(task_.graph, backward_.labels(), meeting_.labels[1], Side::Backward, legs_);
    task_.results.add_path(row, legs_);
  }

  Task& task_;
  Meeting meeting_;
  CostSearch forward_;
  CostSearch backward_;
  std::vector<Leg> legs_;
};

}  // namespace

std::unique_ptr<Finder> make_cheapest_pair_finder(Task& task) { return std::make_unique<CheapestPairFinder>(task); }

}  // namespace sheaf::paths
