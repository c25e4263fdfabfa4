#include <algorithm>
#include <cmath>
#include <set>

#include "support/random_columns.h"
#include "support/store_fixture.h"

namespace sheaf::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

using Copy = StoreFixture;

/// Reads a random run of rows or a random scatter, under a random selection.
void expect_random_read(Random& random, const GraphSnapshot& graph, TypeId kind, const Values& expected) {
  const Row size = 1 + random.below(std::min<std::size_t>(expected.size(), 300));
  const Selection selected = random.selection(size);
  const bool consecutive = selected.is_dense() && random.one_in(2);
  const Row first = random.below(expected.size() - size + 1);
  std::vector<ElementId> ids(size, no_row);
  selected.for_each([&](std::size_t at) { ids[at] = consecutive ? first + at : random.below(expected.size()); });
  const VectorPtr read =
      graph.read_column(kind, 0, *graph.schema().table(kind, 0).find_column("v"),
                        {.ids = ids.data(), .selected = selected, .size = size, .consecutive = consecutive});
  selected.for_each([&](std::size_t at) {
    const Value value = value_at(*read, static_cast<Row>(at));
    ASSERT_EQ(value.to_string(), expected[ids[at]].to_string());
    ASSERT_EQ(value.type_id(), expected[ids[at]].type_id());
  });
}

Values random_values(Random& random, Row count) {
  Type type = random_type(random);
  if (type.id() == TypeId::Node) type = TypeId::String;
  const VectorPtr drawn =
      RandomColumn(random, type, random.pick(std::array<Row, 4>{1, 5, 400, 5000})).dictionary(count);
  const bool as_record = random.one_in(6);
  return generate(count, [&](Row row) {
    const Value value = value_at(*drawn, row);
    return as_record && row % 7 != 0 ? Value(Record{{"a", value}, {"b", List{value, value}}}) : value;
  });
}

TEST_F(Copy, ColumnsOfEveryTypeComeBackAfterAppendsAndReopening) {
  for (std::uint64_t seed = 0; seed < 80; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Values values = random_values(random, 2 + random.below(2000));
    const Row split = 1 + random.below(values.size() - 1);
    const GraphType type{
        .nodes = {{.labels = {"N"}, .properties = {{.name = "v", .type = Value(values).type().element()}}}}};
    const std::string own_path = seed % 8 == 0 ? fmt::format("{}/{}", path, seed) : "";
    std::optional<Store> store(std::in_place, own_path, false);
    store->create_graph("home", &type, IfExists::Replace, work);
    copy(*store, nodes("N", {}), {{"v", {values.begin(), values.begin() + split}}}, 1 + random.below(500));
    copy(*store, nodes("N", {}), {{"v", {values.begin() + split, values.end()}}}, 1 + random.below(500));
    store->checkpoint(work);
    if (!own_path.empty()) store.emplace(own_path, true);

    const auto graph = home(*store);
    for (int read = 0; read < 8; ++read) expect_random_read(random, *graph, TypeId::Node, values);
    const ColumnStatistics& statistics = graph->schema().nodes[0].columns[0].statistics;
    EXPECT_EQ(statistics.nulls, std::ranges::count_if(values, &Value::is_null));
    if (statistics.min.is_null()) continue;
    Values present = values;
    std::erase_if(present, std::mem_fn(&Value::is_null));
    const auto [min, max] = std::ranges::minmax(present, [](auto& a, auto& b) { return compare_values(a, b) < 0; });
    EXPECT_TRUE(statistics.min == min && statistics.max == max);
  }
}

TEST_F(Copy, EdgePropertiesOfEveryTypeMoveWithTheirEdges) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Values values = random_values(random, 1 + random.below(1000));
    const std::int64_t count = std::ssize(values);
    Store store("", false);
    copy(store, nodes("N"), {{"id", generate(count, std::identity())}});
    const Values falling = generate(count, [&](std::int64_t i) { return count - 1 - i; });
    copy(store, edges("E", "N", "N"), {{"src", falling}, {"dst", falling}, {"v", values}}, 1 + random.below(300));
    std::ranges::reverse(values);
    for (int read = 0; read < 5; ++read) expect_random_read(random, *home(store), TypeId::Edge, values);
  }
}

