// What sessions see of each other's transactions.

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "sheaf/sheaf.h"
#include "support/disk.h"
#include "support/rows.h"
#include "support/workspace.h"

namespace sheaf::testing {
namespace {

/// The first row of the answer, or the GQLSTATUS.
std::string outcome(Connection& connection, const std::string& statement) {
  try {
    const Lines rows = render_rows(connection.execute(statement).rows());
    return rows.empty() ? "" : rows.front();
  } catch (const Error& error) {
    return error.gqlstatus();
  }
}

std::string counts(Connection& connection) {
  return outcome(connection, "MATCH (:P) RETURN count(*)") + " " +
         outcome(connection, "MATCH ()-[:K]->() RETURN count(*)") + " " +
         outcome(connection, "MATCH ()-[:K]->()-[:K]->() RETURN count(*)");
}

class Transactions : public ::testing::Test {
 protected:
  Transactions() {
    one.execute(
        "INSERT (a:P {id: 1, age: 30}), (b:P {id: 2, age: 40}), (c:P {id: 3, age: 40}), (:P {id: 4}),"
        "(a)-[:K {w: 5}]->(b), (a)-[:K {w: 5}]->(b), (a)-[:K {w: 7}]->(c), (b)-[:K {w: 1}]->(c)");
  }

  QuickDisk disk;
  Workspace workspace;
  Database database{"g.sheaf", {.threads = 2}};
  Connection one = database.connect();
  Connection other = database.connect();
};

TEST_F(Transactions, ReaderKeepsItsCountsThroughCommitAndCheckpoint) {
  other.execute("START TRANSACTION");
  EXPECT_EQ(counts(other), "4 4 2");
  one.execute("START TRANSACTION; MATCH (a:P {id: 2}) DETACH DELETE a");
  EXPECT_EQ(counts(one), "3 1 0");
  Connection fresh = database.connect();
  EXPECT_EQ(counts(fresh), "4 4 2");
  one.execute("COMMIT; CHECKPOINT");
  EXPECT_EQ(counts(fresh), "3 1 0");
  EXPECT_EQ(counts(other), "4 4 2");
  other.execute("COMMIT");
  EXPECT_EQ(counts(other), "3 1 0");
}

TEST_F(Transactions, NoEdgeIsAttachedToANodeThatAnotherDeleted) {
  const std::string attach = "MATCH (a:P {id: 1}), (b:P {id: 4}) INSERT (a)-[:K]->(b)";
  other.execute("START TRANSACTION; MATCH (b:P {id: 4}) RETURN b");
  one.execute("MATCH (a:P {id: 4}) DELETE a");
  EXPECT_EQ(outcome(other, attach), status::serialization_failure);
  other.execute("ROLLBACK");

  one.execute("INSERT (:P {id: 4}); START TRANSACTION; MATCH (a:P {id: 4}) DELETE a");
  std::jthread queued([&] { EXPECT_EQ(outcome(other, attach), ""); });
  one.execute("COMMIT");
  queued.join();
  EXPECT_EQ(counts(other), "3 4 2");
}

TEST_F(Transactions, WaitingWriterTimesOutOrIsCancelled) {
  const TransactionScope holder(one);
  other.set_monitor([](std::optional<double>) { return false; });
  EXPECT_EQ(outcome(other, "INSERT (:P)"), status::cancelled);
  other.set_monitor({});
  other.execute("SESSION SET OPTION write_timeout_ms = 5");
  EXPECT_EQ(outcome(other, "INSERT (:P)"), status::locked);
  EXPECT_EQ(outcome(other, "START TRANSACTION READ WRITE"), status::locked);
  EXPECT_FALSE(other.in_transaction());
  EXPECT_EQ(counts(other), "4 4 2");
}

TEST_F(Transactions, ScopeRollsBackUnlessCommitted) {
  {
    const TransactionScope scope(one);
    one.execute("INSERT (:P)");
    EXPECT_TRUE(one.in_transaction());
  }
  EXPECT_EQ(counts(one), "4 4 2");
  TransactionScope scope(one);
  one.execute("INSERT (:P)");
  scope.commit();
  EXPECT_EQ(counts(other), "5 4 2");
  EXPECT_THROW(scope.commit(), Error);
}

TEST_F(Transactions, ClosingRollsBackAndFreesTheWritersTurn) {
  database.connect().execute("START TRANSACTION; INSERT (:P)");
  other.execute("START TRANSACTION; INSERT (:P)");
  other.close();
  EXPECT_EQ(outcome(other, "COMMIT"), status::connection_closed);
  one.execute("INSERT (:P); START TRANSACTION; INSERT (:P)");
  database.close();
  EXPECT_FALSE(one.in_transaction());
  Connection again = Database("g.sheaf").connect();
  EXPECT_EQ(counts(again), "5 4 2");
}

TEST_F(Transactions, ResultOutlivesWhatItRead) {
  one.execute("START TRANSACTION");
  const Result result = one.execute(
      "INSERT (n:T {t: 'a text that is too long to be inline'}) LET t = n.t SET n.t = upper(t) "
      "LET u = n.t DELETE n RETURN t, u");
  one.execute("ROLLBACK; INSERT (:T {t: 'another text that is too long to be inline'}); CHECKPOINT");
  database.close();
  EXPECT_EQ(render_rows(result.rows()),
            Lines{"'a text that is too long to be inline' | 'A TEXT THAT IS TOO LONG TO BE INLINE'"});
}

TEST_F(Transactions, ConcurrentTransfersLoseNoUpdate) {
  constexpr int writers = 3;
  constexpr int transfers = 100;
  std::atomic<int> running = writers;
  std::vector<std::jthread> threads;
  for (int i = 0; i < writers; ++i) {
    threads.emplace_back([&, i] {
      Connection connection = database.connect();
      for (int transfer = 0; transfer < transfers; ++transfer) {
        {
          TransactionScope scope(connection);
          const Value read = connection.execute("MATCH (a:P {id: 1}) RETURN a.age").rows()[0][0];
          connection.execute("MATCH (a:P {id: 1}) SET a.age = $age + 1", {{"age", read}});
          connection.execute("MATCH (a:P {id: 1}), (b:P {id: 2}) SET b.age = b.age - 1 INSERT (a)-[:PAID]->(b)");
          if (transfer % 4 != 0) scope.commit();
        }
        if (i == 0 && transfer % 10 == 0) connection.execute("CHECKPOINT");
      }
      --running;
    });
  }
  while (running != 0) {
    EXPECT_EQ(outcome(one, "MATCH (a:P) RETURN sum(a.age)"), "110");
    EXPECT_EQ(outcome(one, "MATCH (a:P {id: 1}) OPTIONAL MATCH (a)-[e:PAID]->() RETURN min(a.age) - count(e)"), "30");
  }
  EXPECT_EQ(outcome(one, "MATCH (a:P {id: 1}) RETURN a.age"), std::to_string(30 + (writers * transfers * 3 / 4)));
}

}  // namespace
}  // namespace sheaf::testing
