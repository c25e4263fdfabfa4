#include "exec/relational.h"

#include <gtest/gtest.h>

#include <cmath>
#include <deque>
#include <map>

#include "support/random_columns.h"

namespace sheaf::testing {
namespace {

constexpr std::size_t slot_count = 24;
constexpr Slot first_output = 12;
constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();

/// These operators ask a graph for the sizes of its tables and nothing else.
class SchemaOnlyGraph final : public GraphSnapshot {
 public:
  SchemaOnlyGraph() {
    schema_.nodes.resize(random_tables);
    for (NodeTable& table : schema_.nodes) table.rows = random_table_rows;
  }
  [[nodiscard]] const GraphSchema& schema() const override { return schema_; }
  [[nodiscard]] VectorPtr read_column(TypeId, TableId, ColumnId, const ElementRows&) const override { refuse(); }
  [[nodiscard]] PinnedAdjacency pin_adjacency(TableId, Direction, AdjacencyPart, const ElementRows&) const override {
    refuse();
  }
  void read_end_points(TableId, const ElementRows&, Row*, Row*) const override { refuse(); }
  void find_keys(TableId, std::span<const VectorPtr>, const Selection&, Row*) const override { refuse(); }
  void find_indexed(TypeId, TableId, std::size_t, const IndexRange&, Array<Row>&) const override { refuse(); }
  [[nodiscard]] std::uint64_t shape_id() const override { return 0; }
  [[nodiscard]] Row row_limit(TypeId kind, TableId table) const override { return schema_.table(kind, table).rows; }
  [[nodiscard]] Selection without_holes(TypeId, TableId, const ElementRows&) const override { refuse(); }

 private:
  [[noreturn]] static void refuse() { fail_internally("the graph was read"); }
  GraphSchema schema_;
};

/// The flat rows of a batch, each with the values of `slots`.
std::vector<Tuple> flat_rows(const Batch& batch, std::span<const Slot> slots) {
  std::vector<Tuple> rows;
  std::vector<Row> chosen(batch.levels.size());
  const auto choose = [&](this const auto& self, LevelId id, Weight weight) -> void {
    if (id == batch.levels.size()) {
      Tuple tuple;
      for (const Slot slot : slots)
        tuple.push_back(value_at(*batch.columns[slot].vector, chosen[batch.columns[slot].level]));
      rows.insert(rows.end(), weight, tuple);
      return;
    }
    const Level& level = batch.levels[id];
    for (Row i = 0; i < level.active.size(); ++i) {
      const Row row = chosen[id] = level.active[i];
      if (id != root_level && level.parents.as<Row>()[row] != chosen[level.parent]) continue;
      self(id + 1, weight * (level.weights ? level.weights.as<Weight>()[row] : 1));
    }
  };
  choose(root_level, 1);
  return rows;
}

std::vector<Tuple> sorted(std::vector<Tuple> rows) {
  std::ranges::sort(rows, TupleLess());
  return rows;
}

/// Random batches of one shape, with a column for each of the first slots.
struct Source {
  explicit Source(Random& generator, Row levels = 1) : random(generator), parents{root_level} {
    while (parents.size() < levels) parents.push_back(random.below(parents.size()));
  }

  TypedSlot add_column(const Type& type, LevelId level = root_level,
                       RandomColumn::Numbers numbers = RandomColumn::Numbers::Extreme) {
    columns.emplace_back(random, type, random.pick(std::array<Row, 3>{2, 6, 60}), numbers);
    column_levels.push_back(level);
    slots.push_back(static_cast<Slot>(slots.size()));
    return {.slot = slots.back(), .type = type};
  }

  Batch next(Row most_roots, bool weighted) {
    Batch batch = Batch::of_rows(1 + random.below(most_roots), slot_count);
    for (LevelId id = 1; id < parents.size(); ++id) {
      Array<Row> above;
      const Row most_children = parents.size() <= 3 && random.one_in(3) ? 24 : 4;
      for (Row row = 0; row < batch.levels[parents[id]].size; ++row)
        above.insert(above.end(), random.below(most_children), row);
      if (above.empty()) above.push_back(0);
      const auto size = static_cast<Row>(above.size());
      batch.levels.push_back({.size = size,
                              .active = Selection::all(size),
                              .parent = parents[id],
                              .parents = Buffer::adopt(std::move(above))});
    }
    for (LevelId id = 0; id < parents.size(); ++id) {
      Level& level = batch.levels[id];
      batch.restrict(id, level.active.without(Selection::all(level.size).without(random.selection(level.size))));
      if (!weighted || !random.one_in(3)) continue;
      level.weights = Buffer::of<Weight>(level.size);
      std::generate_n(level.weights.as<Weight>(), level.size, [&] { return 1 + random.below(3); });
    }
    for (const Slot slot : slots) {
      batch.columns[slot] = {.vector = columns[slot].next(batch.levels[column_levels[slot]].size),
                             .level = column_levels[slot]};
    }
    return batch;
  }

