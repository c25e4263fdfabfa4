#include <xxhash.h>

#include <cstring>
#include <fstream>
#include <thread>

#include "support/store_fixture.h"

namespace sheaf::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

/// Everything that can be read from a graph whose keys are single properties.
std::string dump(const GraphSnapshot& graph) {
  std::string text;
  for (const TypeId kind : {TypeId::Node, TypeId::Edge}) {
    for (const TableId table : graph.schema().all_tables(kind)) {
      const ElementTable& elements = graph.schema().table(kind, table);
      text += elements.name();
      for (const PropertyColumn& column : elements.columns) {
        text += column.name + Value(read_all(graph, kind, table, column.name)).to_string();
      }
      const AllRows all(elements.rows);
      std::vector<Row> found(std::size_t{2} * elements.rows);
      if (kind == TypeId::Node) {
        const VectorPtr key = graph.read_column(kind, table, graph.schema().nodes[table].key[0], all.rows(false));
        graph.find_keys(table, {&key, 1}, all.selected, found.data());
      } else {
        graph.read_end_points(table, all.rows(), found.data(), found.data() + elements.rows);
        for (const Direction way : {Direction::Forward, Direction::Backward}) {
          const Row nodes = graph.schema().nodes[graph.schema().edges[table].from(way)].rows;
          const PinnedAdjacency adjacency =
              graph.pin_adjacency(table, way, AdjacencyPart::Edges, AllRows(nodes).rows(false));
          for (Row node = 0; node < nodes; ++node) {
            for (Row at = adjacency.begin(node); at < adjacency.end(node); ++at) {
              found.insert(found.end(), {node, adjacency.neighbors[at], adjacency.edge(at)});
            }
          }
        }
      }
      for (const Row row : found) text += fmt::format(" {}", row);
    }
  }
  return text;
}

void overwrite(const std::string& file, std::size_t offset, std::string_view bytes) {
  std::fstream stream(file, std::ios::in | std::ios::out | std::ios::binary);
  stream.seekp(static_cast<std::streamoff>(offset)).write(bytes.data(), std::ssize(bytes));
}

class StoreTest : public StoreFixture {
 protected:
  void load_sample(Store& store) {
    copy(store, nodes("N"),
         {{"id", {"a", "a key too long to be inline", "c", "d"}},
          {"number", {1, {}, 1000, 3}},
          {"kind", {"x", "x", {}, "y"}},
          {"list", {List{1, "b"}, {}, List{}, List{2}}}});
    copy(store, edges("E", "N", "N"), {{"src", {"d", "c", "d"}}, {"dst", {"a", "d", "c"}}, {"w", {0.5, 1.5, {}}}});
    copy(store, edges("E", "N", "N"), {{"src", {"a"}}, {"dst", {"c"}}});
    store.checkpoint(work);
  }
  std::string reopened() { return dump(*home(Store(path, true))); }
  std::string only_segment() {
    const std::vector<std::string> names = *list_directory(path);
    return path + '/' +
           *std::ranges::find_if(names, [](const std::string& name) { return name.ends_with(".segment"); });
  }
};

TEST_F(StoreTest, AnyFlippedByteGivesAnErrorThatNamesTheFileOrTheRightAnswer) {
  Store store(path, false);
  load_sample(store);
  const std::string expected = reopened();
  const std::vector<std::string> names = *list_directory(path);
  for (const std::string& name : names) {
    const std::string file = path + '/' + name;
    const std::string bytes = File::open(file)->read_all();
    std::size_t noticed = 0;
    for (std::size_t at = 0; at < bytes.size(); ++at) {
      overwrite(file, at, std::string(1, static_cast<char>(bytes[at] ^ (1 << (at % 8)))));
      const std::string error = error_of([&] { EXPECT_EQ(reopened(), expected) << name << " at " << at; });
      if (!error.empty()) {
        ASSERT_THAT(error, AllOf(StartsWith("58001"), HasSubstr(name)));
        ++noticed;
      }
      overwrite(file, at, bytes.substr(at, 1));
    }
    EXPECT_GE(noticed, name == "manifest" ? bytes.size() : bytes.size() / 16) << name;
  }
}

