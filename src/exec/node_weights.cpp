#include "exec/node_weights.h"

#include <algorithm>

#include "exec/graph_operators.h"
#include "graph/table_groups.h"

namespace sheaf {
namespace {

class NodeWeightsSink final : public Sink {
 public:
  NodeWeightsSink(const NodeWeightsSpec& spec, const GraphSchema& schema, const NodeWeights& shared)
      : spec_(spec), schema_(schema), by_table(shared.by_table) {}

  void consume(Batch&& input) override {
    const Batch batch = std::move(input);
    const Column& column = batch.columns[spec_.node];
    const auto [rows, weight_buffer] = batch.multiplicities(column.level);
    const VectorPtr nodes = flatten(column.vector, rows);
    const auto* ids = nodes->data<ElementId>();
    const auto* weights = weight_buffer.as<Weight>();
    for (const TableGroup& group : group_by_table(nodes, rows)) {
      Buffer& table = by_table[group.table];
      if (spec_.unweighted) {
        group.rows.for_each([=, out = table.as<std::uint8_t>()](std::size_t row) { out[row_of(ids[row])] = 1; });
        continue;
      }
      if (!table) table = Buffer::of_zeros<Weight>(schema_.nodes[group.table].rows);
      auto* out = table.as<Weight>();
      Weight seen = 0;
      if (weights == nullptr) {
        group.rows.for_each([&](std::size_t row) { seen |= ++out[row_of(ids[row])]; });
      } else {
        group.rows.for_each([&](std::size_t row) {
          Weight& total = out[row_of(ids[row])];
          seen |= total = add_weights(total, weights[row]);
        });
      }
      bits |= seen;
    }
  }

 private:
  const NodeWeightsSpec& spec_;
  const GraphSchema& schema_;

 public:
  std::vector<Buffer> by_table;
  Weight bits = 0;  // Set in any weight.
};

/// Returns the bits set in any sum.
SHEAF_VECTORIZED Weight add_into(Weight* __restrict totals, const Weight* __restrict more, std::size_t count) {
  Weight bits = 0;
  for (std::size_t i = 0; i < count; ++i) bits |= totals[i] = add_weights(totals[i], more[i]);
  return bits;
}

class NodeWeightsPlan final : public SinkPlan {
 public:
  explicit NodeWeightsPlan(NodeWeightsSpec spec) : spec_(std::move(spec)) {}

  [[nodiscard]] std::shared_ptr<Bridge> prepare(Execution& execution) const override {
    const GraphSchema& schema = execution.graph.schema();
    auto weights = std::make_shared<NodeWeights>();
    weights->bytes = spec_.unweighted;
    weights->by_table.resize(schema.nodes.size());
    if (spec_.exclusive) {
      for (const TableId table : spec_.tables) {
        weights->by_table[table] =
            Buffer::of_zero_bytes(schema.nodes[table].rows * (weights->bytes ? 1 : sizeof(Weight)));
      }
    }
    return weights;
  }

  [[nodiscard]] std::unique_ptr<Sink> instantiate(Lane& lane, BridgeId bridge) const override {
    return std::make_unique<NodeWeightsSink>(spec_, lane.execution.graph.schema(),
                                             lane.execution.bridge<NodeWeights>(bridge));
  }

  [[nodiscard]] std::shared_ptr<Bridge> finish(Execution& execution, BridgeId bridge,
                                               std::span<std::unique_ptr<Sink>> lanes) const override {
    constexpr std::size_t stripe = std::size_t{1} << 17U;
    auto& weights = execution.bridge<NodeWeights>(bridge);
    std::atomic<Weight> bits = 0;
    for (const auto& lane : lanes) {
      const auto& sink = static_cast<const NodeWeightsSink&>(*lane);
      bits |= sink.bits;
      for (const TableId table : spec_.tables) {
        if (spec_.exclusive || !sink.by_table[table]) continue;
        Buffer& totals = weights.by_table[table];
        if (!totals) {
          totals = sink.by_table[table];
          continue;
        }
        const std::size_t rows = execution.graph.schema().nodes[table].rows;
        execution.work.parallel_for((rows + stripe - 1) / stripe, [&](std::size_t index, unsigned /*lane*/) {
          const std::size_t first = index * stripe;
          bits |= add_into(totals.as<Weight>() + first, sink.by_table[table].as<Weight>() + first,
                           std::min(stripe, rows - first));
        });
      }
    }
    weights.small = (bits >> 32U) == 0;
    return execution.bridges[bridge];
  }

 private:
  NodeWeightsSpec spec_;
};

class Weigh final : public Transform {
 public:
  Weigh(const WeighSpec& spec, Lane& lane) : spec_(spec), weights_(lane.execution.bridge<NodeWeights>(spec.weights)) {}

 private:
  void apply(Batch& batch) override {
    const VectorPtr nodes = elements_at(batch, spec_.node, spec_.level);
    Buffer counts = zero_counts(batch.levels[spec_.level]);
    for (const TableGroup& group : group_by_table(nodes, batch.levels[spec_.level].active)) {
      weights_.visit(group.table, [&](const auto* weights) {
        group.rows.for_each([=, out = counts.as<Weight>(), ids = nodes->data<ElementId>()](std::size_t row) {
          out[row] = weights[row_of(ids[row])];
        });
      });
    }
    spec_.use.apply(batch, spec_.level, std::move(counts));
  }

  const WeighSpec& spec_;
  const NodeWeights& weights_;
};

}  // namespace

SinkPlanPtr make_sink(NodeWeightsSpec spec) { return std::make_unique<NodeWeightsPlan>(std::move(spec)); }

OperatorPlanPtr make_operator(WeighSpec spec) { return plan_of<Weigh>(spec); }

}  // namespace sheaf