  /// Also sets `rows` to their flat rows.
  std::vector<Batch> batches(Row most_roots, bool weighted = false) {
    std::vector<Batch> made;
    rows.clear();
    for (Row left = random.below(12); left != 0; --left) {
      Batch batch = next(most_roots, weighted);
      if (batch.empty()) continue;
      std::ranges::move(flat_rows(batch, slots), std::back_inserter(rows));
      made.push_back(std::move(batch));
    }
    return made;
  }

  [[nodiscard]] bool is_above(LevelId upper, LevelId lower) const {
    while (lower > upper) lower = parents[lower];
    return lower == upper;
  }
  /// A random level among those that `fits` accepts.
  LevelId pick_level(auto fits) {
    for (;;) {
      const LevelId level = random.below(parents.size());
      if (fits(level)) return level;
    }
  }

  Random& random;
  std::vector<LevelId> parents;
  std::deque<RandomColumn> columns;
  std::vector<LevelId> column_levels;
  std::vector<Slot> slots;
  std::vector<Tuple> rows;
};

class Relational : public ::testing::Test {
 protected:
  /// Deals each batch, as a morsel, to one of the lanes, through `filter` if there is one.
  void fill(const SinkPlan& plan, std::vector<Batch> batches, Row lane_count = 1,
            const OperatorPlan* filter = nullptr) {
    execution_.bridges = {plan.prepare(execution_)};
    std::deque<Lane> lanes;
    std::vector<std::unique_ptr<Sink>> sinks;
    while (sinks.size() < lane_count) sinks.push_back(plan.instantiate(lanes.emplace_back(execution_, morsels_), 0));
    Random dealer(batches.size());
    for (std::size_t morsel = 0; morsel < batches.size(); ++morsel) {
      const Row lane = dealer.below(lane_count);
      lanes[lane].morsel = morsel;
      std::vector<Batch> passed{std::move(batches[morsel])};
      if (filter != nullptr) passed = pass(*filter, std::move(passed));
      for (Batch& batch : passed) sinks[lane]->consume(std::move(batch));
    }
    execution_.bridges[0] = plan.finish(execution_, 0, sinks);
  }

  std::vector<Tuple> run(const SinkPlanPtr& plan, std::vector<Batch> batches, Row lanes = 1,
                         const OperatorPlan* filter = nullptr) {
    fill(*plan, std::move(batches), lanes, filter);
    std::vector<Tuple> rows;
    for (const Chunk& chunk : load_all(execution_.bridge<RowsBridge>(0).chunks)) {
      EXPECT_NE(chunk.size, 0);
      for (Row row = 0; row < chunk.size; ++row) rows.push_back(tuple_at(chunk.columns, row));
    }
    return rows;
  }

  std::vector<Batch> pass(const OperatorPlan& plan, std::vector<Batch> batches) {
    Lane lane{.execution = execution_, .morsels = morsels_};
    const auto op = plan.instantiate(lane);
    std::vector<Batch> outputs;
    Step step = Step::NeedsInput;
    for (std::size_t i = 0; i < batches.size() && step != Step::Finished; ++i) {
      op->consume(std::move(batches[i]));
      do {
        Batch output;
        step = op->produce(output);
        if ((step == Step::Output || step == Step::LastOutput) && !output.empty()) outputs.push_back(std::move(output));
      } while (step == Step::Output);
    }
    return outputs;
  }

