// PROFILE's counters show that the mechanisms work: that the rows which a fast path should spare are never made.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "sheaf/sheaf.h"
#include "support/workspace.h"

namespace sheaf::testing {
namespace {

using ::testing::HasSubstr;

constexpr std::int64_t nodes = 20'000;
constexpr std::int64_t degree = 8;
constexpr std::int64_t edges = nodes * degree;

/// Node i has edges to the `degree` nodes after it, round a ring, and is in one of ten groups.
class Profile : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    const Workspace workspace;
    std::string node_rows = "id,rank,name,part\n";
    std::string edge_rows = "src,dst\n";
    for (std::int64_t i = 0; i < nodes; ++i) {
      node_rows += fmt::format("{},{},name {},{}\n", i, i * 7919 % nodes, i, i % 10);
      for (std::int64_t step = 1; step <= degree; ++step) edge_rows += fmt::format("{},{}\n", i, (i + step) % nodes);
    }
    write_file("n.csv", node_rows);
    write_file("e.csv", edge_rows);
    write_file("g.csv", "id\n0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n");
    database.emplace().connect().execute(
        "COPY NODES N FROM 'n.csv' KEY id; COPY NODES G FROM 'g.csv' KEY id;"
        "COPY EDGES E FROM 'e.csv' SOURCE N(src) DESTINATION N(dst);"
        "COPY EDGES PART FROM 'n.csv' SOURCE N(id) DESTINATION G(part) NO PROPERTIES");
  }
  static void TearDownTestSuite() { database.reset(); }

  /// Profiles the query, and returns the first value of its answer.
  Value run(const std::string& query) {
    lines = connection.execute("PROFILE " + query).rows();
    return connection.execute(query).rows().at(0).at(0);
  }

  /// The most rows that any operator made whose name and detail have the words.
  [[nodiscard]] std::int64_t most_rows(std::string_view words = "") const {
    std::int64_t most = -1;
    for (const auto& line : lines) {
      const bool matches = (line[1].to_string() + " " + line[2].to_string()).contains(words);
      if (matches && !line[4].is_null()) most = std::max(most, line[4].as<std::int64_t>());
    }
    return most;
  }
  [[nodiscard]] bool has(std::string_view words) const { return most_rows(words) >= 0; }

  static inline std::optional<Database> database;
  Connection connection = database->connect();
  std::vector<std::vector<Value>> lines;
};

TEST_F(Profile, AMultiHopCountMakesNoRowForAnEdge) {
  const std::string query = "MATCH (:N)-[:E]->()-[:E]->()-[:E]->()-[:E]->() RETURN count(*)";
  EXPECT_EQ(run(query), edges * degree * degree * degree);
  EXPECT_FALSE(has("Flatten"));
  EXPECT_EQ(most_rows(), nodes);

  connection.execute("SESSION SET OPTION fold_counts = FALSE; SESSION SET OPTION factorize = FALSE");
  EXPECT_EQ(run("MATCH (:N)-[:E]->()-[:E]->() RETURN count(*)"), edges * degree);
  EXPECT_EQ(most_rows("Flatten"), edges * degree);
}

TEST_F(Profile, SiblingBranchesAreNotMultipliedOut) {
  EXPECT_EQ(run("MATCH (b)<-[:E]-(:N)-[:E]->(c) RETURN sum(b.part), sum(c.part)"), edges * degree * 9 / 2);
  EXPECT_FALSE(has("Flatten"));
  EXPECT_LT(most_rows(), edges * 2);
}

TEST_F(Profile, ACycleIsClosedWithoutListingOpenPaths) {
  EXPECT_EQ(run("MATCH (a:N)-[:E]->(b)-[:E]->(c), (a)-[:E]->(c) RETURN count(*)"), nodes * degree * (degree - 1) / 2);
  EXPECT_TRUE(has("CountIntersection"));
  EXPECT_EQ(most_rows(), edges);
}

