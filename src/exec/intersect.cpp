// Multiway intersection. For each row one neighbour list is streamed and the others are probed; see NeighborSet.

#include <algorithm>

#include "exec/graph_operators.h"
#include "exec/neighbor_set.h"
#include "exec/node_weights.h"

namespace sheaf {
namespace {

/// Roughly how many neighbours an operator looks at before it returns to the pipeline.
constexpr std::size_t work_per_call = std::size_t{1} << 20U;

template <class Term>
Weight sum_over(const NeighborSet::Lists& lists, Term term) {
  Weight total = 0;
  for (const auto list : lists) {
#pragma GCC unroll 8
    for (const Row neighbor : list) total += term(neighbor);
  }
  return total;
}

/// Works out an intersection within one node table, a row at a time.
class Intersector {
 public:
  /// The traversals are the required ones and then the forbidden ones.
  struct Inputs {
    std::vector<PinnedTraversal> traversals;
    std::vector<VectorPtr> excluded;

    Inputs(const Intersection& spec, const GraphSnapshot& graph, const Batch& batch) {
      for (const auto* group : {&spec.required, &spec.forbidden}) {
        for (const Traversal& traversal : *group) {
          traversals.push_back(PinnedTraversal::pin(traversal, graph, batch, spec.level, AdjacencyPart::Neighbors));
        }
      }
      for (const Slot slot : spec.excluded) excluded.push_back(elements_at(batch, slot, spec.level));
    }
  };

  struct Match {
    Row node;
    Weight weight;
  };

  Intersector(const Intersection& spec, TableId table, const GraphSchema& schema)
      : table_(table),
        required_(spec.required.size()),
        sets_(required_ + spec.forbidden.size(), NeighborSet(table, schema.nodes[table].rows)) {}

  [[nodiscard]] TableId table() const { return table_; }

  /// Turns to a row, and returns the work that it will take.
  std::size_t seek(const Inputs& inputs, std::size_t row) {
    // A set that is new on every row can only be searched, which costs this many times the probe of a marked one.
    constexpr std::size_t search_cost = 12;
    std::size_t all_probes = 0;
    const auto probe_cost = [&](std::size_t set) { return sets_[set].repeated() ? 1 : search_cost; };
    for (std::size_t set = 0; set < sets_.size(); ++set) {
      sets_[set].seek(inputs.traversals[set], row);
      all_probes += probe_cost(set);
    }
    const auto cost = [&](std::size_t set) { return sets_[set].size() * (all_probes - probe_cost(set)); };
    streamed_ = 0;
    for (std::size_t set = 1; set < required_; ++set) {
      if (cost(set) < cost(streamed_)) streamed_ = set;
    }
    excluded_.clear();
    for (const VectorPtr& nodes : inputs.excluded) {
      const ElementId id = nodes->data<ElementId>()[row];
      if (!nodes->is_null(row) && table_of(id) == table_ && !std::ranges::contains(excluded_, row_of(id))) {
        excluded_.push_back(row_of(id));
      }
    }
    return sets_[streamed_].size() + 1;
  }

  /// Valid until the next call.
  std::span<const Match> list() {
    std::size_t count = gather_candidates();
    const auto keep_scaled = [&](auto factor_of) {
      const std::span candidates(matches_.data(), std::exchange(count, 0));
      for (Match match : candidates) {
        match.weight = multiply_weights(match.weight, factor_of(match.node));
        matches_[count] = match;
        count += static_cast<std::size_t>(match.weight != 0);
      }
    };
    for (std::size_t index = 0; index < sets_.size() && count != 0; ++index) {
      if (index == streamed_) continue;
      NeighborSet& set = sets_[index];
      const auto factor = [required = index < required_](Row edges) { return required ? edges : Row{edges == 0}; };
      if (const auto* marks = set.counts_for(count)) {
        keep_scaled([=](Row node) { return factor(marks[node]); });
      } else {
        keep_scaled([&](Row node) { return factor(set.count(node)); });
      }
    }
    for (const Row excluded : excluded_) keep_scaled([=](Row node) { return node != excluded; });
    return {matches_.data(), count};
  }

  Weight count() {
    const NeighborSet& streamed = sets_[streamed_];
    if (streamed.size() == 0) return 0;
    auto* marks = sets_.size() == 2 ? sets_[1 - streamed_].counts_for(streamed.size()) : nullptr;
    if (marks == nullptr) return count_weighted([](Row /*node*/) { return 1; });
    // An excluded node gets, for the moment, the mark that makes it count for nothing.
    const bool required = required_ == 2;
    boost::container::small_vector<NeighborSet::Mark, 4> saved;
    for (const Row node : excluded_) saved.push_back(std::exchange(marks[node], required ? 0 : 1));
    const Weight total = required ? sum_over(streamed.lists(), [marks](Row node) { return marks[node]; })
                                  : sum_over(streamed.lists(), [marks](Row node) { return marks[node] == 0; });
    for (std::size_t i = 0; i < saved.size(); ++i) marks[excluded_[i]] = saved[i];
    return total;
  }

  template <class WeightOf>
  Weight count_weighted(WeightOf weight_of) {
    Weight total = 0;
    for (const Match& match : list()) total = add_weights(total, multiply_weights(match.weight, weight_of(match.node)));
    return total;
  }

