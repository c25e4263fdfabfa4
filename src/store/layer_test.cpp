#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "store/graph_version.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

using ::testing::ElementsAre;
using Labels = std::vector<std::string>;
using Ids = std::vector<ElementId>;
using enum RowOutcome;

VectorPtr column_of(const List& values) {
  Type type;
  for (const Value& value : values) type = common_type(type, value.type());
  VectorBuilder builder(type);
  for (const Value& value : values) builder.append(value);
  return builder.finish();
}

VectorPtr elements_of(TypeId kind, const Ids& ids) {
  auto flat = make_flat(kind, static_cast<Row>(ids.size()));
  std::ranges::copy(ids, flat->data<ElementId>());
  return flat;
}

Selection all_of(const auto& items) { return Selection::all(static_cast<Row>(items.size())); }

std::string status_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return std::string(error.gqlstatus());
  }
  return "no error";
}

/// Properties, and labels that differ from the table's, as JSON by name. It tells 1 from 1.0.
using Properties = std::map<std::string, std::string>;
void assign(Properties& properties, const std::string& name, const Value& value) {
  properties.erase(name);
  if (!value.is_null()) properties[name] = value.to_json();
}

struct ModelElement {
  Properties properties;
  ElementId source = 0;
  ElementId destination = 0;
  bool operator==(const ModelElement&) const = default;
};
using ModelElements = std::map<ElementId, ModelElement>;
struct Model {
  ModelElements nodes;
  ModelElements edges;
};

ModelElements read_elements(const GraphSnapshot& graph, TypeId kind, std::mt19937& random) {
  ModelElements found;
  for (const TableId id : graph.schema().all_tables(kind)) {
    const ElementTable& table = graph.schema().table(kind, id);
    Ids ids(table.rows);
    std::ranges::iota(ids, element_id(id, 0));
    const bool in_order = random() % 2 == 0;
    if (!in_order) std::ranges::shuffle(ids, random);
    const Selection live = graph.without_holes(
        kind, id, {.ids = ids.data(), .selected = all_of(ids), .size = table.rows, .consecutive = in_order});
    EXPECT_EQ(live.size(), table.live_rows());
    const ElementRows rows{
        .ids = ids.data(), .selected = live, .size = table.rows, .consecutive = in_order && live.is_dense()};
    live.for_each([&](std::size_t at) { found[ids[at]]; });
    for (ColumnId column = 0; column < table.columns.size(); ++column) {
      const VectorPtr values = graph.read_column(kind, id, column, rows);
      EXPECT_EQ(values->type, table.columns[column].type);
      live.for_each([&](std::size_t at) {
        assign(found[ids[at]].properties, table.columns[column].name, value_at(*values, static_cast<Row>(at)));
      });
    }
    if (kind == TypeId::Node) continue;
    std::vector<Row> sources(table.rows);
    std::vector<Row> destinations(table.rows);
    graph.read_end_points(id, rows, sources.data(), destinations.data());
    live.for_each([&](std::size_t at) {
      found[ids[at]].source = element_id(graph.schema().edges[id].source, sources[at]);
      found[ids[at]].destination = element_id(graph.schema().edges[id].destination, destinations[at]);
    });
  }
  return found;
}

void expect_lists(const GraphSnapshot& graph, const Model& model, TableId id, Direction way, std::mt19937& random) {
  const EdgeTable& table = graph.schema().edges[id];
  std::map<ElementId, std::set<std::pair<Row, Row>>> lists;
  Row loops = 0;
  for (const auto& [edge, own] : model.edges) {
    if (table_of(edge) != id) continue;
    const bool forward = way == Direction::Forward;
    lists[forward ? own.source : own.destination].emplace(row_of(forward ? own.destination : own.source), row_of(edge));
    loops += own.source == own.destination ? 1 : 0;
  }
  EXPECT_LE(loops, table.self_loops);
  Ids nodes;
  for (const auto& [node, own] : model.nodes) {
    if (table_of(node) != table.from(way)) continue;
    EXPECT_LE(lists[node].size(), table.degrees(way).max);
    EXPECT_TRUE(!table.degrees(way).covers_nodes || !lists[node].empty());
    nodes.insert(nodes.end(), random() % 3, node);
  }
  std::ranges::shuffle(nodes, random);
  if (random() % 2 == 0) nodes.resize(std::min<std::size_t>(nodes.size(), 2));
  const auto part = static_cast<AdjacencyPart>(random() % 3);
  const PinnedAdjacency pinned = graph.pin_adjacency(
      id, way, part, {.ids = nodes.data(), .selected = all_of(nodes), .size = static_cast<Row>(nodes.size())});
  for (const ElementId node : nodes) {
    ASSERT_EQ(pinned.degree(row_of(node)), lists[node].size());
    Row position = pinned.begin(row_of(node));
    for (const auto& [neighbor, edge] : lists[node]) {
      ASSERT_TRUE(part < AdjacencyPart::Neighbors || pinned.neighbors[position] == neighbor);
      ASSERT_TRUE(part < AdjacencyPart::Edges || pinned.edge(position) == edge);
      ++position;
    }
  }
}

