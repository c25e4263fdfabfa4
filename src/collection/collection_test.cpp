#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <set>

#include "collection/aggregation.h"
#include "collection/group_table.h"
#include "collection/sort.h"
#include "collection/tasks.h"
#include "support/random_columns.h"

namespace sheaf::testing {
namespace {

VectorPtr integers(Row size, auto value_of) {
  MutableVectorPtr vector = make_flat(TypeId::Int64, size);
  for (Row row = 0; row < size; ++row) vector->data<std::int64_t>()[row] = value_of(std::int64_t{row});
  return vector;
}

struct Workers {
  Scheduler scheduler{3};
  Cancellation cancellation;
  WorkContext work{.scheduler = scheduler, .cancellation = cancellation};
};

TEST(GroupTable, AgreesWithAMap) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    std::vector<RandomColumn> columns;
    std::vector<KeyShape> shapes;
    for (Row left = 1 + random.below(4); left != 0; --left) {
      columns.emplace_back(random, random_type(random), random.pick(std::array<Row, 3>{3, 20, 400}));
      shapes.push_back({.type = columns.back().type()});
    }
    const bool is_set = random.one_in(3);
    GroupTable table(shapes, is_set ? GroupTable::Use::Set : GroupTable::Use::Numbering);
    GroupTable::Scratch scratch;
    std::map<Tuple, Row, TupleLess> model;
    std::vector<Tuple> first_seen;

    const Row inserts = random.below(14);
    for (Row batch = 0; batch < inserts + 3; ++batch) {
      const Row size = 1 + random.below(1U << random.below(9));
      const Selection rows = random.selection(size);
      std::vector<VectorPtr> keys;
      for (RandomColumn& column : columns) keys.push_back(column.next(size));
      std::vector<Row> groups(size);
      if (batch < inserts) {
        table.insert(keys, rows, is_set ? nullptr : groups.data());
        rows.for_each([&](std::size_t row) {
          const Tuple tuple = tuple_at(keys, row);
          if (model.emplace(tuple, model.size()).second) first_seen.push_back(tuple);
        });
      }
      if (batch >= inserts || is_set) table.find(keys, rows, groups.data(), scratch);
      for (Row i = 0; i < rows.size(); ++i) {
        const auto found = model.find(tuple_at(keys, rows[i]));
        ASSERT_EQ(groups[rows[i]] == absent, found == model.end());
        ASSERT_TRUE(is_set || found == model.end() || groups[rows[i]] == found->second);
      }
    }

    ASSERT_EQ(table.size(), model.size());
    const std::vector<VectorPtr> kept = table.release_keys();
    for (Row group = 0; group < table.size(); ++group) {
      // As text, so that 1 differs from 1.0 and 0.0 from -0.0.
      ASSERT_EQ(Value(tuple_at(kept, group)).to_string(), Value(first_seen[group]).to_string());
    }
  }
}

TEST(GroupTable, FailsAtTheMemoryLimitAndGivesEverythingBack) {
  const auto budget = MemoryBudget::create(1U << 20U);
  const std::array keys{integers(200000, [](std::int64_t row) { return row * 1'000'003; })};
  std::vector<Row> groups(keys[0]->size);
  try {
    const BudgetScope scope(budget.get());
    GroupTable table(std::array{KeyShape{.type = TypeId::Int64}});
    for_each_part(Selection::all(keys[0]->size),
                  [&](const Selection& part) { table.insert(keys, part, groups.data()); });
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.gqlstatus(), status::out_of_memory);
  }
  EXPECT_EQ(budget->used(), 0);
}

TEST(Aggregation, MergesLargeOverlappingLanes) {
  Workers workers;
  constexpr Row lane_rows = 60000;
  constexpr std::int64_t lane_step = 20000;
  for (const std::int64_t stride : {1, -1'000'003}) {
    std::vector<std::unique_ptr<Aggregation>> owners;
    std::vector<Aggregation*> lanes;
    std::map<std::int64_t, std::pair<std::int64_t, std::set<std::int64_t>>> model;
    for (std::int64_t lane = 0; lane < 3; ++lane) {
      const KeyShape shape{.type = TypeId::Int64};
      Aggregation& state = *owners.emplace_back(std::make_unique<Aggregation>(std::array{shape}));
      lanes.push_back(&state);
      state.add_call(AggregateKind::Sum, false, shape);
      state.add_call(AggregateKind::Count, true, shape);
      const std::array keys{integers(lane_rows, [&](std::int64_t row) { return (row + (lane * lane_step)) * stride; })};
      const VectorPtr values = integers(lane_rows, [&](std::int64_t row) { return (row * lane / 7) % 3; });
      std::vector<Row> groups(lane_rows);
      for_each_part(Selection::all(lane_rows), [&](const Selection& part) {
        state.assign_groups(keys, part, groups.data());
        for (const std::size_t call : {0, 1}) state.add(call, values, {.rows = part, .groups = groups.data()});
      });
      for (Row row = 0; row < lane_rows; ++row) {
        auto& [sum, distinct] = model[keys[0]->data<std::int64_t>()[row]];
        sum += values->data<std::int64_t>()[row];
        distinct.insert(values->data<std::int64_t>()[row]);
      }
    }
    for (const Chunk& chunk : Aggregation::finish(lanes, workers.work)) {
      for (Row row = 0; row < chunk.size; ++row) {
        const Tuple got = tuple_at(chunk.columns, row);
        const auto expected = model.extract(got[0].as<std::int64_t>());
        ASSERT_FALSE(expected.empty());
        ASSERT_EQ(got, (Tuple{got[0], expected.mapped().first, std::ssize(expected.mapped().second)}));
      }
    }
    EXPECT_TRUE(model.empty());
  }
}

TEST(SortedRows, AgreesWithAStableSort) {
  Workers workers;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Chunk rows{.size = seed % 25 == 0 ? 70000 : 1 + random.below(1U << random.below(13))};
    std::vector<OrderBy> order;
    for (Row left = 1 + random.below(3); left != 0; --left) {
      order.push_back({.column = order.size(), .descending = random.one_in(2), .nulls_first = random.one_in(2)});
      RandomColumn column(random, random_type(random), random.pick(std::array<Row, 3>{3, 50, 3000}));
      rows.columns.push_back(column.next(rows.size));
    }
    std::vector<Tuple> tuples;
    for (Row row = 0; row < rows.size; ++row) tuples.push_back(tuple_at(rows.columns, row));
    Array<Row> expected(rows.size);
    std::ranges::iota(expected, 0);
    std::ranges::stable_sort(expected, [&](Row left, Row right) {
      for (const auto& [column, descending, nulls_first] : order) {
        const int sign = compare_ordered(tuples[left][column], tuples[right][column], descending, nulls_first);
        if (sign != 0) return sign < 0;
      }
      return false;
    });

    ASSERT_EQ(sorted_rows(rows, order, 0, rows.size, workers.work), expected);
    const Row begin = random.below(rows.size);
    const Row end = begin + random.below(rows.size - begin + 1);
    ASSERT_EQ(sorted_rows(rows, order, begin, end, workers.work),
              Array<Row>(expected.begin() + begin, expected.begin() + end));
  }
}

TEST(SortedRows, StopsWhenCancelled) {
  Workers workers;
  const Chunk rows{.size = 100000, .columns = {integers(100000, [](std::int64_t row) { return -row; })}};
  workers.cancellation.request();
  EXPECT_THROW(sorted_rows(rows, std::array{OrderBy{}}, 0, rows.size, workers.work), Error);
}

}  // namespace
}  // namespace sheaf::testing
