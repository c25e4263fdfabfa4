// Query processes on a storage service, over a network that the test watches, delays and cuts.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <semaphore>
#include <thread>

#include "oracle/graph_generator.h"
#include "oracle/query_generator.h"
#include "remote/protocol.h"
#include "sheaf/storage.h"
#include "support/environment.h"
#include "support/network.h"
#include "support/rows.h"
#include "support/settings.h"
#include "support/workspace.h"

namespace sheaf::testing {
namespace {

using remote::Op;
using ::testing::HasSubstr;

constexpr std::int64_t people = 20'000;

bool is(unsigned op, Op wanted) { return op == static_cast<unsigned>(wanted); }
bool is_read(unsigned op) {
  return op >= static_cast<unsigned>(Op::Gather) && op <= static_cast<unsigned>(Op::FindRanges);
}

std::string answer(Connection& connection, std::string_view text, const Parameters& parameters = {}) {
  try {
    std::string all;
    for (const std::string& line : render_rows(connection.execute(text, parameters).rows())) {
      all += (all.empty() ? "" : "\n") + line;
    }
    return all;
  } catch (const Error& error) {
    return error.gqlstatus();
  }
}

class StorageService : public ::testing::Test {
 protected:
  StorageService() {
    network_.on_request([this](unsigned op, wire::Message& /*request*/) { reads_ += is_read(op) ? 1 : 0; });
  }

  /// Person i knows i + 1 and i + 2.
  void load() {
    local_.execute(fmt::format(R"(
        CREATE GRAPH g {{ (p:P {{id INT PRIMARY KEY, age INT, name STRING}}), (p)-[:K {{w INT}}]->(p) }};
        SESSION SET GRAPH g;
        FOR i IN range(0, {} - 1) INSERT (:P {{id: i, age: i % 100, name: 'the person with number ' || CAST(i AS STRING)}});
        MATCH (a:P) FOR d IN [1, 2] MATCH (b:P {{id: a.id + d}}) INSERT (a)-[:K {{w: d}}]->(b);
        CREATE INDEX ON P(name); CHECKPOINT)",
                               people));
  }

  Connection connect(std::optional<std::size_t> cache_size = std::nullopt, const ConnectionOptions& rights = {}) {
    Connection connection = network_.open_query_process({.threads = 2, .cache_size = cache_size}, rights).connect();
    std::ignore = answer(connection, "SESSION SET GRAPH g");
    return connection;
  }

  struct Cost {
    std::uint64_t reads = 0;
    std::uint64_t bytes = 0;
  };
  /// The answer must be the service's own.
  Cost cost_of(Connection& connection, std::string_view query) {
    const Cost before{.reads = reads_, .bytes = storage_traffic().bytes_received};
    EXPECT_EQ(answer(connection, query), answer(local_, query)) << query;
    return {.reads = reads_ - before.reads, .bytes = storage_traffic().bytes_received - before.bytes};
  }