class LayerTest : public ::testing::Test {
 protected:
  static constexpr unsigned key_count = 90;

  /// Table 0 has an integer key, and table 1 a string key.
  static Value key_of(TableId table, unsigned number) {
    return table == 0 ? Value(std::int64_t{number}) : Value("a key that is not short " + std::to_string(number));
  }

  void SetUp() override {
    version = GraphVersion::of(std::make_shared<StoredGraph>(GraphData::create(nullptr)));
    const auto own = write();
    for (const TableId table : {0, 1}) {
      own->change_table({.table = table,
                         .labels = node_labels[table],
                         .columns = {{.definition = {.name = "id", .type = key_of(table, 0).type()}, .from = {}}},
                         .key = {0}});
    }
    version = own->version();
  }

  std::unique_ptr<VersionWriter> write() { return VersionWriter::create(version, work); }
  GraphVersionPtr folded(const GraphVersionPtr& graph) { return GraphVersion::of(fold(*graph, "", work)); }

  InsertResult insert(GraphWriter& writer, TableId table, const std::vector<PropertyValues>& properties,
                      OnConflict on_conflict = OnConflict::Error, bool rejects = false) {
    return writer.insert_nodes(node_labels[table], {.rows = Selection::all(properties[0].values->size),
                                                    .properties = properties,
                                                    .on_conflict = on_conflict,
                                                    .reject_bad_rows = rejects});
  }

  static InsertResult connect(GraphWriter& writer, const Ids& sources, const Ids& destinations, const EdgeKey& key = {},
                              const std::vector<PropertyValues>& properties = {},
                              OnConflict on_conflict = OnConflict::Update) {
    return writer.insert_edges(Labels{"E"}, elements_of(TypeId::Node, sources), elements_of(TypeId::Node, destinations),
                               key, {.rows = all_of(sources), .properties = properties, .on_conflict = on_conflict});
  }

  static std::optional<ElementId> find_node(const Model& model, TableId table, const Value& key) {
    const std::string text = key.to_json();
    for (const auto& [id, node] : model.nodes) {
      if (table_of(id) == table && node.properties.at("id") == text) return id;
    }
    return std::nullopt;
  }

  static void expect_same(const GraphSnapshot& graph, const Model& model, std::mt19937& random) {
    ASSERT_TRUE(read_elements(graph, TypeId::Node, random) == model.nodes);
    ASSERT_TRUE(read_elements(graph, TypeId::Edge, random) == model.edges);
    for (const TableId table : graph.schema().all_tables(TypeId::Edge)) {
      expect_lists(graph, model, table, Direction::Forward, random);
      expect_lists(graph, model, table, Direction::Backward, random);
    }
    for (const TableId table : {0, 1}) {
      List keys(10);
      for (Value& key : keys) key = key_of(table, random() % key_count);
      std::vector<Row> found(keys.size());
      graph.find_keys(table, std::array{column_of(keys)}, all_of(keys), found.data());
      for (std::size_t at = 0; at < keys.size(); ++at) {
        ASSERT_EQ(found[at], row_of(find_node(model, table, keys[at]).value_or(no_row)));
      }
    }
  }

  Scheduler scheduler{1};
  Cancellation cancellation;
  WorkContext work{.scheduler = scheduler, .cancellation = cancellation};
  std::array<Labels, 2> node_labels{Labels{"A"}, Labels{"B"}};
  GraphVersionPtr version;
};