  /// One ungrouped call over weighted values, one in each batch: its result, or the GQLSTATUS of its error.
  Value fold(AggregateKind kind, const Type& type, const std::vector<std::pair<Value, Weight>>& values,
             bool distinct = false) {
    std::vector<Batch> batches;
    for (const auto& [value, weight] : values) {
      Batch& batch = batches.emplace_back(Batch::of_rows(1, slot_count));
      batch.columns[0].vector = make_constant(type, value, 1);
      batch.levels[root_level].weights = Buffer::adopt(Array<Weight>{weight});
    }
    try {
      return run(make_aggregate({}, {{.kind = kind, .distinct = distinct, .input = {.type = type}}}), batches, 2)
          .at(0)
          .at(0);
    } catch (const Error& error) {
      return error.gqlstatus();
    }
  }

  Scheduler scheduler_{2};
  Cancellation cancellation_;
  SchemaOnlyGraph graph_;
  Morsels morsels_;
  Execution execution_{.work = {.scheduler = scheduler_, .cancellation = cancellation_},
                       .graph = graph_,
                       .batch_size = 5,
                       .slot_count = slot_count};
};

bool value_less(const Value& left, const Value& right) { return compare_values(left, right) < 0; }

Value naive_aggregate(const AggregateSpec& call, const std::vector<Tuple>& rows) {
  if (call.kind == AggregateKind::CountRows) return std::ssize(rows);
  List values;
  for (const Tuple& row : rows) {
    if (!row[call.input.slot].is_null()) values.push_back(row[call.input.slot]);
  }
  std::ranges::sort(values, value_less);
  if (call.distinct) values.erase(std::ranges::unique(values).begin(), values.end());
  if (call.kind == AggregateKind::Count) return std::ssize(values);
  if (call.kind == AggregateKind::CollectList) return values;
  if (values.empty()) return {};
  if (call.kind == AggregateKind::Min) return values.front();
  if (call.kind == AggregateKind::Max) return values.back();
  long double sum = 0;
  for (const Value& value : values) {
    sum += value.type_id() == TypeId::Int64 ? static_cast<double>(value.as<std::int64_t>()) : value.as<double>();
  }
  return static_cast<double>(call.kind == AggregateKind::Sum ? sum : sum / values.size());
}

/// The tables of the nodes in a slot, or all tables, or none given.
TableSet random_table_set(Source& source, Slot slot) {
  if (source.columns[slot].type().id() != TypeId::Node || source.random.one_in(4)) return {};
  if (source.random.one_in(3)) return {0, 1, 2};
  return source.columns[slot].node_tables();
}

AggregateSpec random_call(Source& source, LevelId key_level) {
  Random& random = source.random;
  AggregateSpec call{.kind = static_cast<AggregateKind>(random.below(7))};
  call.distinct = call.kind != AggregateKind::CountRows && random.one_in(3);
  const bool on_path = call.distinct || call.kind == AggregateKind::CollectList;
  const LevelId level = source.pick_level(
      [&](LevelId id) { return !on_path || source.is_above(id, key_level) || source.is_above(key_level, id); });
  if (call.kind == AggregateKind::Sum || call.kind == AggregateKind::Avg) {
    const TypeId type =
        random.pick(std::array{TypeId::Int64, TypeId::Int64, TypeId::Float64, TypeId::Any, TypeId::Null});
    call.input = source.add_column(type, level, RandomColumn::Numbers::Summable);
  } else {
    call.input = source.add_column(random_type(random), level);
  }
  call.tables = random_table_set(source, call.input.slot);
  call.output = first_output + call.input.slot;
  return call;
}

TEST_F(Relational, AggregatesMatchThoseOfTheFlatRows) {
  for (std::uint64_t seed = 0; seed < 1200; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Source source(random, 1 + random.below(5));
    const LevelId deepest = random.below(source.parents.size());
    LevelId key_level = root_level;
    std::vector<GroupKey> keys(random.below(4));
    for (GroupKey& key : keys) {
      const LevelId level = source.pick_level([&](LevelId id) { return source.is_above(id, deepest); });
      key_level = std::max(key_level, level);
      key.input = source.add_column(random_type(random), level);
      key.output = first_output + key.input.slot;
      key.tables = random_table_set(source, key.input.slot);
    }
    std::vector<AggregateSpec> calls(random.below(5));
    for (AggregateSpec& call : calls) call = random_call(source, key_level);

    std::vector<Tuple> got = run(make_aggregate(keys, calls), source.batches(source.parents.size() == 1 ? 60 : 5, true),
                                 1 + random.below(3));
    std::map<Tuple, std::vector<Tuple>, TupleLess> groups;
    if (keys.empty()) groups[{}];
    for (const Tuple& row : source.rows) groups[Tuple(row.begin(), row.begin() + std::ssize(keys))].push_back(row);
    std::vector<Tuple> expected;
    for (const auto& [key, rows] : groups) {
      expected.push_back(key);
      for (const AggregateSpec& call : calls) expected.back().push_back(naive_aggregate(call, rows));
    }
    for (Tuple& row : got) {
      for (const AggregateSpec& call : calls) {
        if (call.kind != AggregateKind::CollectList) continue;
        List list = row[call.input.slot].as<List>();
        std::ranges::sort(list, value_less);
        row[call.input.slot] = list;
      }
    }
    ASSERT_EQ(sorted(got), expected);
  }
}

TEST_F(Relational, CollectListKeepsTheOrderOfOneLane) {
  Random random(3);
  Source source(random);
  const TypedSlot key = source.add_column(TypeId::Bool);
  const TypedSlot value = source.add_column(TypeId::String);
  const auto got =
      run(make_aggregate({{.input = key}}, {{.kind = AggregateKind::CollectList, .input = value}}), source.batches(50));
  ASSERT_FALSE(got.empty());
  for (const Tuple& group : got) {
    List expected;
    for (const Tuple& row : source.rows) {
      if (row[0] == group[0] && !row[1].is_null()) expected.push_back(row[1]);
    }
    EXPECT_EQ(group[1], Value(expected));
  }
}

TEST_F(Relational, LargeNumbersAreExactOrAnError) {
  using enum AggregateKind;
  const Value overflow = status::numeric_out_of_range;
  const Type integer = TypeId::Int64;
  EXPECT_EQ(fold(Sum, integer, {{largest, 3}, {-largest, 2}}), largest);
  EXPECT_EQ(fold(Sum, integer, {{largest, 1}, {1, 1}}), overflow);
  EXPECT_EQ(fold(Sum, integer, {{largest, saturated_weight - 1}, {largest, saturated_weight - 1}, {4, 1}}), overflow);
  EXPECT_EQ(fold(Avg, integer, {{largest, 1}, {largest, 1}}), static_cast<double>(largest));
  EXPECT_EQ(fold(CountRows, integer, {{1, largest}}), largest);
  EXPECT_EQ(fold(CountRows, integer, {{1, largest}, {1, 1}}), overflow);
  EXPECT_EQ(fold(CountRows, integer, {{1, saturated_weight}, {1, 1}}), overflow);
  for (const AggregateKind kind : {Count, Sum, Avg, CollectList}) {
    EXPECT_EQ(fold(kind, integer, {{1, saturated_weight}}), overflow);
  }
  EXPECT_EQ(fold(Sum, TypeId::Float64, {{1.0, saturated_weight}}), overflow);
  EXPECT_EQ(fold(Avg, integer, {{0, saturated_weight}, {5, 1}}), overflow);
  EXPECT_EQ(fold(CollectList, integer, {{1, largest}}), Value(status::limit_exceeded));

  // Here the number of rows does not matter.
  EXPECT_EQ(fold(Sum, integer, {{0, saturated_weight}, {5, 1}}), 5);
  EXPECT_EQ(fold(Count, integer, {{{}, saturated_weight}, {5, 2}}), 2);
  EXPECT_EQ(fold(Max, integer, {{7, saturated_weight}}), 7);
  EXPECT_EQ(fold(Sum, integer, {{7, saturated_weight}}, true), 7);
}

TEST_F(Relational, SumOfAnyIsAnIntegerWhileAllValuesAre) {
  EXPECT_EQ(fold(AggregateKind::Sum, TypeId::Any, {{1, 2}, {2, 1}}).to_string(), "4");
  EXPECT_EQ(fold(AggregateKind::Sum, TypeId::Any, {{1, 2}, {2.0, 1}}).to_string(), "4.0");
  EXPECT_EQ(fold(AggregateKind::Sum, TypeId::Any, {{1, 1}, {"2", 1}}), Value(status::invalid_value_type));
  EXPECT_THROW(aggregate_type(AggregateKind::Avg, TypeId::String), Error);
}

/// Random bounds, and the rows that they keep.
PageBounds random_page(Random& random, std::vector<Tuple>& rows) {
  PageBounds page;
  if (random.one_in(2)) {
    const std::int64_t offset = random.below(1U << random.below(9));
    page.offset = make_literal(offset);
    rows.erase(rows.begin(), rows.begin() + std::min(offset, std::ssize(rows)));
  }
  if (!random.one_in(3)) {
    const std::int64_t limit = random.one_in(10) ? largest : random.below(1U << random.below(9));
    page.limit = make_literal(limit);
    rows.resize(static_cast<std::size_t>(std::min(limit, std::ssize(rows))));
  }
  return page;
}

TEST_F(Relational, SortIsStableOnAnyNumberOfLanes) {
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Source source(random);
    std::vector<TypedSlot> columns(4);
    for (TypedSlot& column : columns) column = source.add_column(random_type(random));
    std::vector<SortColumn> keys(1 + random.below(3));
    for (SortColumn& key : keys) {
      key = {.input = random.pick(columns), .descending = random.one_in(2), .nulls_first = random.one_in(2)};
    }
    const std::vector<Batch> batches = source.batches(random.one_in(3) ? 400 : 40);
    std::ranges::stable_sort(source.rows, [&](const Tuple& left, const Tuple& right) {
      for (const auto& [input, descending, nulls_first] : keys) {
        const int sign = compare_ordered(left[input.slot], right[input.slot], descending, nulls_first);
        if (sign != 0) return sign < 0;
      }
      return false;
    });
    const PageBounds page = random_page(random, source.rows);
    const OperatorPlanPtr filter = random.one_in(2) ? make_threshold_filter(0, keys[0]) : nullptr;
    ASSERT_EQ(run(make_sort(keys, columns, page), batches, 1 + random.below(3), filter.get()), source.rows);
  }
}

TEST_F(Relational, PageAndCollectKeepMorselOrder) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Source source(random);
    const std::vector columns{source.add_column(random_type(random)), source.add_column(random_type(random))};
    const std::vector<Batch> batches = source.batches(random.one_in(2) ? 500 : 10);
    const OperatorPlanPtr page = make_page(random_page(random, source.rows));
    ASSERT_EQ(run(make_collect(columns), pass(*page, batches), 1 + random.below(3)), source.rows);
  }
}