  std::atomic<std::uint64_t> reads_{0};
  Database service_{"", {.threads = 2}};
  Connection local_ = service_.connect();
  Network network_{service_};
};

TEST_F(StorageService, RoundTripsGrowWithBatchesAndNotWithRows) {
  load();
  local_.execute("MATCH (p:P {id: 5000}) DETACH DELETE p");
  Connection uncached = connect(0);
  constexpr std::uint64_t batches = (people / 4096) + 1;
  for (const char* query : {
           "MATCH (p:P) RETURN sum(p.age + p.id + size(p.name))",
           "MATCH (a:P)-[k:K]->(b) RETURN sum(a.age * k.w * b.age)",
           "FOR i IN range(0, 19999) MATCH (p:P {id: i}) RETURN sum(p.age)",
           "FOR i IN range(0, 19999) MATCH (p:P {name: 'the person with number ' || CAST(i AS STRING)}) RETURN "
           "count(*)",
           "MATCH (a:P)-[:K]->(b)-[:K]->(c), (a)-[:K]->(c) RETURN count(*)",
           "MATCH (a:P) WHERE EXISTS { (a)-[:K]->(b) WHERE b.age < a.age } RETURN count(*)",
           "MATCH (p:P) RETURN sum(CASE WHEN rand() < 0.5 THEN p.id ELSE p.id END)",
       }) {
    EXPECT_LE(cost_of(uncached, query).reads, batches * (std::string_view(query).contains("rand") ? 40 : 16)) << query;
  }
  EXPECT_EQ(cost_of(uncached, "MATCH (p:P {id: 7}) RETURN p").reads, 2U);
  EXPECT_THAT(answer(uncached, "PROFILE MATCH (p:P {id: 7}) RETURN p"), HasSubstr("round trips"));
}

TEST_F(StorageService, GeneratedQueriesGetTheSameAnswers) {
  std::size_t compared = 0;
  for (std::uint32_t seed = 1; seed <= from_environment("SHEAF_TEST_SEEDS", 6); ++seed) {
    const Workspace workspace;
    oracle::Random random(seed);
    const oracle::GeneratedGraph generated = oracle::generate_graph(random);
    const Database cached = network_.open_query_process({.threads = several_threads});
    Connection writer = cached.connect();
    writer.execute("CREATE OR REPLACE GRAPH home ANY");
    for (const oracle::Load& load : generated.loads) {
      write_file(load.path, load.csv);
      writer.execute(load.statement);
    }
    writer.execute("MATCH (n) WHERE n.uid % 9 = 0 DETACH DELETE n");
    const Database uncached = network_.open_query_process({.threads = several_threads, .cache_size = 0});
    for (std::uint32_t i = 0; i < 40; ++i) {
      const oracle::GeneratedQuery query = oracle::generate_query(random, generated.graph);
      Parameters parameters;
      for (const auto& [name, value] : query.parameters) parameters.push_back({name, value});
      const auto rows_from = [&](Connection connection) {
        connection.execute("SESSION SET OPTION timeout_ms = 100");  // A few have millions of matches.
        return render_rows(connection.execute(query.text, parameters).rows(), Detail::Portable);
      };
      const Settings settings{.parallel = i % 2 == 0, .batch_size = 16, .plan_seed = i % 3 == 0 ? 0 : (seed * 100) + i};
      try {
        const Lines expected = rows_from(service_.connect());
        EXPECT_EQ(describe_difference(expected, rows_from(cached.connect()), query.ordered), "") << query.text;
        EXPECT_EQ(describe_difference(expected, rows_from(settings.connect(uncached)), query.ordered), "")
            << query.text;
        ++compared;
      } catch (const Error& error) {
        ASSERT_TRUE(error.gqlstatus().starts_with("22") || error.gqlstatus() == status::timed_out) << error.what();
      }
    }
  }
  EXPECT_GT(compared, 100U);
}

TEST_F(StorageService, FiltersProjectionsAndLimitsArePushedDown) {
  load();
  Connection uncached = connect(0);
  const char* scan = "MATCH (p:P) WHERE p.name ENDS WITH '777' AND p.age > 3 RETURN sum(p.id)";
  const char* expansion = "MATCH (a:P)-[k:K]->(b) WHERE a.age < 50 AND b.name CONTAINS '777' RETURN sum(a.id + b.id)";
  const char* limited = "MATCH (p:P) WHERE p.age > 3 RETURN p.id LIMIT 3";
  const std::array pushed{cost_of(uncached, scan), cost_of(uncached, expansion), cost_of(uncached, limited)};
  EXPECT_THAT(answer(uncached, fmt::format("EXPLAIN {}", scan)), HasSubstr("in storage"));
  EXPECT_EQ(pushed[0].reads, 2U);
  EXPECT_LT(cost_of(uncached, "MATCH (p:P) RETURN sum(p.age)").bytes, people * 10U);

  uncached.execute("SESSION SET OPTION remote_pushdown = false");
  EXPECT_LT(pushed[0].bytes * 20, cost_of(uncached, scan).bytes);
  EXPECT_LT(pushed[1].bytes * 2, cost_of(uncached, expansion).bytes);
  EXPECT_LT(pushed[2].bytes * 10, cost_of(uncached, limited).bytes);
}

TEST_F(StorageService, APipelineFreesItsThreadWhileItWaits) {
  load();
  Connection uncached = connect(0);
  uncached.execute("SESSION SET OPTION threads = 1");
  const std::uint64_t before = storage_traffic().suspensions;
  // No read is answered until a pipeline has been suspended for it.
  std::uint64_t awaited = before;
  network_.on_request([&](unsigned op, wire::Message& /*request*/) {
    if (!is_read(op)) return;
    for (int tries = 0; tries < 5000 && storage_traffic().suspensions == awaited; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    ++awaited;
  });
  EXPECT_EQ(answer(uncached, "MATCH (p:P {id: 107}) RETURN p.age + p.id + size(p.name)"), "140");
  EXPECT_EQ(storage_traffic().suspensions - before, 4U);
  network_.on_request(nullptr);
}

TEST_F(StorageService, AWaitingStatementCanTimeOut) {
  load();
  Connection uncached = connect(0);
  std::binary_semaphore go(0);
  network_.on_request([&](unsigned op, wire::Message& /*request*/) {
    if (is(op, Op::Gather)) go.acquire();
  });
  uncached.execute("SESSION SET OPTION timeout_ms = 20");
  EXPECT_EQ(answer(uncached, "MATCH (p:P {id: 7}) RETURN p.age"), status::timed_out);
  network_.on_request(nullptr);
  uncached.execute("SESSION SET OPTION timeout_ms = 0");
  EXPECT_EQ(answer(uncached, "MATCH (p:P {id: 8}) RETURN p.age"), "8");
  go.release();
  network_.cut(std::nullopt);
}

TEST_F(StorageService, CachedPiecesOutlastTheCommitsThatLeaveThemAlone) {
  load();
  Connection cached = connect();
  const char* query = "MATCH (:P {id: 7})-[k:K]->(b) RETURN b.name, k.w ORDER BY k.w";
  EXPECT_GT(cost_of(cached, query).reads, 0U);
  EXPECT_EQ(cost_of(cached, query).reads, 0U);
  for (const char* other :
       {"CREATE GRAPH h ANY", "ALTER GRAPH g ADD (:Q); INSERT (:Q); CHECKPOINT", "MATCH (p:P {id: 8}) SET p.age = 1"}) {
    local_.execute(other);
    EXPECT_EQ(cost_of(cached, query).reads, 0U) << other;
  }
  local_.execute("MATCH (p:P {id: 8}) SET p.name = 'changed'");
  EXPECT_LT(cost_of(cached, query).bytes, 5000U);  // Not all of the column again, until that has paid.
  for (int round = 0; round < 10; ++round) cost_of(cached, query);
  EXPECT_EQ(cost_of(cached, query).reads, 0U);
}

TEST_F(StorageService, TheCacheStaysWithinItsLimit) {
  for (int table = 0; table < 12; ++table) {
    local_.execute(fmt::format("FOR i IN range(1, 20000) INSERT (:T{} {{x: i * 1000000000007}})", table));
  }
  local_.execute("CHECKPOINT");
  constexpr std::size_t limit = 400'000;
  const Database database = network_.open_query_process({.threads = 1, .cache_size = limit});
  Connection cached = database.connect();
  for (int round = 0; round < 24; ++round) cost_of(cached, fmt::format("MATCH (n:T{}) RETURN max(n.x)", round % 12));
  EXPECT_EQ(cost_of(cached, "MATCH (n:T11) RETURN max(n.x)").reads, 0U);
  EXPECT_LT(database.memory().used, 3 * limit);
}

TEST_F(StorageService, EveryStatementSeesWhatWasAcknowledgedBefore) {
  local_.execute("INSERT (:C {n: 0})");
  std::array processes{connect(), connect(), connect(0), local_};
  std::atomic<std::int64_t> acknowledged{0};
  const auto work = [&](Connection& connection) {
    for (int round = 0; round < 400; ++round) {
      const std::int64_t least = acknowledged;
      const char* text = round % 8 == 0 ? "MATCH (c:C) SET c.n = c.n + 1 RETURN c.n" : "MATCH (c:C) RETURN c.n";
      const std::int64_t seen = connection.execute(text).rows()[0][0].as<std::int64_t>();
      ASSERT_GE(seen, least);
      // What a reader has seen counts as acknowledged too, but for the service's own, which waits for no lease.
      for (std::int64_t known = least; &connection != &processes.back() && known < seen;) {
        acknowledged.compare_exchange_weak(known, seen);
      }
    }
  };
  {
    std::vector<std::jthread> threads;
    for (Connection& connection : processes) threads.emplace_back(work, std::ref(connection));
  }
  EXPECT_EQ(answer(processes[0], "MATCH (c:C) RETURN c.n"), "200");
}

TEST_F(StorageService, ACommitWaitsOutTheLeaseOfADeafQueryProcess) {
  Connection deaf = connect();
  network_.on_reply([](unsigned op, wire::Reply& reply) {
    if (is(op, Op::Watch) && reply) reply = std::unexpected(Error(status::io_error, "dropped"));
  });
  EXPECT_EQ(answer(deaf, "MATCH (n) RETURN count(*)"), "0");
  local_.execute("INSERT ()");
  EXPECT_EQ(answer(deaf, "MATCH (n) RETURN count(*)"), "1");
}

TEST_F(StorageService, TransactionsFollowTheSameRules) {
  Connection first = connect();
  Connection second = connect(0);
  second.execute("SESSION SET OPTION write_timeout_ms = 20");
  first.execute("START TRANSACTION; INSERT (:A {n: 1}); CREATE GRAPH h ANY");
  EXPECT_EQ(answer(first, "MATCH (a:A) SET a.n = 2 RETURN 1 / (a.n - 2)"), status::division_by_zero);
  EXPECT_EQ(answer(first, "CREATE GRAPH i ANY CREATE GRAPH h ANY"), status::semantic_error);
  EXPECT_EQ(answer(second, "INSERT (:B)"), status::locked);
  second.execute("START TRANSACTION");
  EXPECT_EQ(answer(second, "MATCH (n) RETURN count(*)"), "0");
  first.execute("COMMIT");
  EXPECT_EQ(answer(second, "MATCH (n) RETURN count(*)"), "0");
  EXPECT_EQ(answer(second, "INSERT (:B)"), status::serialization_failure);
  second.execute("ROLLBACK");
  EXPECT_EQ(answer(second, "MATCH (n) RETURN n"), "(:A {n: 1})");
  EXPECT_EQ(answer(second, "USE i RETURN 1"), status::invalid_reference);

  Connection reader = connect(std::nullopt, {.read_only = true});
  EXPECT_EQ(answer(reader, "USE h RETURN 1"), "1");
  for (const char* write : {"INSERT ()", "DROP GRAPH h", "CHECKPOINT", "START TRANSACTION READ WRITE"}) {
    EXPECT_EQ(answer(reader, write), status::read_only) << write;
  }
}

TEST_F(StorageService, LargeWritesAndTablesArriveInParts) {
  Connection connection = connect();
  connection.execute("CREATE GRAPH k { (:N {id INT PRIMARY KEY, text STRING}) }; SESSION SET GRAPH k");
  ArrowArrayStream table{};
  local_.execute("FOR i IN range(1, 70000) RETURN i AS id, repeat('x', 100) AS text").to_arrow(&table);
  EXPECT_EQ(answer(connection, "COPY NODES N FROM $t", {{"t", &table}}), "70000");
  // The keys are unique only once all have changed.
  connection.execute("MATCH (n:N) SET n.id = 70001 - n.id, n.text = n.text || CAST(n.id AS STRING)");
  EXPECT_EQ(answer(connection, "MATCH (n:N {id: 70000}) RETURN right(n.text, 2)"), "'x1'");
}

TEST_F(StorageService, ALostServiceFailsClearlyAndIsFoundAgain) {
  local_.execute("INSERT (:A {n: 1})");
  const Database database = network_.open_query_process({});
  std::array sessions{database.connect(), database.connect(), database.connect()};
  auto& [plain, reader, writer] = sessions;
  EXPECT_EQ(answer(plain, "MATCH (a:A) RETURN a.n"), "1");
  reader.execute("START TRANSACTION READ ONLY");
  writer.execute("START TRANSACTION; INSERT (:A {n: 5})");
  network_.cut(std::nullopt);
  EXPECT_EQ(answer(plain, "MATCH (a:A) RETURN a.n"), status::connection_failure);
  EXPECT_EQ(answer(local_, "INSERT (:B)"), "");  // The writer's turn is free.

  // It has the same tables, versions and stamps, and other values.
  const Database other;
  other.connect().execute("INSERT (:A {n: 2})");
  network_.cut(other);
  EXPECT_EQ(answer(plain, "MATCH (a:A) RETURN a.n"), "2");
  EXPECT_EQ(answer(reader, "MATCH (a:A) RETURN a.n"), status::connection_failure);
  EXPECT_EQ(answer(writer, "INSERT (:A {n: 6})"), status::connection_failure);
  EXPECT_EQ(answer(writer, "COMMIT"), status::connection_failure);
  EXPECT_EQ(answer(writer, "MATCH (a:A) RETURN a.n"), "2");

  network_.on_reply([](unsigned op, wire::Reply& reply) {
    if (is(op, Op::Commit)) reply = std::unexpected(Error(status::connection_failure, "dropped"));
  });
  EXPECT_EQ(answer(writer, "INSERT (:A {n: 7})"), status::commit_in_doubt);
  EXPECT_EQ(answer(writer, "MATCH (a:A) RETURN sum(a.n)"), "9");
}

TEST_F(StorageService, AQueryProcessThatIsGoneHoldsNothing) {
  load();
  Connection connection = connect();
  connection.execute("START TRANSACTION READ ONLY");
  local_.execute("SESSION RESET; DROP GRAPH g");
  EXPECT_EQ(answer(connection, "MATCH (p:P {id: 7}) RETURN p.age"), "7");
  const std::size_t pinned = service_.memory().used;
  network_.cut(std::nullopt);
  EXPECT_LT(service_.memory().used + 500'000, pinned);
}

TEST_F(StorageService, AnotherVersionOfTheProtocolIsRefused) {
  network_.on_request([](unsigned /*op*/, wire::Message& request) { ++request.header.at(1); });
  EXPECT_THAT([&] { connect(); }, ::testing::ThrowsMessage<Error>(HasSubstr("speaks version")));
}

TEST_F(StorageService, DamagedRequestsAndRepliesCrashNobody) {
  local_.execute(
      R"(CREATE GRAPH g { (p:P {id INT PRIMARY KEY, name STRING, tags LIST<STRING>}), (p)-[:K {w INT}]->(p) };
                    SESSION SET GRAPH g; CREATE INDEX ON P(name);
                    FOR i IN range(0, 39) INSERT (p:P {id: i, name: 'a rather long name', tags: ['x']})-[:K {w: i}]->(p);
                    MATCH (p:P {id: 3}) DETACH DELETE p)");
  const std::array statements{"MATCH (a:P)-[k:K]->(b) WHERE a.id > 5 AND k.w IN [7, 8] RETURN a, k, b",
                              "FOR i IN range(1, 30) MATCH (p:P {id: i})<-[k]-() RETURN p.tags, k",
                              "MATCH (p:P {name: 'a rather long name'}) RETURN count(p.id)",
                              "MATCH (a:P)-[k]->() SET a.tags = ['y'], k.w = 1 INSERT (a)-[:K]->(a) DELETE k",
                              "CREATE OR REPLACE GRAPH TYPE t { (:Q {x INT}) }"};
  std::mt19937 random(1);
  std::mutex mutex;
  std::atomic<int> countdown{0};
  const auto damage = [&](unsigned op, wire::Message& message) {
    if (op <= static_cast<unsigned>(Op::KeepAlive) || message.header.size() < 2 || --countdown != 0) return;
    const std::scoped_lock lock(mutex);
    // The first byte stays, as another request may be one that has no reply.
    message.header[1 + (random() % (message.header.size() - 1))] =
        static_cast<char>(random() % 2 == 0 ? random() % 50 : random());
  };
  network_.on_request(damage);
  network_.on_reply([&](unsigned op, wire::Reply& reply) {
    if (reply) damage(op, *reply);
  });
  std::size_t refused = 0;
  std::array processes{connect(0), connect()};
  for (int round = 0; round < 600; ++round) {
    Connection& connection = processes[round % 2];
    connection.execute("START TRANSACTION");
    countdown = 1 + (round / 10 % 14);
    refused += answer(connection, statements[round % statements.size()]) == status::protocol_violation ? 1 : 0;
    countdown = 0;
    connection.execute("ROLLBACK");
  }
  network_.cut(service_);
  network_.on_request(nullptr);
  network_.on_reply(nullptr);
  EXPECT_GT(refused, 50U);
  EXPECT_EQ(answer(processes[0], "MATCH (:P)-[k]->() RETURN count(*), sum(k.w)"), "39 | 777");
}

}  // namespace
}  // namespace sheaf::testing