/// Makes one random call on a writer, and the same change to a model.
class LayerModelTest : public LayerTest {
 protected:
  void change(GraphWriter& writer, Model& model) {
    const auto choice = random() % 16;
    const TypeId kind = random() % 2 == 0 ? TypeId::Node : TypeId::Edge;
    ModelElements& elements = kind == TypeId::Node ? model.nodes : model.edges;
    if (choice < 3 || model.nodes.empty()) return insert_nodes(writer, model);
    if (choice < 8 || elements.empty()) return insert_edges(writer, model);
    if (choice < 9) return change_key(writer, model);
    const Ids ids = pick(elements);
    const VectorPtr vector = elements_of(kind, ids);
    if (choice < 12) {
      const std::string name = random_name();
      const List values = random_values(name, ids.size());
      writer.set_properties(vector, all_of(ids), std::array{PropertyValues{name, column_of(values)}}, false);
      for (std::size_t at = 0; at < ids.size(); ++at) assign(elements[ids[at]].properties, name, values[at]);
    } else if (choice < 13) {
      const bool present = random() % 2 == 0;
      writer.set_label(vector, all_of(ids), "L", present);
      for (const ElementId id : ids) assign(elements[id].properties, "L", present ? Value(true) : Value());
    } else {
      writer.remove(vector, all_of(ids), true);
      for (const ElementId id : ids) elements.erase(id);
      std::erase_if(model.edges, [&](const auto& edge) {
        return !model.nodes.contains(edge.second.source) || !model.nodes.contains(edge.second.destination);
      });
    }
  }

  std::mt19937 random;

 private:
  Ids pick(const ModelElements& elements, std::size_t count = 0) {
    Ids ids(count != 0 ? count : 1 + (random() % 4));
    for (ElementId& id : ids) id = std::next(elements.begin(), static_cast<int>(random() % elements.size()))->first;
    return ids;
  }

  std::string random_name() { return std::array{"number", "text", "mixed", "list"}[random() % 4]; }
  OnConflict random_policy() { return static_cast<OnConflict>(1 + (random() % 3)); }

  List random_values(const std::string& name, std::size_t count) {
    List values(count);
    for (Value& value : values) {
      const auto number = static_cast<std::int64_t>(random() % 3);
      const List all{number - 1,
                     std::string(number * 9, 'x'),
                     List(number, Value(number)),
                     static_cast<double>(number) + 0.5,
                     Date{static_cast<int>(-number)},
                     Record{{"a", number == 0}}};
      if (random() % 4 == 0) continue;
      value = all[name == "mixed" ? random() % all.size() : std::map<char, int>{{'t', 1}, {'l', 2}}[name[0]]];
    }
    return values;
  }

  static void overwrite(Properties& properties, OnConflict policy, const std::string& name, const Value& value) {
    if (policy == OnConflict::Replace) {
      std::erase_if(properties, [](const auto& property) { return property.first != "id" && property.first != "L"; });
    }
    if (policy != OnConflict::Ignore) assign(properties, name, value);
  }

  void insert_nodes(GraphWriter& writer, Model& model) {
    const TableId table = random() % 2;
    List keys(1 + (random() % 12));
    for (Value& key : keys) key = key_of(table, random() % key_count);
    const std::string name = random_name();
    const List values = random_values(name, keys.size());
    const OnConflict policy = random_policy();
    const InsertResult result = insert(writer, table, {{"id", column_of(keys)}, {name, column_of(values)}}, policy);
    for (std::size_t at = 0; at < keys.size(); ++at) {
      const ElementId id = result.elements->data<ElementId>()[at];
      const std::optional<ElementId> old = find_node(model, table, keys[at]);
      ASSERT_EQ(result.outcomes[at] == Inserted, !old);
      ASSERT_TRUE(old ? *old == id : !model.nodes.contains(id));
      assign(model.nodes[id].properties, "id", keys[at]);
      overwrite(model.nodes[id].properties, old ? policy : OnConflict::Update, name, values[at]);
    }
  }

