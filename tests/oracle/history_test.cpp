// Seeded histories of writes, failures, rollbacks, checkpoints, crashes and reopens, compared with a simple model.
// SHEAF_TEST_SEED, SHEAF_TEST_SEEDS and SHEAF_TEST_VERBOSE are as for the differential test.

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>

#include "oracle/random.h"
#include "support/disk.h"
#include "support/environment.h"
#include "support/rows.h"
#include "support/settings.h"
#include "support/workspace.h"

namespace sheaf::oracle {
namespace {

using testing::Lines;
using testing::render;

struct Model {
  struct Node {
    Value v;
    bool extra = false;  ///< Has the label X.
  };
  struct Edge {
    int source = 0;
    int destination = 0;
    std::string label;
    Value w;
  };

  std::map<int, Node> nodes;  ///< By key. Odd keys are in table A, and even keys in table B.
  std::vector<Edge> edges;

  void detach_delete(int id) {
    nodes.erase(id);
    std::erase_if(edges, [&](const Edge& edge) { return edge.source == id || edge.destination == id; });
  }
};

const char* label_of(int id) { return id % 2 == 0 ? "B" : "A"; }

class History {
 public:
  explicit History(std::uint64_t seed) : random_(seed), keys_(random_.pick({6, 20, 150})) {
    on_disk_ = random_.percent(75);
    open();
    load();
  }

  void run(int steps) {
    for (int i = 0; i < steps; ++i) {
      random_.percent(80) ? write() : control();
      if (!random_.percent(30) && i + 1 != steps) continue;
      compare(writer_, model_);
      if (committed_) compare(reader_, *committed_);
      if (old_) compare(old_reader_, *old_);
    }
  }

 private:
  void open() {
    database_ = Database(on_disk_ ? "history.sheaf" : "", {.threads = testing::several_threads});
    const auto connect = [&] {
      return testing::Settings{.optimize = random_.percent(85),
                               .parallel = random_.percent(30),
                               .batch_size = random_.pick<std::optional<int>>({std::nullopt, 3}),
                               .switches_off = {}}
          .connect(database_);
    };
    writer_ = connect();
    reader_ = connect();
    old_reader_ = connect();
  }

  /// A ring, so that plans begin by relying on every node having exactly one edge.
  void load() {
    std::string a = "id,v,next\n";
    for (int id = 1; id < keys_; id += 2) {
      const int next = id + 2 < keys_ ? id + 2 : 1;
      a += fmt::format("{},{},{}\n", id, id * 10, next);
      model_.nodes[id] = {id * 10};
      model_.edges.push_back({id, next, "R", {}});
    }
    model_.nodes[0] = {};
    testing::write_file("a.csv", a);
    testing::write_file("b.csv", "id\n0\n");
    execute(
        "COPY NODES A FROM 'a.csv' KEY id PROPERTIES (id, v); COPY NODES B FROM 'b.csv' KEY id;"
        "COPY EDGES R FROM 'a.csv' SOURCE A(id) DESTINATION A(next) NO PROPERTIES");
  }

  /// `failure` is the GQLSTATUS that it must fail with, if any.
  void execute(const std::string& text, const Parameters& parameters = {}, std::string_view failure = {}) {
    if (verbose_) {
      Record values;
      for (const Parameter& parameter : parameters)
        values.emplace_back(parameter.name, std::get<Value>(parameter.value));
      fmt::print(stderr, "{}  {}\n", text, render(values));
    }
    try {
      writer_.execute(text, parameters);
    } catch (const Error& error) {
      if (error.gqlstatus() == failure) return;
      throw;
    }
    if (!failure.empty()) throw std::runtime_error(fmt::format("expected {} of {}", failure, text));
  }

  void control() {
    switch (random_.weighted({6, committed_ ? 0U : 3U, on_disk_ ? 2U : 0U, 1, committed_ ? 1U : 2U})) {
      case 0:
        return start_or_end_transaction();
      case 1:
        return execute("CHECKPOINT");
      case 2:
        return reopen();
      case 3:
        if (old_) old_reader_.execute("COMMIT");
        old_reader_.execute("START TRANSACTION READ ONLY");
        old_ = committed_.value_or(model_);
        return;
      default:
        return copy_node();
    }
  }

  void start_or_end_transaction() {
    if (!committed_) {
      committed_ = model_;
      return execute("START TRANSACTION");
    }
    const bool commit = random_.percent(60);
    execute(commit ? "COMMIT" : "ROLLBACK");
    if (!commit) model_ = *committed_;
    committed_.reset();
  }

  void reopen() {
    const bool crash = random_.percent(50);
    if (verbose_) fmt::print(stderr, "{}\n", crash ? "crash" : "close");
    crash ? disk_.crash(database_) : database_.close();
    if (committed_) model_ = *std::exchange(committed_, std::nullopt);
    old_.reset();
    open();
  }

