// Misuse of the public API that a query file cannot express. None of it may crash the host.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "sheaf/sheaf.h"
#include "support/rows.h"
#include "support/workspace.h"

namespace sheaf::testing {
namespace {

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i) all += text;
  return all;
}

/// The one row of the answer, or the GQLSTATUS.
std::string outcome(Connection& connection, const std::string& statement) {
  try {
    return render_rows(connection.execute(statement).rows()).at(0);
  } catch (const Error& error) {
    return error.gqlstatus();
  }
}

Connection connect_to_one_loop(const Database& database) {
  write_file("loop.csv", "id,name\n1,a name too long to be inline\n");
  Connection connection = database.connect();
  connection.execute(
      "COPY NODES N FROM 'loop.csv' KEY id; COPY EDGES E FROM 'loop.csv' SOURCE N(id) DESTINATION N(id)");
  return connection;
}

TEST(Api, HugeStatementsGiveTheirAnswerOrALimitError) {
  const Workspace workspace;
  Connection connection = connect_to_one_loop(Database());
  for (const std::size_t n : {10U, 50U, 120U, 900U, 100'000U}) {
    const std::array statements{
        "RETURN " + repeated("(", n) + "1" + repeated(")", n),
        "RETURN SIZE(" + repeated("[", n) + "1" + repeated("]", n) + ")",
        "MATCH (a) RETURN " + repeated("0 + ", n) + "a.id",
        "MATCH (a) RETURN " + repeated("- - ", n) + "a.id",
        "MATCH (a) WHERE " + repeated("a.id = 0 OR ", n) + "a.id = 1 RETURN a.id",
        "MATCH (a) WHERE " + repeated("NOT NOT ", n) + "a.id = 1 RETURN a.id",
        "MATCH (a) " + repeated("WHERE EXISTS { (a)->(a) ", n) + repeated("}", n) + " RETURN a.id",
        "MATCH (a:" + repeated("!(!", n) + "N" + repeated(")", n) + ") RETURN a.id",
        "MATCH (a)" + repeated("->()", n) + " RETURN COUNT(*)",
        "MATCH (a) " + repeated("MATCH (a)->() ", n) + "RETURN COUNT(*)",
        "MATCH (a) " + repeated("OPTIONAL MATCH (a)->() ", n) + "RETURN COUNT(*)",
        "LET x = 1 " + repeated("RETURN x * x AS x NEXT ", n) + "RETURN x",
    };
    for (const std::string& statement : statements) {
      const std::string result = outcome(connection, statement);
      EXPECT_TRUE(result == "1" || (n > 10 && result == status::limit_exceeded))
          << result << " for size " << n << " of " << statement.substr(0, 80);
    }
  }
  EXPECT_EQ(outcome(connection, "MATCH (a) RETURN a.id"), "1");
}

TEST(Api, HandlesGoInAnyOrder) {
  const std::string query = "MATCH (a) RETURN a.name";
  const std::string answer = "'a name too long to be inline'";
  std::array<std::size_t, 4> order{0, 1, 2, 3};
  do {
    const Workspace workspace;
    std::optional<Database> database(std::in_place, "database.sheaf");
    std::optional<Connection> connection = connect_to_one_loop(*database);
    std::optional<Result> result = connection->execute(query);
    bool closed = false;
    const auto close_twice = [&] {
      if (!database) return;
      database->close();
      database->close();
      closed = true;
    };
    const std::array<std::function<void()>, 4> endings{close_twice, [&] { database.reset(); },
                                                       [&] { connection.reset(); }, [&] { result.reset(); }};
    for (const std::size_t next : order) {
      endings.at(next)();
      if (connection) {
        EXPECT_EQ(outcome(*connection, query), closed ? status::connection_closed : answer);
      }
      if (result) {
        EXPECT_EQ(render_rows(result->rows()), Lines{answer});
      }
    }
    // Nothing holds the lock any longer.
    Connection reopened = Database("database.sheaf").connect();
    EXPECT_EQ(outcome(reopened, query), answer);
  } while (std::ranges::next_permutation(order).found);
}

}  // namespace
}  // namespace sheaf::testing
