// Compares the engine with the oracle on random graphs, queries and settings. One seed is one graph and its queries.
// SHEAF_TEST_SEED is the first seed and SHEAF_TEST_SEEDS their number. Setting SHEAF_TEST_VERBOSE prints each graph, in
// the format of query files, and each query before it runs.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "oracle/churn.h"
#include "oracle/evaluator.h"
#include "oracle/graph_generator.h"
#include "oracle/operations.h"
#include "oracle/query_generator.h"
#include "sheaf/sheaf.h"
#include "support/disk.h"
#include "support/environment.h"
#include "support/reinsert.h"
#include "support/rows.h"
#include "support/settings.h"
#include "support/workspace.h"

namespace sheaf::oracle {
namespace {

using testing::Detail;
using testing::from_environment;
using testing::Lines;
using testing::Settings;
using testing::Storage;

constexpr int queries_per_graph = 40;
constexpr std::size_t oracle_steps = 50'000;
/// A plan that is bad on purpose can list astronomically many paths, so it is given up soon. The best plan is not.
constexpr std::chrono::milliseconds patience_with_bad_plans{200};
constexpr std::chrono::milliseconds patience{30'000};
constexpr std::size_t failures_shown = 10;

struct Tally {
  std::size_t generated = 0;
  std::size_t compared = 0;
  std::size_t informative = 0;  ///< The answer holds something other than nulls, zeros and empty lists.
  std::size_t given_up = 0;
  std::size_t failed = 0;
};

bool is_informative(const Lines& rows) {
  return std::ranges::any_of(
      rows, [](const std::string& row) { return row.find_first_not_of("0NUL[] |") != std::string::npos; });
}

std::string as_query_file(const std::vector<Load>& loads) {
  std::string text;
  for (const Load& load : loads) {
    text += "file " + load.path + "\n";
    std::istringstream lines(load.csv);
    for (std::string line; std::getline(lines, line);) text += "> " + line + "\n";
    text += "run " + load.statement + "\n";
  }
  return text;
}

Parameters parameters_of(const GeneratedQuery& query) {
  Parameters parameters;
  for (const auto& [name, value] : query.parameters) parameters.push_back({name, value});
  return parameters;
}

std::string text_of(const GeneratedQuery& query) {
  return query.loose_limit ? fmt::format("{} LIMIT {}", query.text, *query.loose_limit) : query.text;
}

/// Nothing if the query does not compile.
std::optional<std::string> explain(Connection& connection, const GeneratedQuery& query) {
  try {
    std::string plan;
    for (const auto& row : connection.execute("EXPLAIN " + text_of(query), parameters_of(query)).rows()) {
      plan += fmt::format("{} {} {}\n", row.at(0).to_string(), row.at(1).to_string(), row.at(2).to_string());
    }
    return plan;
  } catch (const Error&) {
    return std::nullopt;
  }
}

Detail detail_of(const GeneratedQuery& query) { return query.has_bags ? Detail::Portable : Detail::Rounded; }

/// Without the columns that depend on a selector's choice.
Lines render_fixed(const GeneratedQuery& query, std::vector<List> rows) {
  for (List& row : rows) row.resize(query.chosen_path.value_or(row.size()));
  return testing::render_rows(rows, detail_of(query));
}

/// Each row must be a match of the pattern, and may be there only as often as it matches.
std::string check_choice(const GeneratedQuery& query, const Graph& graph, const std::vector<List>& rows) {
  Routes routes;
  for (const List& row : rows) {
    std::vector<std::uint64_t> route;
    for (const Value& node : row.at(query.chosen_path.value()).as<Path>().nodes) {
      route.push_back(static_cast<std::uint64_t>(field(node.as<Element>().properties, "uid").as<std::int64_t>()));
    }
    routes.insert(route);
  }
  try {
    const auto allowed = evaluate(query.text, graph, query.parameters, oracle_steps, &routes).value();
    const Lines invalid = testing::bag_difference(testing::render_rows(rows, detail_of(query)),
                                                  testing::render_rows(allowed, detail_of(query)));
    return invalid.empty() ? "" : "this is no match, or is chosen twice: " + invalid.front();
  } catch (const TooMuchWork&) {
    return {};
  }
}

/// What is wrong with the engine's answer, if anything. No `expected` rows means that the query may fail on its data.
std::string check(Connection& connection, const Graph& graph, const GeneratedQuery& query,
                  const std::optional<Lines>& expected) {
  try {
    const std::vector<List> rows = connection.execute(text_of(query), parameters_of(query)).rows();
    if (!expected) return {};
    const Lines actual = render_fixed(query, rows);
    const bool allowed_subset = query.loose_limit && actual.size() == std::min(*query.loose_limit, expected->size()) &&
                                testing::bag_difference(actual, *expected).empty();
    const std::string difference = allowed_subset ? "" : testing::describe_difference(*expected, actual, query.ordered);
    return difference.empty() && query.chosen_path ? check_choice(query, graph, rows) : difference;
  } catch (const Error& error) {
    if (!expected && error.gqlstatus().starts_with("22")) return {};
    const bool type_error =
        error.gqlstatus() == status::not_comparable || error.gqlstatus() == status::invalid_value_type;
    if (query.may_be_ill_typed && type_error && !explain(connection, query)) return {};
    return error.what();
  }
}

/// One graph, loaded into the engine.
class Trial {
 public:
  Trial(std::uint64_t seed, Mix mix, const std::vector<std::string>& switches, Tally& tally)
      : seed_(seed),
        mix_(mix),
        random_(seed),
        generated_(generate_graph(random_, mix)),
        switches_(&switches),
        tally_(&tally) {}

  void run() {
    load();
    for (int i = 0; i < queries_per_graph; ++i) compare(generate_query(random_, generated_.graph, mix_));
  }

 private:
  void trace(const std::string& text) const {
    if (verbose_) fmt::print(stderr, "{}\n", text);
  }

  /// Has its own generator, so that a new switch in the engine does not change the queries of a seed.
  Settings random_settings() {
    Settings settings;
    settings.parallel = settings_random_.percent(40);
    settings.batch_size = settings_random_.pick<std::optional<int>>({std::nullopt, 2, 3, 7});
    settings.optimize = settings_random_.percent(80);
    if (settings_random_.percent(70)) settings.plan_seed = ++plan_seeds_;
    const auto off_percent = settings_random_.pick<std::size_t>({0, 15, 50});
    for (const std::string& name : *switches_) {
      if (settings_random_.percent(off_percent)) settings.switches_off.push_back(name);
    }
    return settings;
  }

  void load() {
    trace(fmt::format("# Seed {}\n{}", seed_, as_query_file(generated_.loads)));
    const std::string path = is_on_disk(storage_) ? "database.sheaf" : "";
    database_ = Database(path, testing::database_options);
    for (const Load& load : generated_.loads) {
      testing::write_file(load.path, load.csv);
      random_settings().connect(database_).execute(load.statement);
    }
    connection_ = database_.connect();
    if (storage_ == Storage::Uncommitted) connection_.execute("START TRANSACTION");
    if (is_written(storage_)) churn(connection_, generated_.graph, settings_random_);
    if (storage_ == Storage::Checkpointed) connection_.execute("CHECKPOINT");
    if (path.empty()) return;
    storage_ == Storage::Logged ? disk_.crash(database_) : database_.close();
    database_ = Database(path, testing::database_options);
    connection_ = database_.connect();
  }

  void compare(const GeneratedQuery& query) {
    ++tally_->generated;
    std::optional<Lines> expected;
    try {
      const auto rows = evaluate(query.text, generated_.graph, query.parameters, oracle_steps);
      if (rows) expected = render_fixed(query, *rows);
    } catch (const TooMuchWork&) {
      return;
    } catch (const std::exception& error) {
      fail(query, "", fmt::format("the oracle failed: {}", error.what()));
      return;
    }
    // Most random queries find nothing, and a few of those are enough.
    if (expected && !is_informative(*expected) && settings_random_.percent(70)) return void(--tally_->generated);
    if (expected) ++tally_->compared;
    if (expected && is_informative(*expected)) ++tally_->informative;

    Settings optimized = random_settings();
    optimized.optimize = true;
    optimized.switches_off.clear();
    if (agrees(query, optimized, expected)) agrees(query, random_settings(), expected);
  }

  bool agrees(const GeneratedQuery& query, const Settings& settings, const std::optional<Lines>& expected) {
    trace(fmt::format("{}\n{}\n{}\n", settings.script(), text_of(query), testing::render(query.parameters)));
    connection_.execute(testing::default_options_script() + settings.script());
    const bool is_best_plan = settings.optimize && settings.switches_off.empty() && settings.plan_seed == 0;
    // After a clause that finds nothing, the oracle does no work, however hard the later patterns are.
    const bool may_give_up = mix_.paths > 0 && !(is_best_plan && expected && is_informative(*expected));
    const auto deadline = std::chrono::steady_clock::now() + (may_give_up ? patience_with_bad_plans : patience);
    bool too_slow = false;
    connection_.set_monitor([&](std::optional<double> /*fraction*/) {
      too_slow = std::chrono::steady_clock::now() > deadline;
      return !too_slow;
    });
    const std::string problem = check(connection_, generated_.graph, query, expected);
    connection_.set_monitor({});
    if (may_give_up && (too_slow || problem.contains(fmt::format("error[{}]", status::out_of_memory)))) {
      ++tally_->given_up;
      return true;
    }
    if (!problem.empty()) fail(query, settings.script(), explain(connection_, query).value_or("") + problem);
    return problem.empty();
  }

  void fail(const GeneratedQuery& query, const std::string& options, const std::string& problem) {
    if (++tally_->failed > failures_shown && !verbose_) return;
    ADD_FAILURE() << fmt::format("SHEAF_TEST_SEED={} SHEAF_TEST_SEEDS=1, {}\n{}\n{}\nparameters: {}\n{}", seed_,
                                 name_of(storage_), options, text_of(query), testing::render(query.parameters),
                                 problem);
  }

  std::uint64_t seed_;
  Mix mix_;
  Random random_;
  Random settings_random_{~seed_};
  Storage storage_ = static_cast<Storage>(settings_random_.weighted({4, 1, 2, 2, 1}));
  std::size_t plan_seeds_ = seed_ % 1'000'000 * 1000;
  GeneratedGraph generated_;
  const std::vector<std::string>* switches_;
  Tally* tally_;
  bool verbose_ = from_environment("SHEAF_TEST_VERBOSE", 0) != 0;
  testing::QuickDisk disk_;
  testing::Workspace workspace_;
  Database database_;
  Connection connection_ = database_.connect();
};

void compare_with_oracle(Mix mix, std::uint64_t default_seeds) {
  const std::uint64_t first = from_environment("SHEAF_TEST_SEED", 1);
  const std::uint64_t seeds = from_environment("SHEAF_TEST_SEEDS", default_seeds);
  const std::vector<std::string> switches = testing::optimization_switches();
  ASSERT_FALSE(switches.empty());

  Tally tally;
  for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
    EXPECT_NO_THROW(Trial(seed, mix, switches, tally).run()) << "SHEAF_TEST_SEED=" << seed;
  }
  fmt::print("{} queries, {} compared, {} with informative answers; {} runs given up\n", tally.generated,
             tally.compared, tally.informative, tally.given_up);
  EXPECT_EQ(tally.failed, 0U);

  // A few graphs can be too sparse or too dense by chance.
  if (seeds < default_seeds) return;
  EXPECT_GT(tally.compared, tally.generated / 2);
  EXPECT_LT(tally.given_up, tally.compared / 10);
  EXPECT_GT(tally.informative, tally.compared * 2 / 5);
}

TEST(Differential, Joins) { compare_with_oracle({}, 40); }
TEST(Differential, Paths) { compare_with_oracle({.paths = 75}, 50); }
TEST(Differential, Composition) { compare_with_oracle({.composition = 45}, 25); }
TEST(Differential, Values) { compare_with_oracle({.values = 50}, 20); }
TEST(Differential, Everything) { compare_with_oracle({.paths = 30, .composition = 25, .values = 20}, 15); }

}  // namespace
}  // namespace sheaf::oracle