  /// Edges lead to B nodes from the nodes of their own table or of the other. A key keeps each edge in its table.
  void insert_edges(GraphWriter& writer, Model& model) {
    const bool has_key = random() % 2 == 0;
    const std::string name = random_name();
    EdgeKey key{.source = has_key, .destination = has_key && random() % 2 == 0};
    if (has_key && random() % 2 == 0) key.properties = {name};
    const Ids sources = pick(model.nodes, 1 + (random() % 12));
    ModelElements far = model.nodes;
    std::erase_if(far, [](const auto& node) { return table_of(node.first) == 0 || row_of(node.first) > 5; });
    if (far.empty()) return;
    const Ids destinations = pick(far, sources.size());
    const List values = random_values(name, sources.size());
    const OnConflict policy = random_policy();
    const InsertResult result = connect(writer, sources, destinations, key, {{name, column_of(values)}}, policy);
    for (std::size_t at = 0; at < sources.size(); ++at) {
      ModelElement given{.properties = {}, .source = sources[at], .destination = destinations[at]};
      assign(given.properties, name, values[at]);
      const auto value_in = [&](const ModelElement& edge) {
        return edge.properties.contains(name) ? edge.properties.at(name) : "";
      };
      bool matched = false;
      for (auto& [id, edge] : model.edges) {
        if (!has_key || edge.source != given.source || (key.destination && edge.destination != given.destination))
          continue;
        if (!key.properties.empty() && value_in(edge) != value_in(given)) continue;
        matched = true;
        overwrite(edge.properties, policy, name, values[at]);
        if (policy != OnConflict::Ignore) edge.destination = given.destination;
      }
      ASSERT_EQ(result.outcomes[at] == Inserted, !matched);
      ASSERT_TRUE(matched || model.edges.emplace(result.elements->data<ElementId>()[at], given).second);
    }
  }

  void change_key(GraphWriter& writer, Model& model) {
    const ElementId node = pick(model.nodes)[0];
    const Value key = key_of(table_of(node), random() % key_count);
    if (find_node(model, table_of(node), key).value_or(node) != node) return;
    writer.set_properties(elements_of(TypeId::Node, {node}), Selection::all(1),
                          std::array{PropertyValues{"id", column_of({key})}}, false);
    assign(model.nodes[node].properties, "id", key);
  }
};

/// What a plan may rely on.
std::vector<bool> facts_of(const GraphSchema& schema) {
  std::vector<bool> facts;
  for (const EdgeTable& table : schema.edges) {
    facts.append_range(std::array{table.rows == 0, table.self_loops == 0, table.out_degrees.max <= 1,
                                  table.in_degrees.max <= 1, table.out_degrees.covers_nodes,
                                  table.in_degrees.covers_nodes});
  }
  return facts;
}

TEST_F(LayerModelTest, RandomHistoriesAgreeWithAModelWhenReadReplayedAndFolded) {
  const char* wanted = std::getenv("SHEAF_LAYER_SEEDS");
  const GraphVersionPtr empty = version;
  for (int seed = 0; seed < (wanted != nullptr ? std::stoi(wanted) : 3); ++seed) {
    SCOPED_TRACE(seed);
    random.seed(seed);
    GraphVersionPtr follower = version = empty;
    Model model;
    std::vector<std::pair<GraphVersionPtr, Model>> old;
    for (int step = 0; step < 150 && !HasFailure(); ++step) {
      const auto writer = write();
      Model next = model;
      for (auto calls = 1 + (random() % 3); calls > 0; --calls) {
        change(*writer, next);
        if (random() % 2 == 0) old.emplace_back(writer->version(), next);
      }
      if (writer->version()->shape_id() == version->shape_id()) {
        EXPECT_EQ(facts_of(writer->version()->schema()), facts_of(version->schema()));
      }
      if (random() % 5 == 0) continue;  // A rollback.
      version = writer->version();
      model = std::move(next);
      follower = replay(follower, writer->take_records());
      if (random() % 20 == 0) version = folded(version), follower = folded(follower);
      if (random() % 20 == 0) follower = folded(follower);
      expect_same(*version, model, random);
      expect_same(*follower, model, random);
    }
    for (const auto& [graph, then] : old) expect_same(*graph, then, random);
  }
}