TEST_F(Copy, RepeatedStringsShareOneRecurringDictionary) {
  Store store("", false);
  copy(store, nodes("N", {}),
       {{"v", generate(900, [](std::int64_t i) { return i % 9 == 0 ? Value() : std::to_string(i % 3); })}});
  const auto read = [&] { return home(store)->read_column(TypeId::Node, 0, 0, AllRows(10).rows()); };
  ASSERT_EQ(read()->encoding, Encoding::Dictionary);
  EXPECT_TRUE(read()->children[0]->recurring);
  EXPECT_EQ(read()->children[0], read()->children[0]);
  EXPECT_EQ(home(store)->schema().nodes[0].columns[0].statistics.distinct, 3);
}

TEST_F(Copy, EveryShortColumnOfStringsAndNullsComesBack) {
  const Values choices{{}, "", "a"};
  for (std::int64_t rows = 1, columns = 3; rows <= 4; ++rows, columns *= 3) {
    for (std::int64_t column = 0; column < columns; ++column) {
      const Values values =
          generate(rows, [&, rest = column * 3](std::int64_t) mutable { return choices[(rest /= 3) % 3]; });
      Store store("", false);
      copy(store, nodes("N", {}), {{"v", values}});
      EXPECT_TRUE(read_all(*home(store), TypeId::Node, 0, "v") == values) << Value(values).to_string();
    }
  }
}

std::vector<Row> find_keys(const GraphSnapshot& graph, const std::vector<TestColumn>& key) {
  std::vector<VectorPtr> vectors;
  for (const TestColumn& column : key) {
    VectorBuilder builder(column.values[0].type());
    for (const Value& value : column.values) builder.append(value);
    vectors.push_back(builder.finish());
  }
  std::vector<Row> found(key[0].values.size());
  graph.find_keys(0, vectors, Selection::all(vectors[0]->size), found.data());
  return found;
}

