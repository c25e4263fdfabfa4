// Secondary indexes: when the planner takes them, and that they stay right through random histories.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "oracle/random.h"
#include "sheaf/sheaf.h"
#include "support/rows.h"
#include "support/workspace.h"

namespace sheaf::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string plan_of(Connection& connection, const std::string& query) {
  std::string plan;
  for (const auto& line : connection.execute("EXPLAIN " + query).rows()) {
    plan += fmt::format("{} {}\n", line[1].to_string(), line[2].to_string());
  }
  return plan;
}

Lines answer(Connection& connection, const std::string& query) {
  return render_rows(connection.execute(query).rows(), Detail::Portable);
}

TEST(Index, IsTakenWhereItIsCheaper) {
  const Workspace workspace;
  constexpr int nodes = 70'000;  // Several ranges of a parallel build.
  std::string rows = "id,rank,name,half\n";
  for (int i = 0; i < nodes; ++i) rows += fmt::format("{0},{1},a long name {0},{2}\n", i, i * 7919 % nodes, i % 2);
  write_file("n.csv", rows);
  Database database;
  Connection connection = database.connect();
  connection.execute(
      "COPY NODES N FROM 'n.csv' KEY id; COPY EDGES E FROM 'n.csv' SOURCE N(id) DESTINATION N(rank);"
      "CREATE INDEX ON N(rank); CREATE UNIQUE INDEX ON N(name); CREATE INDEX ON N(half); CREATE INDEX ON E(name)");

  const auto expect_index = [&](const std::string& match, std::string_view detail, std::int64_t count) {
    const std::string query = match + " RETURN count(*)";
    EXPECT_THAT(plan_of(connection, query), HasSubstr(fmt::format("IndexLookup {}", detail)));
    EXPECT_EQ(connection.execute(query).rows()[0][0], count) << query;
  };
  expect_index("MATCH (n:N {name: 'a long name 69999', half: 1})", "(n) by N_name", 1);
  expect_index("MATCH (n:N) WHERE n.rank IN [1, 2, 2, -1]", "(n) by N_rank", 2);
  expect_index("MATCH (n:N) WHERE n.rank >= 30000 AND n.rank < 30100", "(n) by N_rank", 100);
  expect_index("MATCH (a)-[:E {name: 'a long name 5'}]-(b)", "(a)-[:E]-(b) by E_name", 2);
  expect_index("FOR r IN [5, 6] MATCH (n:N {rank: r})-[:E]->()", "(n) by N_rank", 2);
  for (const char* query : {"MATCH (n:N {half: 1}) RETURN n.id", "MATCH (n:N WHERE n.rank > 100) RETURN n.id",
                            "MATCH (n:N {id: 1, rank: 7919}) RETURN n.id"}) {
    EXPECT_THAT(plan_of(connection, query), Not(HasSubstr("IndexLookup")));
  }
  connection.execute("INSERT (:M {rank: 1})");
  EXPECT_THAT(plan_of(connection, "MATCH (n {rank: 1}) RETURN n"), HasSubstr("N_rank does not cover the table M"));
  connection.execute("SESSION SET OPTION index_lookup = FALSE");
  EXPECT_THAT(plan_of(connection, "MATCH (n:N {rank: 1}) RETURN n"), Not(HasSubstr("IndexLookup")));
}

/// The same writes go to a database with indexes and to one without. The second says what the first must answer, and
/// which writes its unique index must refuse.
class History {
 public:
  explicit History(std::uint64_t seed) : random_(seed) {
    open();
    indexed_->execute(
        "CREATE UNIQUE INDEX ON A(u); CREATE INDEX ON A(v); CREATE INDEX ON B(v, u); CREATE INDEX ON E(v)");
  }

  void step() {
    if (random_.percent(15)) {
      end_transaction();
    } else {
      write(random_write());
    }
    const std::string test = random_.pick<std::string>(
        {"x.v = " + value(), fmt::format("x.v IN [{}, {}]", value(), value()), fmt::format("x.u = {}", number()),
         fmt::format("x.v > {} AND x.v <= 2.5", number()), fmt::format("x.v = 1 AND x.u >= {}", number())});
    for (const char* pattern : {"(x:A)", "(x:B)", "()-[x:E]-()"}) {
      const std::string query = fmt::format("MATCH {} WHERE {} RETURN x.id, x.v", pattern, test);
      ASSERT_EQ(describe_difference(answer(plain_, query), answer(*indexed_, query), false), "") << query;
    }
  }

