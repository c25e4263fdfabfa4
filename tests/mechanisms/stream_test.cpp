#include <gtest/gtest.h>

#include <chrono>
#include <thread>

#include "sheaf/sheaf.h"

namespace sheaf {
namespace {

class Streams : public testing::Test {
 protected:
  static constexpr std::int64_t nodes = 600'000;

  Streams() {
    connection_.execute("FOR i IN range(1, $n) INSERT (:N {id: i})", {{.name = "n", .value = Value(nodes)}});
    connection_.execute("SESSION SET OPTION eager_parallelism = TRUE");
  }

  static void append_ids(const Result& part, std::vector<std::int64_t>& ids) {
    for (std::size_t index = 0; index < part.chunk_count(); ++index) {
      const ColumnChunk column = part.chunk(index, 0);
      for (std::size_t row = 0; row < column.size(); ++row) ids.push_back(column.integer(row));
    }
  }

  Connection connection_ = Database("", {.threads = 4}).connect();
};

TEST_F(Streams, PartsComeInTheOrderOfTheWholeAnswer) {
  for (const std::string_view query : {
           "MATCH (n:N) FOR k IN [1, 2, 3, 4] RETURN n.id, k",
           "MATCH (n:N) WHERE n.id < 1000 OR n.id > 300000 FOR k IN [1, 2, 3, 4] RETURN n.id, k",
       }) {
    std::vector<std::int64_t> whole;
    append_ids(connection_.execute(query), whole);
    std::vector<std::int64_t> streamed;
    std::size_t parts = 0;
    connection_.stream(query, {}, [&](const Result& part) {
      // A slow taker makes the lanes wait.
      if (++parts % 2 == 1) std::this_thread::sleep_for(std::chrono::milliseconds(10));
      append_ids(part, streamed);
    });
    EXPECT_GT(parts, 1U) << query;
    EXPECT_TRUE(streamed == whole) << query;
  }
}

TEST_F(Streams, AnAnswerTooLargeToKeepFlowsUntilTheTakerStops) {
  std::size_t rows = 0;
  const ResultSink take = [&](const Result& part) {
    rows += part.row_count();
    if (rows > 5 * nodes) throw Error(status::data_exception, "enough");
  };
  EXPECT_THROW(connection_.stream("MATCH (a:N), (b:N) RETURN a.id, b.id", {}, take), Error);
  EXPECT_GT(rows, 5 * nodes);
  EXPECT_LT(rows, 10 * nodes);
}

}  // namespace
}  // namespace sheaf