TEST_F(Profile, AToOneEdgeAddsNoLevel) {
  EXPECT_EQ(run("MATCH (n:N WHERE n.id < 100)-[:PART]->(g) RETURN sum(n.id * g.id)"), 23'100);
  EXPECT_TRUE(has("Follow"));
  EXPECT_FALSE(has("Expand"));
}

TEST_F(Profile, AKeyIsLookedUpWhereverItComesFrom) {
  for (const char* query :
       {"MATCH (n:N {id: 7}) RETURN n.part", "LET k = 3 + 4 MATCH (n:N) WHERE k = n.id RETURN n.part",
        "MATCH (n:N) WHERE n.id = 7 OR n.id = -1 RETURN n.part", "FOR k IN [7] MATCH (n:N {id: k}) RETURN n.part",
        "MATCH (n:N) FILTER n.id IN [7, 7, -1] RETURN n.part",
        "MATCH (m:N {id: 17}) RETURN m.part AS k NEXT MATCH (n:N {id: k}) RETURN n.part"}) {
    EXPECT_EQ(run(query), 7) << query;
    EXPECT_LE(most_rows(), 2) << query;
  }
}

TEST_F(Profile, TopKFetchesForWinnersOnly) {
  EXPECT_EQ(run("MATCH (n:N) RETURN n.name ORDER BY n.rank, n.id LIMIT 3"), "name 0");
  EXPECT_EQ(most_rows("Project n.name"), 3);
  EXPECT_LT(most_rows("Threshold"), nodes / 2);
}

TEST_F(Profile, ALimitStopsTheScan) {
  run("MATCH (n:N)-[:E]->(m) RETURN n.id, m.id LIMIT 5");
  EXPECT_LT(most_rows(), nodes / 2);
}

TEST_F(Profile, EqualPropertiesAreJoinedByHashing) {
  EXPECT_EQ(run("MATCH (a:N), (b:N) WHERE a.name = b.name RETURN sum(a.id - b.id + 1)"), nodes);
  EXPECT_EQ(most_rows("HashJoin"), nodes);
  EXPECT_EQ(most_rows(), nodes);
}

TEST_F(Profile, AJoinThatNothingReadsIsCounted) {
  EXPECT_EQ(run("MATCH (:N), (:N) RETURN count(*)"), nodes * nodes);
  EXPECT_EQ(most_rows(), nodes);
  EXPECT_EQ(run("MATCH (a:N), (b:N) WHERE a.part = b.part RETURN count(*)"), nodes * nodes / 10);
  EXPECT_EQ(most_rows(), nodes);
}

TEST_F(Profile, ExistsStopsAtARowsFirstMatches) {
  constexpr std::int64_t paths_of_five = degree * degree * degree * degree * degree;
  EXPECT_EQ(run("MATCH (a:N WHERE a.id < 100) FILTER EXISTS { (a)-[:E]->()-[:E]->()-[:E]->()-[:E]->()-[:E]->(e) "
                "WHERE e.part = a.part } RETURN count(*)"),
            100);
  EXPECT_LT(most_rows(), 100 * paths_of_five / 4);
}

TEST_F(Profile, AComputedListIsSearchedRightly) {
  EXPECT_EQ(run("MATCH (a:N WHERE a.part = 3) RETURN collect_list(a.name) AS names NEXT "
                "MATCH (b:N) WHERE b.name IN names RETURN sum(b.part)"),
            nodes / 10 * 3);
}

TEST_F(Profile, ExplainSaysWhyAFastPathDeclines) {
  const auto plan = connection.execute("EXPLAIN MATCH (n:N {id: 7.0}) RETURN n.part").rows();
  EXPECT_EQ(plan.back()[1], "Declined");
  EXPECT_THAT(plan.back()[2].to_string(), HasSubstr("key_lookup"));
}

}  // namespace
}  // namespace sheaf::testing