 private:
  /// Puts the streamed nodes in `matches_`, less those that another required set rules out at the cost of one load.
  std::size_t gather_candidates() {
    const NeighborSet& streamed = sets_[streamed_];
    if (matches_.size() < streamed.size()) matches_.resize(streamed.size());
    const auto* marks = required_ > 1 ? sets_[streamed_ == 0 ? 1 : 0].counts_for(streamed.size()) : nullptr;
    Match* __restrict out = matches_.data();
    for (const auto list : streamed.lists()) {
#pragma GCC unroll 4
      for (const Row node : list) {
        out->node = node;
        out += static_cast<std::size_t>(marks == nullptr || marks[node] != 0);
      }
    }
    const std::span found(matches_.data(), out);
    for (Match& match : found) match.weight = 1;
    return found.size();
  }

  TableId table_;
  std::size_t required_;
  std::vector<NeighborSet> sets_;
  std::size_t streamed_ = 0;
  boost::container::small_vector<Row, 4> excluded_;
  Array<Match> matches_;
};

/// Keeps the place in the tables and rows of an input.
class IntersectBase : public Operator {
 public:
  IntersectBase(const Intersection& spec, Lane& lane) : intersection_(spec), execution_(lane.execution) {
    for (const TableId table : spec.tables) by_table_.emplace_back(spec, table, execution_.graph.schema());
  }

  void consume(Batch&& input) override {
    input_ = std::move(input);
    inputs_.reset();
    table_ = 0;
    next_ = 0;
  }

 protected:
  const Intersector::Inputs& inputs() {
    if (!inputs_) inputs_.emplace(intersection_, execution_.graph, input_);
    return *inputs_;
  }
  [[nodiscard]] const Selection& rows() const { return input_.levels[intersection_.level].active; }
  void next_table_if_done() {
    if (next_ < rows().size()) return;
    ++table_;
    next_ = 0;
  }

  const Intersection& intersection_;
  Execution& execution_;
  Batch input_;
  std::vector<Intersector> by_table_;
  std::size_t table_ = 0;
  Row next_ = 0;

 private:
  std::optional<Intersector::Inputs> inputs_;
};

class CountIntersection final : public IntersectBase {
 public:
  CountIntersection(const CountNodesSpec& spec, Lane& lane) : IntersectBase(spec.intersection, lane), spec_(spec) {}

  Step produce(Batch& output) override {
    const auto& pinned = inputs();
    if (!counts_) counts_ = zero_counts(input_.levels[intersection_.level]);
    for (std::size_t work = 0; table_ < by_table_.size(); ++next_, next_table_if_done()) {
      if (work > work_per_call) return Step::Output;
      Intersector& intersector = by_table_[table_];
      const Row row = rows()[next_];
      work += intersector.seek(pinned, row);
      Weight& count = counts_.as<Weight>()[row];
      if (!spec_.weights) {
        count = add_weights(count, intersector.count());
        continue;
      }
      execution_.bridge<NodeWeights>(*spec_.weights).visit(intersector.table(), [&](const auto* weights) {
        count = add_weights(count, intersector.count_weighted([weights](Row node) { return weights[node]; }));
      });
    }
    output = std::move(input_);
    spec_.use.apply(output, intersection_.level, std::exchange(counts_, {}));
    return Step::LastOutput;
  }

 private:
  const CountNodesSpec& spec_;
  Buffer counts_;
};

class Intersect final : public IntersectBase {
 public:
  Intersect(const IntersectSpec& spec, Lane& lane) : IntersectBase(spec.intersection, lane), node_(spec.node) {}

  Step produce(Batch& output) override {
    if (table_ == by_table_.size()) return Step::NeedsInput;
    const auto& pinned = inputs();
    Intersector& intersector = by_table_[table_];
    const Row capacity = execution_.batch_size;
    auto nodes = make_flat(TypeId::Node, capacity);
    const Buffer parents = Buffer::of<Row>(capacity);
    const Buffer weights = Buffer::of<Weight>(capacity);
    Row size = 0;
    for (std::size_t work = 0; size < capacity && next_ < rows().size() && work <= work_per_call;) {
      const Row row = rows()[next_];
      if (pending_.empty()) {
        work += intersector.seek(pinned, row);
        pending_ = intersector.list();
      }
      for (; !pending_.empty() && size < capacity; pending_ = pending_.subspan(1), ++size) {
        nodes->data<ElementId>()[size] = element_id(intersector.table(), pending_[0].node);
        parents.as<Row>()[size] = row;
        weights.as<Weight>()[size] = pending_[0].weight;
      }
      if (pending_.empty()) ++next_;
    }
    next_table_if_done();
    if (size == 0) return Step::Output;

    nodes->size = size;
    output = input_;
    const LevelId level = output.add_level(intersection_.level, size, parents);
    output.scale(level, weights);
    output.columns[node_] = {.vector = std::move(nodes), .level = level};
    return Step::Output;
  }

 private:
  Slot node_;
  std::span<const Intersector::Match> pending_;
};

}  // namespace

OperatorPlanPtr make_operator(IntersectSpec spec) { return plan_of<Intersect>(std::move(spec)); }

OperatorPlanPtr make_operator(CountNodesSpec spec) {
  if (spec.intersection.required.size() == 1 && spec.intersection.forbidden.empty())
    return make_degree(std::move(spec));
  return plan_of<CountIntersection>(std::move(spec));
}

}  // namespace sheaf