TEST_F(StoreTest, OnlyTheBlocksThatAreUsedAreVerified) {
  Store store(path, false);
  copy(store, nodes("N", {}), {{"v", generate(20'000, [](std::int64_t i) { return static_cast<double>(i); })}});
  overwrite(only_segment(), 100'000, "!");
  const auto graph = home(Store(path, true));
  const auto read = [&](ElementId row) {
    return value_at(*graph->read_column(TypeId::Node, 0, 0, {.ids = &row, .selected = Selection::all(1), .size = 1}),
                    0);
  };
  EXPECT_TRUE(read(8191) == Value(8191.0));
  EXPECT_THAT(error_of([&] { read(8192); }), StartsWith("58001"));
  EXPECT_TRUE(read(19'999) == Value(19'999.0));
  // An append must not copy the damage under a new checksum.
  EXPECT_THAT(error_of([&] { copy(store, nodes("N", {}), {{"v", {1.0}}}), store.checkpoint(work); }),
              StartsWith("58001"));
}

TEST_F(StoreTest, MissingShortAndNewerFilesAreRefused) {
  {
    Store store(path, false);
    copy(store, nodes("N"), {{"id", {1, 5}}});
  }
  const auto open = [&] { return error_of([&] { Store(path, false); }); };
  const std::string segment = only_segment();
  const std::string manifest = path + "/manifest";
  std::filesystem::resize_file(segment, 8);
  EXPECT_THAT(open(), AllOf(StartsWith("58001"), HasSubstr(segment)));

  std::string bytes = File::open(manifest)->read_all();
  ++bytes[8];
  const std::uint64_t checksum = XXH3_64bits(bytes.data(), bytes.size() - sizeof checksum);
  std::memcpy(&bytes[bytes.size() - sizeof checksum], &checksum, sizeof checksum);
  overwrite(manifest, 0, bytes);
  EXPECT_THAT(open(), AllOf(StartsWith("51000"), HasSubstr("format version 3")));

  std::filesystem::remove(manifest);
  EXPECT_THAT(open(), AllOf(StartsWith("58001"), HasSubstr("missing")));
  std::filesystem::rename(segment, path + "/notes.txt");
  EXPECT_THAT(open(), HasSubstr("not a Sheaf database"));
}

TEST_F(StoreTest, OneWriterAtATime) {
  EXPECT_THAT(error_of([&] { Store(path, true); }), StartsWith("58000"));
  std::optional<Store> writer(std::in_place, path, false);
  Store reader(path, true);
  EXPECT_THAT(error_of([&] { Store(path, false); }), StartsWith("55000"));
  EXPECT_THAT(error_of([&] { Store(path, false); }), StartsWith("55000"));
  EXPECT_THAT(error_of([&] { load_sample(reader); }), StartsWith("25G03"));
  load_sample(*writer);
  const auto snapshot = home(*writer);
  writer.reset();
  EXPECT_EQ(dump(*home(Store(path, false))), dump(*snapshot));
}

TEST_F(StoreTest, AReaderFollowsTheWriterAndKeepsItsSnapshots) {
  Store writer(path, false);
  const Store reader(path, true);
  load_sample(writer);
  const std::string expected = dump(*home(writer));
  const auto snapshot = home(reader);
  writer.create_graph_type("t", {.nodes = {{.labels = {"A"}}}}, IfExists::Fail, work);
  EXPECT_EQ(reader.catalog()->graph_type("t")->nodes[0].labels[0], "A");
  EXPECT_EQ(home(reader), snapshot);
  writer.create_graph("home", nullptr, IfExists::Replace, work);
  EXPECT_EQ(list_directory(path)->size(), 3);  // The lock, the manifest and the log.
  EXPECT_EQ(dump(*home(reader)), "");
  EXPECT_EQ(dump(*snapshot), expected);
}

TEST_F(StoreTest, ReadersSeeOnlyWholeCommitsOfQueuedWriters) {
  constexpr int commits = 15;
  Store writer(path, false);
  const auto add_ones = [&] {
    for (int i = 0; i < commits; ++i) copy(writer, nodes("N", {}), {{"v", {1, -1}}});
  };
  add_ones();
  const std::jthread first(add_ones);
  const std::jthread second(add_ones);
  const Store reader(path, true);
  for (std::size_t rows = 0; rows < std::size_t{6} * commits;) {
    const Values values = read_all(*home(reader), TypeId::Node, 0, "v");
    ASSERT_GE(values.size(), rows);
    rows = values.size();
    ASSERT_TRUE(values == generate(std::ssize(values) / 2 * 2, [](std::int64_t i) { return i % 2 == 0 ? 1 : -1; }));
  }
}

TEST_F(StoreTest, ACancelledCopyLeavesNothing) {
  Store store(path, false);
  const FileFaults cancel([&](FileOperation operation, const std::string&) {
    if (operation == FileOperation::Sync) cancellation.request();
    return 0;
  });
  EXPECT_THAT(error_of([&] { load_sample(store); }), StartsWith("57000"));
  EXPECT_EQ(dump(*home(store)), "");
  EXPECT_EQ(list_directory(path)->size(), 3);  // The lock, the manifest and the log.
}

TEST_F(StoreTest, AGraphInMemoryIsChargedToTheBudget) {
  const auto budget = MemoryBudget::create(1 << 30);
  Store store("", false);
  {
    const BudgetScope scope(budget.get());
    copy(store, nodes("N", {}), {{"v", generate(100'000, [](std::int64_t i) { return static_cast<double>(i); })}});
  }
  EXPECT_GE(budget->used(), 800'000);
  store.create_graph("home", nullptr, IfExists::Replace, work);
  EXPECT_EQ(budget->used(), 0);
}

}  // namespace
}  // namespace sheaf::testing