  void copy_node() {
    const int id = random_.between(0, keys_);
    testing::write_file("one.csv", fmt::format("id\n{}\n", id));
    const bool added = model_.nodes.try_emplace(id).second;
    execute(fmt::format("COPY NODES {} FROM 'one.csv' KEY id", label_of(id)), {}, added ? "" : status::key_violation);
  }

  Value random_value() {
    switch (random_.weighted({12, 3, 2, 1, 1})) {
      case 0:
        return random_.between(-3, 1000);
      case 1:
        return {};
      case 2:
        return std::string(random_.below(30), 'x');
      case 3:
        return random_.between(0, 9) + 0.5;
      default:
        return List{1, "two"};
    }
  }

  void write() {
    a_ = random_.between(0, keys_);
    b_ = random_.between(0, keys_);
    value_ = random_value();
    switch (random_.weighted({4, 3, 7, 3, 2, 2, 2, 2, 1, 2, 1, 1})) {
      case 0:
        return insert_node();
      case 1:
        return insert_nodes();
      case 2:
        return insert_edge();
      case 3:
        for_nodes_in_range([&](Model::Node& node) { node.v = value_; });
        return change("MATCH (n) WHERE n.id >= $a AND n.id < $b SET n.v = $v");
      case 4:
        return set_label();
      case 5:
        return delete_node();
      case 6:
        std::erase_if(model_.edges,
                      [&](const Model::Edge& edge) { return edge.source == a_ && edge.destination <= b_; });
        return change("MATCH (:@a {id: $a})-[e]->(n) WHERE n.id <= $b DELETE e");
      case 7:
        for (Model::Edge& edge : model_.edges) edge.w = edge.destination == b_ ? value_ : edge.w;
        return change("MATCH (:@b {id: $b})<-[e]-() SET e.w = $v");
      case 8:
        for (int id = a_; id < std::min(b_, a_ + 5); ++id) model_.detach_delete(id);
        return change("MATCH (n) WHERE n.id >= $a AND n.id < $b AND n.id < $a + 5 DETACH DELETE n");
      case 9:
        return change_key();
      case 10:
        return reverse_edges();
      default:
        return change("MATCH (n) SET n.v = $v, n:Y DETACH DELETE n NEXT INSERT (x:New {z: 0}) RETURN 1 / x.z",
                      status::division_by_zero);
    }
  }

  /// `@a` and `@b` stand for the labels of nodes `$a` and `$b`.
  void change(std::string text, std::string_view failure = {}) {
    for (std::size_t at = 0; (at = text.find('@')) != std::string::npos;) {
      text.replace(at, 2, label_of(text[at + 1] == 'a' ? a_ : b_));
    }
    execute(text, {{"a", Value(a_)}, {"b", Value(b_)}, {"v", value_}}, failure);
  }

  template <class Body>
  void for_nodes_in_range(Body body) {
    for (auto& [id, node] : model_.nodes) {
      if (id >= a_ && id < b_) body(node);
    }
  }

  void insert_node() {
    const bool added = model_.nodes.try_emplace(a_, value_).second;
    change("INSERT (:@a {id: $a, v: $v})", added ? "" : status::key_violation);
  }

  void insert_nodes() {
    const std::string policy = random_.pick({"IGNORE", "UPDATE", "REPLACE"});
    for (const int step : {0, 2, 0, 4}) {
      const auto [node, added] = model_.nodes.try_emplace(a_ + step);
      if (policy == "REPLACE" || added || policy == "UPDATE") node->second.v = policy == "REPLACE" ? Value() : value_;
    }
    change(fmt::format("FOR i IN [0, 2, 0, 4] INSERT OR {} (:@a {{id: $a + i{}}})", policy,
                       policy == "REPLACE" ? "" : ", v: $v"));
  }

  void insert_edge() {
    const std::string policy = random_.pick({"", "", "OR IGNORE", "OR UPDATE"});
    const std::string label = random_.pick({"R", "R", "S"});
    bool met = false;
    for (Model::Edge& edge : model_.edges) {
      if (policy.empty() || edge.source != a_ || edge.destination != b_ || edge.label != label) continue;
      met = true;
      if (policy == "OR UPDATE") edge.w = value_;
    }
    if (!met && model_.nodes.contains(a_) && model_.nodes.contains(b_)) model_.edges.push_back({a_, b_, label, value_});
    change(fmt::format("MATCH (a:@a {{id: $a}}), (b:@b {{id: $b}}) INSERT {} (a)-[:{} {{w: $v}}]->(b)", policy, label));
  }

  void set_label() {
    const bool present = random_.percent(60);
    for_nodes_in_range([&](Model::Node& node) { node.extra = present; });
    change(fmt::format("MATCH (n) WHERE n.id >= $a AND n.id < $b {} n:X", present ? "SET" : "REMOVE"));
  }

  void delete_node() {
    const bool attached = std::ranges::any_of(
        model_.edges, [&](const Model::Edge& edge) { return edge.source == a_ || edge.destination == a_; });
    if (!attached) model_.nodes.erase(a_);
    change("MATCH (n:@a {id: $a}) DELETE n", attached ? status::edges_still_exist : "");
  }