TEST_F(Relational, PageBoundsMustBeNaturalNumbers) {
  for (const Value& bad : {Value(-1), Value()}) {
    EXPECT_THROW(pass(*make_page({.limit = make_literal(bad)}), {}), Error);
    EXPECT_THROW(run(make_sort({{}}, {}, {.offset = make_literal(bad)}), {}), Error);
  }
}

bool surely_equal(const Value& left, const Value& right) {
  if (left.is_null() || left != right) return false;
  if (left.type_id() == TypeId::List) return std::ranges::equal(left.as<List>(), right.as<List>(), surely_equal);
  return left.type_id() != TypeId::Float64 || !std::isnan(left.as<double>());
}

TEST_F(Relational, JoinMatchesNestedLoops) {
  std::size_t matches = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Source build(random);
    Source probe(random, 1 + random.below(4));
    const LevelId level = random.below(probe.parents.size());
    std::vector<TypedSlot> keys(random.below(3));
    for (TypedSlot& key : keys) {
      key = build.add_column(random_type(random));
      probe.add_column(key.type, probe.pick_level([&](LevelId id) { return probe.is_above(id, level); }));
      if (!random.one_in(4)) probe.columns.back().share_values_with(build.columns.back());
    }
    const std::vector<Slot> key_slots = probe.slots;
    const TypedSlot payload = build.add_column(random_type(random));
    fill(*make_join_build(keys, {payload}), build.batches(8), 1 + random.below(3));

    std::vector<Slot> slots = key_slots;
    slots.push_back(first_output);
    std::vector<Tuple> got;
    for (const Batch& batch : pass(*make_join_probe(0, level, key_slots, {first_output}), probe.batches(3, true))) {
      ASSERT_LE(batch.levels.back().size, execution_.batch_size);
      std::ranges::move(flat_rows(batch, slots), std::back_inserter(got));
    }
    std::vector<Tuple> expected;
    for (const Tuple& left : probe.rows) {
      for (const Tuple& right : build.rows) {
        if (std::equal(left.begin(), left.end(), right.begin(), surely_equal)) expected.push_back(right);
      }
    }
    ASSERT_EQ(sorted(got), sorted(expected));
    matches += keys.empty() ? 0 : got.size();
  }
  EXPECT_GT(matches, 1000);
}

}  // namespace
}  // namespace sheaf::testing
