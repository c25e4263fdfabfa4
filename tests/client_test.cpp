// What the C++ API promises, on a local connection and through the client protocol.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "session/client_session.h"
#include "sheaf/sheaf.h"

namespace sheaf {
namespace {

using ::testing::ElementsAre;

std::string status_of(const std::function<void()>& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.gqlstatus();
  }
  return "no error";
}

class ClientTest : public ::testing::Test {
 protected:
  Result execute(std::string_view text) { return session_->execute(Language::Gql, text, {}); }

  static Parameters numbers(std::int64_t count) {
    List list;
    for (std::int64_t i = 0; i < count; ++i) list.emplace_back(i);
    return {{"n", list}};
  }

  Database database_{"", {.threads = 2}};
  std::shared_ptr<DatabaseBackend> remote_ =
      open_remote([this] { return wire::connect(database_.serve(wire::Service::Client, {})); }, {});
  std::shared_ptr<SessionBackend> session_ = remote_->connect({});
};

TEST_F(ClientTest, AStreamComesInOrderedParts) {
  std::int64_t next = 0;
  std::size_t parts = 0;
  const std::string_view query = "FOR a IN $n FOR b IN $n RETURN a * 700 + b AS x ORDER BY x";
  session_->stream(Language::Gql, query, numbers(700), [&](const Result& part) {
    ++parts;
    for (std::size_t index = 0; index < part.chunk_count(); ++index) {
      const ColumnChunk column = part.chunk(index, 0);
      for (std::size_t row = 0; row < column.size(); ++row) ASSERT_EQ(column.integer(row), next++);
    }
  });
  EXPECT_EQ(next, 700 * 700);
  EXPECT_GT(parts, 1U);

  parts = 0;
  session_->stream(Language::Gql, "MATCH (n) RETURN n", {},
                   [&](const Result& part) { parts += part.columns().size(); });
  EXPECT_EQ(parts, 1U);
}

TEST_F(ClientTest, ASinkOrAMonitorStopsTheStatementAndTheSessionLivesOn) {
  execute("SESSION SET VALUE $kept = 1");
  const ResultSink refuse = [](const Result&) { throw Error(status::data_exception, "enough"); };
  const std::string_view endless = "FOR a IN $n FOR b IN $n FOR c IN $n FOR d IN $n RETURN a, b, c, d";
  EXPECT_EQ(status_of([&] { session_->stream(Language::Gql, endless, numbers(1000), refuse); }), "22000");
  session_->set_monitor([](std::optional<double>) { return false; });
  EXPECT_EQ(status_of([&] { session_->stream(Language::Gql, endless, numbers(1000), [](const Result&) {}); }), "57000");
  session_->set_monitor({});
  EXPECT_EQ(execute("RETURN $kept").rows()[0][0], Value(1));
}

TEST_F(ClientTest, DescribingRunsNothing) {
  execute("INSERT (:P {id: 1, name: 'Ada'}); SESSION SET VALUE $known = 1");
  const Description read = session_->describe("MATCH (p:P {id: $id}) FILTER $known = $`a b` RETURN p.name AS n", {});
  EXPECT_THAT(read.parameters, ElementsAre("id", "a b"));
  EXPECT_FALSE(read.writes);
  EXPECT_THAT(read.columns.value(), ElementsAre(Field{"n", TypeId::String}));
  EXPECT_THAT(session_->describe("RETURN $x AS x", {{"x", 0.5}}).columns.value(),
              ElementsAre(Field{"x", TypeId::Float64}));

  const Description write = session_->describe("INSERT (:P {id: $id})", {});
  EXPECT_TRUE(write.writes);
  EXPECT_THAT(write.columns.value(), ElementsAre());
  EXPECT_FALSE(session_->describe("INSERT (p:Q {v: 1}) RETURN p.v", {}).columns);
  EXPECT_EQ(status_of([&] { session_->describe("MATCH (p {id: $id}) RETURN q", {}); }), "42002");
  EXPECT_EQ(execute("MATCH (n) RETURN n").row_count(), 1U);
}

TEST_F(ClientTest, WritesAreCounted) {
  EXPECT_EQ(execute("FOR i IN [1, 2] INSERT (:P)-[:K]->(:P)").changes(), 6U);
  EXPECT_EQ(execute("MATCH (n:None) DELETE n").changes(), 0U);
  EXPECT_EQ(execute("MATCH (n) RETURN n").changes(), std::nullopt);
}

TEST_F(ClientTest, AClientCannotMakeUpANode) {
  const Parameters hidden{{"l", List{1, Element{.id = 12345}}}};
  EXPECT_EQ(status_of([&] { session_->execute(Language::Gql, "FOR n IN $l RETURN n", hidden); }), "51000");
}

TEST_F(ClientTest, LimitsOnlyTighten) {
  using std::chrono::seconds;
  session_->configure({.read_only = true, .max_timeout = seconds(10), .max_session_bytes = 1000});
  session_->configure({.max_timeout = seconds(20)});
  EXPECT_EQ(status_of([&] { execute("INSERT ()"); }), "25G03");
  EXPECT_EQ(status_of([&] { execute("SESSION SET OPTION timeout_ms = 10001"); }), "54000");
  EXPECT_EQ(status_of([&] { execute(fmt::format("SESSION SET VALUE $s = '{:1000}'", "")); }), "54000");
  EXPECT_EQ(status_of([&] { execute("SESSION SET OPTION timeout_ms = 9000; EXPLAIN INSERT ()"); }), "no error");
}

TEST_F(ClientTest, MalformedRequestsFailAndTheEndOfAStreamRollsBack) {
  const auto channel = wire::connect(database_.serve(wire::Service::Client, {}));
  for (const char* header : {"", "\x7f", "\x01\x7f"}) {
    EXPECT_THAT(channel->call({.header = header}).header, ::testing::HasSubstr("08P01"));
  }
  execute("START TRANSACTION; INSERT ()");
  session_.reset();
  EXPECT_EQ(database_.connect().execute("INSERT (); MATCH (n) RETURN n").row_count(), 1U);
}

}  // namespace
}  // namespace sheaf