TEST_F(LayerModelTest, ThreadsThatReadOneVersionOftenGetMergedArraysWhileAWriterGoesOn) {
  Model model;
  for (int step = 0; step < 200; ++step) {
    const auto writer = write();
    change(*writer, model);
    version = step == 150 ? folded(writer->version()) : writer->version();
  }
  const auto read = [&](unsigned seed) {
    std::mt19937 own(seed);
    for (int round = 0; round < 150; ++round) expect_same(*version, model, own);
  };
  const std::jthread first(read, 1);
  const std::jthread second(read, 2);
  Model next = model;
  const auto writer = write();
  for (int step = 0; step < 200; ++step) change(*writer, next);
  expect_same(*writer->snapshot(), next, random);
}

TEST_F(LayerTest, EqualValuesChangeAndLogNothing) {
  const std::vector<PropertyValues> properties{{"id", column_of({1, 2})},
                                               {"r", column_of({Record{{"a", 1}, {"b", "x"}}, {}})}};
  auto writer = write();
  insert(*writer, 0, properties);
  connect(*writer, {0}, {1}, {}, {{"w", column_of({0.5})}});
  for (const GraphVersionPtr& start : {writer->version(), folded(writer->version())}) {
    writer = VersionWriter::create(start, work);
    EXPECT_THAT(insert(*writer, 0, properties, OnConflict::Replace).outcomes, ElementsAre(Unchanged, Unchanged));
    EXPECT_THAT(insert(*writer, 0, {{"id", column_of({1.0})}, {"r", column_of({Record{{"b", "x"}, {"a", 1}}})}},
                       OnConflict::Update)
                    .outcomes,
                ElementsAre(Unchanged));
    EXPECT_THAT(connect(*writer, {0}, {1}, {.destination = true}, {{"w", column_of({0.5})}}).outcomes,
                ElementsAre(Unchanged));
    EXPECT_EQ(writer->set_label(elements_of(TypeId::Node, {0}), Selection::all(1), "A", true), 0);
    EXPECT_EQ(writer->take_records(), "");
    EXPECT_EQ(writer->version(), start);
  }
}

TEST_F(LayerTest, BadRowsAreRejectedOneByOneOrFailTheCall) {
  const std::vector<PropertyValues> properties{{"id", column_of({1, 1, {}, "one", 2.5, 2.0})}};
  const InsertResult result = insert(*write(), 0, properties, OnConflict::Error, true);
  EXPECT_THAT(result.outcomes, ElementsAre(Inserted, Rejected, Rejected, Rejected, Rejected, Inserted));
  ASSERT_EQ(result.rejected.size(), 4);
  EXPECT_EQ(result.rejected[0].error.message(), "the key id = 1 of A nodes is already stored");
  EXPECT_EQ(status_of([&] { insert(*write(), 0, properties); }), status::key_violation);
}

TEST_F(LayerTest, KeysCanBeSwappedButNotShared) {
  auto writer = write();
  insert(*writer, 0, {{"id", column_of({1, 2, 3})}});
  const auto set_keys = [&](const List& keys) {
    return status_of([&] {
      write()->set_properties(elements_of(TypeId::Node, {0, 1}), Selection::all(2),
                              std::array{PropertyValues{"id", column_of(keys)}}, false);
    });
  };
  for (const GraphVersionPtr& start : {writer->version(), folded(writer->version())}) {
    version = start;
    EXPECT_EQ(set_keys({2, 1}), "no error");
    EXPECT_EQ(set_keys({4, 4}), status::key_violation);
    EXPECT_EQ(set_keys({1, 3}), status::key_violation);
    EXPECT_EQ(set_keys({1, {}}), status::key_violation);
  }
}

TEST_F(LayerTest, NoEdgeDangles) {
  auto writer = write();
  insert(*writer, 0, {{"id", column_of({1, 2})}});
  connect(*writer, {0}, {1});
  version = writer->version();
  const VectorPtr node = elements_of(TypeId::Node, {1});
  EXPECT_EQ(status_of([&] { write()->remove(node, Selection::all(1), false); }), status::edges_still_exist);
  writer = write();
  EXPECT_EQ(writer->remove(node, Selection::all(1), true).edges, 1);
  EXPECT_EQ(insert(*writer, 0, {{"id", column_of({2})}}).elements->data<ElementId>()[0], 2);
  EXPECT_EQ(status_of([&] { connect(*writer, {0}, {1}); }), status::end_point_deleted);
}