  void change_key() {
    b_ += (a_ + b_) % 2;
    const bool taken = model_.nodes.contains(a_) && a_ != b_ && model_.nodes.contains(b_);
    if (model_.nodes.contains(a_) && !taken) {
      auto node = model_.nodes.extract(a_);
      node.key() = b_;
      model_.nodes.insert(std::move(node));
      for (Model::Edge& edge : model_.edges) {
        if (edge.source == a_) edge.source = b_;
        if (edge.destination == a_) edge.destination = b_;
      }
    }
    change("MATCH (n:@a {id: $a}) SET n.id = $b", taken ? status::key_violation : "");
  }

  void reverse_edges() {
    for (Model::Edge& edge : model_.edges) {
      if (edge.label == "R" && edge.source < a_) std::swap(edge.source, edge.destination);
    }
    change("MATCH (x)-[e:R]->(y) WHERE x.id < $a INSERT (y)-[:R {w: e.w}]->(x) DELETE e");
  }

  static void expect(Connection& connection, const std::string& query, const Lines& expected,
                     const Parameters& parameters = {}) {
    const Lines actual = testing::render_rows(connection.execute(query, parameters).rows());
    const std::string difference = testing::describe_difference(expected, actual, false);
    if (!difference.empty()) throw std::runtime_error(query + "\n" + difference);
  }

  void compare(Connection& connection, const Model& model) {
    Lines nodes;
    Lines ids;
    Lines extra;
    for (const auto& [id, node] : model.nodes) {
      nodes.push_back(fmt::format("{} | ['{}'{}] | {}", id, label_of(id), node.extra ? ", 'X'" : "", render(node.v)));
      ids.push_back(std::to_string(id));
      if (node.extra) extra.push_back(ids.back());
    }
    List keys;
    for (int id = 0; id <= keys_ + 5; ++id) keys.emplace_back(id);
    expect(connection, "MATCH (n) RETURN n.id, labels(n), n.v", nodes);
    expect(connection, "MATCH (n) RETURN count(*)", {std::to_string(nodes.size())});
    expect(connection, "MATCH (n:X) RETURN n.id", extra);
    expect(connection, "FOR k IN $keys MATCH (n:A|B {id: k}) RETURN n.id", ids, {{"keys", Value(keys)}});

    const int one = random_.between(0, keys_);
    Lines edges;
    Lines neighbors;
    std::size_t two_steps = 0;
    std::size_t round_trips = 0;
    for (const Model::Edge& edge : model.edges) {
      edges.push_back(fmt::format("{} | {} | ['{}'] | {}", edge.source, edge.destination, edge.label, render(edge.w)));
      if (edge.source == one || edge.destination == one) {
        neighbors.push_back(fmt::format("{} | {}", edge.source + edge.destination - one, render(edge.w)));
      }
      for (const Model::Edge& next : model.edges) {
        if (next.source != edge.destination) continue;
        two_steps += edge.label == "R" && next.label == "R" ? 1 : 0;
        round_trips += next.destination == edge.source ? 1 : 0;
      }
    }
    // The small read comes first, as the others make the engine merge whole tables.
    expect(connection, fmt::format("MATCH (:{} {{id: $k}})-[e]-(n) RETURN n.id, e.w", label_of(one)), neighbors,
           {{"k", Value(one)}});
    const std::string columns = " RETURN a.id, b.id, labels(e), e.w";
    expect(connection, "MATCH (a) LIMIT 1000 MATCH (a)-[e]->(b)" + columns, edges);
    expect(connection, "MATCH (b) LIMIT 1000 MATCH (a)-[e]->(b)" + columns, edges);
    expect(connection, "MATCH ()-[]->() RETURN count(*)", {std::to_string(edges.size())});
    expect(connection, "MATCH ()-[:R]->()-[:R]->() RETURN count(*)", {std::to_string(two_steps)});
    expect(connection, "MATCH (a)-[]->()-[]->(a) RETURN count(*)", {std::to_string(round_trips)});
  }

  Random random_;
  int keys_;
  bool on_disk_ = false;
  bool verbose_ = testing::from_environment("SHEAF_TEST_VERBOSE", 0) != 0;
  testing::QuickDisk disk_;
  testing::Workspace workspace_;
  Database database_;
  Connection writer_ = database_.connect();
  Connection reader_ = writer_;
  Connection old_reader_ = writer_;

  Model model_;
  std::optional<Model> committed_;  // While the writer's transaction is open.
  std::optional<Model> old_;        // While the old reader's is.
  // The parameters of the write in hand.
  int a_ = 0;
  int b_ = 0;
  Value value_;
};

TEST(History, EngineAgreesWithModel) {
  const std::uint64_t first = testing::from_environment("SHEAF_TEST_SEED", 1);
  const std::uint64_t seeds = testing::from_environment("SHEAF_TEST_SEEDS", 30);
  for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
    EXPECT_NO_THROW(History(seed).run(120)) << "SHEAF_TEST_SEED=" << seed;
  }
}

}  // namespace
}  // namespace sheaf::oracle