TEST_F(Copy, KeysOfEveryKindAreFoundAndOthersAreNot) {
  using KeyOf = Value (*)(std::int64_t);
  const std::vector<std::vector<KeyOf>> kinds{
      {[](std::int64_t i) -> Value { return i - 5; }},
      {[](std::int64_t i) -> Value { return (i - 7) * 0x1000'0001; }},
      {[](std::int64_t i) -> Value { return static_cast<double>(i) / 4; }},
      {[](std::int64_t i) -> Value { return Date{static_cast<std::int32_t>(9 - i)}; }},
      {[](std::int64_t i) -> Value { return std::string(i % 20, 'x') + std::to_string(i); }},
      {[](std::int64_t i) -> Value { return std::to_string(i % 300); },
       [](std::int64_t i) -> Value { return i / 300; }}};
  for (const auto& kind : kinds) {
    for (const Row count : {1, 2, 100, 40'000}) {
      CopySpec spec = nodes("N", {});
      std::vector<TestColumn> stored;
      std::vector<TestColumn> sought;
      for (const KeyOf key_of : kind) {
        spec.key.push_back(fmt::format("k{}", spec.key.size()));
        stored.push_back({spec.key.back(), generate(count, key_of)});
        sought.push_back({spec.key.back(), generate(count + 700, key_of)});
      }
      Store store("", false);
      copy(store, spec, stored);
      std::vector<Row> expected(count + 700, no_row);
      std::iota(expected.begin(), expected.begin() + count, 0);
      EXPECT_EQ(find_keys(*home(store), sought), expected);
    }
  }
}

TEST_F(Copy, TheFirstRepeatedKeyIsReported) {
  Store store("", false);
  Values ids = generate(70'000, [](std::int64_t i) { return i * 3; });
  std::fill(ids.begin() + 40'000, ids.end(), ids[11]);
  ids[35'000] = ids[20];
  EXPECT_THAT(error_of([&] { copy(store, nodes("N"), {{"id", ids}}); }),
              AllOf(StartsWith("52000 'test' row 35000"), HasSubstr("id = 60"), HasSubstr("row 20")));
  EXPECT_THAT(error_of([&] { copy(store, nodes("N"), {{"id", {0.0, 1.5, -0.0}}}); }), StartsWith("52000 'test' row 2"));
  EXPECT_TRUE(home(store)->schema().nodes.empty());
}

/// The end points of each edge, by its property `n`.
using Ends = std::vector<std::pair<Row, Row>>;

/// Returns the property `n` by edge row.
Values expect_edges(const GraphSnapshot& graph, const Ends& ends) {
  const EdgeTable& table = graph.schema().edges[0];
  Values numbers = read_all(graph, TypeId::Edge, 0, "n");
  Ends by_row;
  for (const Value& number : numbers) by_row.push_back(ends.at(number.as<std::int64_t>()));
  EXPECT_TRUE(std::multiset(by_row.begin(), by_row.end()) == std::multiset(ends.begin(), ends.end()));

  std::vector<Row> sources(table.rows);
  std::vector<Row> destinations(table.rows);
  graph.read_end_points(0, AllRows(table.rows).rows(), sources.data(), destinations.data());
  EXPECT_TRUE(std::ranges::equal(sources, by_row, {}, {}, &Ends::value_type::first));
  EXPECT_TRUE(std::ranges::equal(destinations, by_row, {}, {}, &Ends::value_type::second));

  for (const Direction way : {Direction::Forward, Direction::Backward}) {
    const Row nodes = graph.schema().nodes[table.from(way)].rows;
    const Adjacency adjacency = graph.pin_adjacency(0, way, AdjacencyPart::Edges, AllRows(nodes).rows(false));
    Ends listed(table.rows, {no_row, no_row});
    DegreeStatistics degrees;
    for (Row node = 0; node < nodes; ++node) {
      EXPECT_TRUE(std::ranges::is_sorted(adjacency.neighbors_of(node)));
      for (Row at = adjacency.begin(node); at < adjacency.end(node); ++at) {
        const Row other = adjacency.neighbors[at];
        listed.at(adjacency.edge(at)) = way == Direction::Forward ? std::pair(node, other) : std::pair(other, node);
      }
      degrees.connected += adjacency.degree(node) > 0 ? 1 : 0;
      degrees.max = std::max(degrees.max, adjacency.degree(node));
      degrees.sum_of_squares += std::pow(adjacency.degree(node), 2);
    }
    EXPECT_TRUE(listed == by_row);
    EXPECT_EQ(table.degrees(way).connected, degrees.connected);
    EXPECT_EQ(table.degrees(way).max, degrees.max);
    EXPECT_EQ(table.degrees(way).sum_of_squares, degrees.sum_of_squares);
  }
  EXPECT_EQ(table.self_loops, std::ranges::count_if(ends, [](auto edge) { return edge.first == edge.second; }));
  return numbers;
}

class EdgeCopy : public StoreFixture {
 protected:
  static Value key(Row node) { return (std::int64_t{node} * 7919) - 100; }

  void add_nodes(Store& store, Row count) {
    copy(store, nodes("N"), {{"id", generate(count, [&](Row i) { return key(node_count + i); })}});
    node_count += count;
  }
  template <class EndsOf>
  void add_edges(Store& store, Row count, EndsOf ends_of) {
    const std::int64_t first = std::ssize(ends);
    for (Row i = 0; i < count; ++i) ends.push_back(ends_of(i));
    copy(store, edges("E", "N", "N"),
         {{"src", generate(count, [&](Row i) { return key(ends[first + i].first); })},
          {"dst", generate(count, [&](Row i) { return key(ends[first + i].second); })},
          {"n", generate(count, [&](Row i) { return first + i; })},
          {"text", generate(count, [&](Row i) { return fmt::format("the edge numbered {}", first + i); })}});
  }

  Row node_count = 0;
  Ends ends;
};

TEST_F(EdgeCopy, AppendsKeepListsSortedAndRowsInPlace) {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Row scale = seed == 0 ? 60'000 : 1 + random.below(300);
    Store store("", false);
    node_count = 0;
    ends.clear();
    Values before;
    for (int round = 0; round < 3; ++round) {
      add_nodes(store, 1 + random.below(scale));
      if (round > 0) expect_edges(*home(store), ends);
      const auto any_node = [&] { return random.below(random.one_in(3) ? std::min(node_count, 2U) : node_count); };
      add_edges(store, 1 + random.below(scale), [&](Row) { return std::pair(any_node(), any_node()); });
      store.checkpoint(work);
      Values after = expect_edges(*home(store), ends);
      EXPECT_TRUE(std::equal(before.begin(), before.end(), after.begin()));
      before = std::move(after);
    }
  }
}

TEST_F(EdgeCopy, OneEdgeForEachNodeNeedsNoOffsetsUntilThatChanges) {
  Store store("", false);
  add_nodes(store, 50);
  add_edges(store, 50, [](Row i) { return std::pair(49 - i, i % 4); });
  const auto forward = [&] {
    store.checkpoint(work);
    expect_edges(*home(store), ends);
    return home(store)->pin_adjacency(0, Direction::Forward, AdjacencyPart::Edges, AllRows(1).rows());
  };
  EXPECT_EQ(forward().offsets, nullptr);
  add_nodes(store, 1);
  EXPECT_NE(forward().offsets, nullptr);
  add_edges(store, 1, [](Row) { return std::pair(50U, 0U); });
  EXPECT_EQ(forward().offsets, nullptr);
  EXPECT_EQ(forward().edges, nullptr);
}

TEST_F(EdgeCopy, SpillsWhenTheInputOutgrowsTheBudget) {
  const auto budget = MemoryBudget::create(4 << 20);
  Store store(path, false);
  {
    std::atomic<int> scratch_files = 0;
    const FileFaults count([&](FileOperation operation, const std::string& file) {
      scratch_files += operation == FileOperation::Create && file.contains("/scratch") ? 1 : 0;
      return 0;
    });
    const BudgetScope scope(budget.get());
    Random random(1);
    add_nodes(store, 100'000);
    for (const Row added : {150'000, 20'000}) {
      add_edges(store, added, [&](Row) { return std::pair(random.below(node_count), random.below(node_count)); });
    }
    EXPECT_GT(scratch_files, 0);
  }
  const Values numbers = expect_edges(*home(store), ends);
  EXPECT_TRUE(read_all(*home(store), TypeId::Edge, 0, "text") ==
              generate(std::ssize(numbers), [&](Row row) { return "the edge numbered " + numbers[row].to_string(); }));
  EXPECT_EQ(list_directory(path)->size(), 5);
}

TEST_F(Copy, RowsOfALabelColumnTakeTheTypesOfTheirOwnTables) {
  Store store("", false);
  copy(store, nodes("Text"), {{"id", {"a"}}, {"v", {"x"}}});
  copy(store, nodes("Real"), {{"id", {1}}, {"v", {0.5}}});
  const auto load = [&](Values labels, Values ids, Values values) {
    copy(
        store, {},
        {{"l", std::move(labels), ColumnRole::Label}, {"id", std::move(ids), ColumnRole::Id}, {"v", std::move(values)}},
        2);
  };
  load({"B;A", "Text", "Real", "A;B", "Bare"}, {2, 3, 4, 5, 6}, {20, 30, 40, 50, {}});
  const auto graph = home(store);
  EXPECT_EQ(Value(read_all(*graph, TypeId::Node, 0, "v")).to_string(), "['x', '30']");
  EXPECT_EQ(Value(read_all(*graph, TypeId::Node, 1, "v")).to_string(), "[0.5, 40.0]");
  EXPECT_EQ(Value(read_all(*graph, TypeId::Node, 2, "v")).to_string(), "[20, 50]");
  EXPECT_EQ(graph->schema().nodes[2].name(), "A&B");
  EXPECT_EQ(graph->schema().nodes[3].columns.size(), 1);
  EXPECT_THAT(error_of([&] { load({"New", "Real"}, {7, 8}, {1, 9007199254740993}); }),
              AllOf(StartsWith("22018 'test' row 1"), HasSubstr("v = 9007199254740993")));

  // End points without a label are sought in every table, each with its own type of key.
  const auto link = [&](Values sources, Values destinations) {
    return copy(
        store, {.edges = true, .labels = {"E"}},
        {{"s", std::move(sources), ColumnRole::Source}, {"d", std::move(destinations), ColumnRole::Destination}});
  };
  const CopyCounts counts = link({"a", "3", "5", {}}, {4, 4, 3, 99});
  EXPECT_EQ(counts.loaded, 3);
  EXPECT_EQ(counts.skipped, 1);
  const std::vector<EdgeTable> tables = home(store)->schema().edges;
  ASSERT_EQ(tables.size(), 2);
  EXPECT_EQ(std::tuple(tables[0].source, tables[0].destination, tables[0].rows), std::tuple(0, 1, 2));
  EXPECT_EQ(std::tuple(tables[1].source, tables[1].destination, tables[1].rows), std::tuple(2, 0, 1));
  EXPECT_THAT(error_of([&] { link({"05"}, {4}); }), StartsWith("52000 'test' row 0: s = '05'"));
}

TEST_F(Copy, DeclaredEdgeTablesWithoutEdgesCoverEveryNode) {
  const GraphType type{.nodes = {{.labels = {"N"}, .properties = {{"id", TypeId::Int64}}, .primary_key = {"id"}}},
                       .edges = {{.labels = {"E"}}}};
  Store store("", false);
  store.create_graph("home", &type, IfExists::Replace, work);
  copy(store, nodes("N", {}), {{"id", generate(5000, std::identity())}});
  const auto graph = home(store);
  EXPECT_EQ(graph->pin_adjacency(0, Direction::Backward, AdjacencyPart::Edges, AllRows(5000).rows()).degree(4999), 0);
}

}  // namespace
}  // namespace sheaf::testing