 private:
  void open() {
    indexed_.reset();
    database_.close();
    database_ = Database("indexed.sheaf");
    indexed_ = database_.connect();
  }

  int number() { return random_.between(-1, 12); }
  std::string value() { return random_.pick({"NULL", "1", "1", "1.0", "2", "2.5", "-3", "7"}); }

  std::string random_write() {
    const std::string labels = random_.pick({"A", "A", "B", "A&B"});
    const std::string some = fmt::format("x.id % 7 = {}", random_.below(7));
    ++next_id_;
    switch (random_.below(10)) {
      case 0:
        return fmt::format("MATCH (x WHERE {}) SET x.v = {}", some, value());
      case 1:
        return fmt::format("MATCH (x WHERE {}) SET x.u = {} - x.u", random_.percent(50) ? some : "TRUE", number());
      case 2:
        return fmt::format("MATCH (x WHERE {}) {} x:{}", some, random_.pick({"SET", "REMOVE"}),
                           random_.pick({"A", "B"}));
      case 3:
        return fmt::format("MATCH (x WHERE {}) DETACH DELETE x", some);
      case 4:
        return fmt::format("MATCH (x WHERE {}), (y WHERE y.id % 5 = 0) INSERT (x)-[:E {{id: y.id, v: {}}}]->(y)", some,
                           value());
      case 5:
        return fmt::format("MATCH ()-[x WHERE {}]->() {}", some,
                           random_.percent(30) ? "DELETE x" : "SET x.v = " + value());
      case 6:
        write_file("rows.csv", fmt::format("id,u,v:int\n{},{},1\n{},,2\n", next_id_, number(), -next_id_));
        return fmt::format("COPY NODES {} FROM 'rows.csv'", labels);
      default:
        return fmt::format("INSERT (:{} {{id: {}, u: {}, v: {}}})", labels, next_id_, number(), value());
    }
  }

  void write(const std::string& statement) {
    SCOPED_TRACE(statement);
    if (!is_pending_) {
      plain_.execute("START TRANSACTION");
      if ((in_transaction_ = random_.percent(50))) indexed_->execute("START TRANSACTION");
      is_pending_ = true;
    }
    plain_.execute(statement);
    if (plain_.execute("MATCH (a:A) RETURN count(a.u) = count(DISTINCT a.u)").rows()[0][0] == true) {
      indexed_->execute(statement);
      if (!in_transaction_) end_transaction();
      return;
    }
    try {
      indexed_->execute(statement);
      ADD_FAILURE() << "the unique index let it pass";
    } catch (const Error& error) {
      EXPECT_EQ(error.gqlstatus(), status::key_violation) << error.what();
    }
    end_transaction(false);
  }

  void end_transaction(bool may_commit = true) {
    if (std::exchange(is_pending_, false)) {
      const char* end = may_commit && (!in_transaction_ || random_.percent(70)) ? "COMMIT" : "ROLLBACK";
      plain_.execute(end);
      if (in_transaction_) indexed_->execute(end);
    }
    if (random_.percent(8)) indexed_->execute("CHECKPOINT");
    if (random_.percent(4)) open();
  }

  oracle::Random random_;
  Workspace workspace_;
  Database database_;
  std::optional<Connection> indexed_;
  Database plain_database_;
  Connection plain_ = plain_database_.connect();
  bool is_pending_ = false;      // The plain database is in a transaction.
  bool in_transaction_ = false;  // So is the indexed one.
  int next_id_ = 0;
};

TEST(Index, AgreesWithScansThroughRandomHistories) {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    History history(seed);
    for (int step = 0; step < 120 && !HasFailure(); ++step) {
      SCOPED_TRACE(fmt::format("seed {}, step {}", seed, step));
      history.step();
    }
  }
}

}  // namespace
}  // namespace sheaf::testing
