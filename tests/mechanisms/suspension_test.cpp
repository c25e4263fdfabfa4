// Runs generated queries over a provider that often answers "not ready", and expects the answers of one that never
// does.

#include <gtest/gtest.h>

#include <atomic>

#include "gql/parser.h"
#include "gql/stages.h"
#include "gql/statement.h"
#include "oracle/graph_generator.h"
#include "oracle/query_generator.h"
#include "plan/plan.h"
#include "store/store.h"
#include "support/rows.h"
#include "support/settings.h"
#include "support/workspace.h"

namespace sheaf::testing {
namespace {

struct OneGraph final : gql::GraphSource {
  explicit OneGraph(const GraphSchema& graph_schema) : schema(graph_schema) {}
  std::string resolve(const gql::ast::GraphExpr& /*graph*/) override { return {}; }
  const GraphSchema& schema_of(const std::string& /*graph*/) override { return schema; }
  const GraphSchema& schema;
};

class HesitantGraph final : public GraphSnapshot {
 public:
  explicit HesitantGraph(const GraphSnapshot& graph) : graph_(graph) {}

  [[nodiscard]] std::uint64_t refusals() const { return refusals_; }
  [[nodiscard]] const GraphSchema& schema() const override { return graph_.schema(); }

  [[nodiscard]] VectorPtr read_column(TypeId kind, TableId table, ColumnId column,
                                      const ElementRows& rows) const override {
    hesitate();
    return graph_.read_column(kind, table, column, rows);
  }
  [[nodiscard]] PinnedAdjacency pin_adjacency(TableId edge_table, Direction direction, AdjacencyPart part,
                                              const ElementRows& nodes) const override {
    hesitate();
    return graph_.pin_adjacency(edge_table, direction, part, nodes);
  }
  void read_end_points(TableId edge_table, const ElementRows& edges, Row* sources, Row* destinations) const override {
    hesitate();
    graph_.read_end_points(edge_table, edges, sources, destinations);
  }
  void find_keys(TableId node_table, std::span<const VectorPtr> key, const Selection& rows, Row* found) const override {
    hesitate();
    graph_.find_keys(node_table, key, rows, found);
  }
  void find_indexed(TypeId kind, TableId table, std::size_t index, const IndexRange& range,
                    Array<Row>& found) const override {
    graph_.find_indexed(kind, table, index, range, found);
  }
  [[nodiscard]] std::uint64_t shape_id() const override { return graph_.shape_id(); }
  [[nodiscard]] Row row_limit(TypeId kind, TableId table) const override { return graph_.row_limit(kind, table); }
  [[nodiscard]] Selection without_holes(TypeId kind, TableId table, const ElementRows& rows) const override {
    return graph_.without_holes(kind, table, rows);
  }

 private:
  /// Refuses one call in eight, and wakes the pipeline either at once or from another thread.
  void hesitate() const {
    std::uint64_t draw = ++calls_ * 0x9E3779B97F4A7C15U;
    draw = ((draw ^ (draw >> 31U)) * 0xBF58476D1CE4E5B9U) >> 60U;
    if (draw > 1) return;
    ++refusals_;
    throw NotReady{[this, draw](std::function<void()> wake) { draw == 0 ? wake() : waker_.submit(std::move(wake)); }};
  }

  const GraphSnapshot& graph_;
  mutable std::atomic<std::uint64_t> calls_{0};
  mutable std::atomic<std::uint64_t> refusals_{0};
  mutable Scheduler waker_{2};
};

Lines answer(const Plan& plan, const GraphSnapshot& graph, std::span<const Value> parameters, Scheduler& scheduler,
             const Cancellation::Monitor* monitor = nullptr) {
  Cancellation cancellation;
  cancellation.start(monitor);
  std::vector<std::vector<Value>> rows;
  for (const Chunk& chunk : run_plan(plan, graph, parameters, {scheduler, cancellation})) {
    for (Row row = 0; row < chunk.size; ++row) {
      rows.emplace_back();
      for (const VectorPtr& column : chunk.columns) rows.back().push_back(value_at(*column, row));
    }
  }
  return render_rows(rows, Detail::Portable);
}

TEST(Suspension, NotReadyChangesNoAnswer) {
  Scheduler scheduler(several_threads);
  // A few generated queries have millions of matches.
  const Cancellation::Monitor give_up = [](std::optional<double> /*fraction*/) { return false; };
  std::uint64_t refusals = 0;
  for (std::uint32_t seed = 1; seed <= 12; ++seed) {
    const Workspace workspace;
    oracle::Random random(seed);
    const oracle::GeneratedGraph generated = oracle::generate_graph(random);
    Connection loader = Database("graph.sheaf").connect();
    for (const oracle::Load& load : generated.loads) {
      write_file(load.path, load.csv);
      loader.execute(load.statement);
    }
    const auto graph = Store("graph.sheaf", true).catalog()->graph(home_graph);
    const HesitantGraph hesitant(*graph);

    for (std::uint32_t i = 0; i < 40; ++i) {
      const oracle::GeneratedQuery query = oracle::generate_query(random, generated.graph);
      std::vector<gql::ParameterInfo> parameters;
      std::vector<Value> values;
      for (const auto& [name, value] : query.parameters) {
        parameters.push_back({name, value.type()});
        values.push_back(value);
      }
      const sheaf::Settings settings{.threads = i % 2 == 0 ? 1 : several_threads,
                                     .batch_size = 7,
                                     .eager_parallelism = true,
                                     .plan_seed = i % 3 == 0 ? 0 : (seed * 100) + i};
      Plan plan;
      Lines expected;
      try {
        const gql::StagedQuery staged(std::get<gql::Query>(gql::parse(query.text).at(0).body).clauses);
        OneGraph source(graph->schema());
        gql::Stage stage = gql::bind_stage(staged.block(), staged.block().steps.at(0), {}, source, parameters);
        plan = plan_query(std::move(stage.query), graph->schema(), settings, {.cautious = true});
        expected = answer(plan, *graph, values, scheduler, &give_up);
      } catch (const Error& error) {
        ASSERT_TRUE(error.gqlstatus().starts_with("22") || error.gqlstatus() == status::cancelled) << error.what();
        continue;
      }
      EXPECT_EQ(describe_difference(expected, answer(plan, hesitant, values, scheduler), query.ordered), "")
          << query.text;
    }
    refusals += hesitant.refusals();
  }
  EXPECT_GT(refusals, 1000U);
}

}  // namespace
}  // namespace sheaf::testing