TEST_F(LayerTest, AKeyOfTheDestinationMovesAnEdgeAlsoToAnotherTable) {
  const auto writer = write();
  insert(*writer, 0, {{"id", column_of({1, 2, 3})}});
  insert(*writer, 1, {{"id", column_of({"b"})}});
  connect(*writer, {0}, {2}, {}, {{"kept", column_of({7})}});
  const InsertResult result =
      connect(*writer, {1, element_id(1, 0)}, {2, 2}, {.destination = true}, {{"new", column_of({8, 9})}});
  EXPECT_THAT(result.outcomes, ElementsAre(Updated, Updated));
  std::mt19937 random;
  const ModelElement moved{.properties = {{"kept", "7"}, {"new", "9"}}, .source = element_id(1, 0), .destination = 2};
  EXPECT_TRUE(read_elements(*writer->snapshot(), TypeId::Edge, random) ==
              ModelElements({{result.elements->data<ElementId>()[0], moved}}));
}

TEST_F(LayerTest, ATableChangeKeepsRowsAndChecksThem) {
  auto writer = write();
  insert(*writer, 0, {{"id", column_of({1, 2})}, {"name", column_of({"x", "y"})}, {"same", column_of({0, 0})}});
  version = folded(writer->version());
  TableChange change = TableChange::of(version->schema(), TypeId::Node, 0);
  change.key = {2};
  EXPECT_EQ(status_of([&] { write()->change_table(change); }), status::key_violation);
  change.key = {1};
  change.columns[2] = {.definition = {.name = "same", .type = TypeId::String, .not_null = true}, .from = {}};
  EXPECT_EQ(status_of([&] { write()->change_table(change); }), status::graph_type_violation);
  change.columns[2].definition = {.name = "same", .type = TypeId::String, .default_value = "usual"};
  writer = write();
  writer->change_table(change);
  EXPECT_THAT(insert(*writer, 0, {{"name", column_of({"y", "z"})}}, OnConflict::Ignore).outcomes,
              ElementsAre(Unchanged, Inserted));
  const ModelElements expected{{0, {{{"id", "1"}, {"name", "\"x\""}}}},
                               {1, {{{"id", "2"}, {"name", "\"y\""}}}},
                               {2, {{{"name", "\"z\""}, {"same", "\"usual\""}}}}};
  std::mt19937 random;
  for (const auto& graph : {replay(version, writer->take_records()), folded(writer->version())}) {
    EXPECT_TRUE(read_elements(*graph, TypeId::Node, random) == expected);
  }
}

TEST_F(LayerTest, ChurnReusesRowsAndKeepsOneShape) {
  std::set<std::uint64_t> shapes;
  for (std::int64_t round = 0; round < 300; ++round) {
    const auto writer = write();
    const ElementId node = insert(*writer, 0, {{"id", column_of({round})}}).elements->data<ElementId>()[0];
    connect(*writer, {node}, {node});
    Row oldest = no_row;
    writer->snapshot()->find_keys(0, std::array{column_of({round - 10})}, Selection::all(1), &oldest);
    if (oldest != no_row) writer->remove(elements_of(TypeId::Node, {oldest}), Selection::all(1), true);
    version = round == 100 ? folded(writer->version()) : writer->version();
    if (round > 100) shapes.insert(version->shape_id());
  }
  EXPECT_EQ(version->schema().nodes[0].rows, 11);
  EXPECT_EQ(version->schema().edges[0].rows, 11);
  EXPECT_EQ(shapes.size(), 1);
}

TEST_F(LayerTest, CutOrForeignRecordsAreRefused) {
  const auto writer = write();
  insert(*writer, 1, {{"id", column_of({"some key"})}});
  const std::string records = writer->take_records();
  EXPECT_EQ(status_of([&] { replay(version, records.substr(0, records.size() - 4)); }), status::corrupt_database);
  EXPECT_EQ(status_of([&] { replay(writer->version(), records); }), status::corrupt_database);
}

}  // namespace
}  // namespace sheaf
