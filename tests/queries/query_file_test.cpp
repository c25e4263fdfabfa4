// Runs each .test file in this folder under many settings. README.md describes the format.

#include "queries/query_file.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <exception>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "sheaf/sheaf.h"
#include "source_dir.h"
#include "support/disk.h"
#include "support/environment.h"
#include "support/network.h"
#include "support/reinsert.h"
#include "support/rows.h"
#include "support/server_process.h"
#include "support/settings.h"
#include "support/workspace.h"

namespace sheaf::testing {
namespace {

namespace fs = std::filesystem;

/// How statements reach the database.
enum class Route : std::uint8_t { Embedded, CachingQueryProcess, QueryProcess, Server, QueryAndStorageServers };

struct Configuration {
  Settings settings;
  Storage storage = Storage::Memory;
  Route route = Route::Embedded;

  [[nodiscard]] std::string name() const {
    if (route == Route::Embedded) return std::string(name_of(storage));
    if (route == Route::Server) return "through a server";
    if (route == Route::QueryAndStorageServers) return "through a query server and a storage service";
    return fmt::format("{}, at a storage service, {} a cache", name_of(storage),
                       route == Route::QueryProcess ? "without" : "with");
  }
};

/// Every combination in memory, and one or two for each other storage.
std::vector<Configuration> configurations() {
  if (const std::string through = text_from_environment("SHEAF_TEST_THROUGH", ""); !through.empty()) {
    return {{.settings = {.parallel = true},
             .route = through == "storage" ? Route::QueryAndStorageServers : Route::Server}};
  }
  std::vector<Configuration> all;
  const auto add = [&](bool optimize, bool parallel, std::optional<int> batch_size, Storage storage) {
    all.push_back(
        {{.optimize = optimize, .parallel = parallel, .batch_size = batch_size, .switches_off = {}}, storage});
  };
  for (const bool optimize : {true, false}) {
    for (const bool parallel : {false, true}) {
      for (const std::optional<int> batch_size : {std::optional<int>(), {2}, {3}}) {
        add(optimize, parallel, batch_size, Storage::Memory);
      }
    }
  }
  add(true, true, 3, Storage::Loaded);
  add(true, false, std::nullopt, Storage::Uncommitted);
  add(false, true, 3, Storage::Uncommitted);
  add(true, true, 2, Storage::Logged);
  add(true, false, std::nullopt, Storage::Checkpointed);
  add(true, false, std::nullopt, Storage::Memory);
  all.back().route = Route::CachingQueryProcess;
  add(true, true, 7, Storage::Memory);
  all.back().route = Route::QueryProcess;
  return all;
}

bool mentions(const Step& step, std::initializer_list<const char*> phrases) {
  return std::ranges::any_of(phrases, [&](const char* phrase) { return step.text.contains(phrase); });
}

bool loads(const Step& step) {
  return step.directive == Directive::Run && mentions(step, {"COPY NODES", "COPY EDGES", "COPY UNDIRECTED"});
}

bool may_write(const Step& step) {
  return mentions(step, {"COPY NODES", "COPY EDGES", "COPY UNDIRECTED", "CREATE", "DROP", "ALTER", "IMPORT", "INSERT",
                         "SET ", "REMOVE", "DELETE", "COMMIT"});
}

bool needs_no_open_transaction(const Step& step) { return mentions(step, {"TRANSACTION", "CHECKPOINT"}); }

/// One pass over a file. Each check gives what went wrong, or nothing.
class Runner {
 public:
  explicit Runner(Configuration configuration) : configuration_(std::move(configuration)) { open(); }

  std::string perform(const Step& step) {
    if (step.optimized_only && !configuration_.settings.optimize) return {};
    try {
      is_used_ |= step.directive != Directive::Reset && step.directive != Directive::File;
      std::string problem = dispatch(step);
      if (step.directive == Directive::Run && step.text.starts_with("SESSION"))
        session_statements_.push_back(step.text);
      if (is_written(configuration_.storage) && loads(step)) reinsert_graphs(connection_);
      if (is_on_disk(configuration_.storage) && may_write(step) && !connection_.in_transaction()) reopen();
      return problem;
    } catch (const std::exception& error) {
      return fmt::format("unexpected error: {}\n", error.what());
    }
  }

 private:
  std::string dispatch(const Step& step) {
    switch (step.directive) {
      case Directive::Reset:
        reset();
        return {};
      case Directive::File:
        write_file(step.word, file_contents(step));
        return {};
      case Directive::Written:
        return describe_difference({file_contents(step)}, {read_file(step.word)}, true);
      case Directive::Absent:
        return fs::exists(step.word) ? step.word + " exists\n" : "";
      case Directive::Param:
        set_parameter(step);
        return {};
      case Directive::Run:
        return check_run(step);
      case Directive::Query:
      case Directive::Ordered:
        return twice(&Runner::check_rows, step);
      case Directive::Columns:
        return check_columns(step);
      case Directive::Error:
        return twice(&Runner::check_error, step);
    }
    std::unreachable();
  }

  void reopen() {
    if (configuration_.storage == Storage::Checkpointed) connection_.execute("CHECKPOINT");
    if (configuration_.storage == Storage::Logged) disk_.crash(database_);
    open();
  }

  void open() {
    database_.close();
    database_ = configuration_.route < Route::Server ? open_here() : start_servers();
    connection_ = configuration_.settings.connect(database_);
    for (const std::string& statement : session_statements_) connection_.execute(statement);
    if (configuration_.storage == Storage::Uncommitted) connection_.execute("START TRANSACTION");
  }

  [[nodiscard]] Database open_here() const {
    Database database(is_on_disk(configuration_.storage) ? folder : "", database_options);
    if (configuration_.route == Route::Embedded) return database;
    Options options = database_options;
    if (configuration_.route == Route::QueryProcess) options.cache_size = 0;
    return Network(database).open_query_process(options);
  }

  Database start_servers() {
    if (configuration_.route == Route::Server) return server_.emplace(std::vector<std::string>()).connect();
    storage_.emplace(std::vector<std::string>{"--role=storage"});
    return server_.emplace(std::vector<std::string>{"--role=query", "--storage=" + storage_->url()}).connect();
  }

  void reset() {
    if (!std::exchange(is_used_, false)) return;  // Starting servers takes time.
    database_.close();
    fs::remove_all(folder);
    parameters_.clear();
    session_statements_.clear();
    open();
  }

  Result execute(const Step& step) { return connection_.execute(step.text, parameters_); }

  void set_parameter(const Step& step) {
    const Value value = connection_.execute("RETURN " + step.text).rows().at(0).at(0);
    std::erase_if(parameters_, [&](const Parameter& parameter) { return parameter.name == step.word; });
    parameters_.push_back({step.word, value});
  }

  std::string twice(std::string (Runner::*check)(const Step&), const Step& step) {
    std::string problem = (this->*check)(step);
    if (!problem.empty()) return problem;
    problem = (this->*check)(step);
    return problem.empty() ? problem : "on the second execution, " + problem;
  }

  std::string check_run(const Step& step) {
    if (!step.lines.empty()) return check_rows(step);
    execute(step);
    return {};
  }

  std::string check_rows(const Step& step) {
    return describe_difference(step.lines, render_rows(execute(step).rows()), step.directive == Directive::Ordered);
  }

  std::string check_columns(const Step& step) {
    const Result result = execute(step);
    Lines columns;
    for (const Field& column : result.columns()) columns.push_back(column.name + " " + column.type.to_string());
    return describe_difference(step.lines, columns, true);
  }

  std::string check_error(const Step& step) {
    try {
      return fmt::format("expected error {}, got {} rows\n", step.word, execute(step).row_count());
    } catch (const Error& error) {
      const std::string report = error.what();
      if (!error.gqlstatus().starts_with(step.word)) return fmt::format("expected {}, got {}\n", step.word, report);
      for (const std::string& fragment : step.lines) {
        if (!report.contains(fragment)) return fmt::format("expected \"{}\" in {}\n", fragment, report);
      }
      return {};
    }
  }

  static constexpr const char* folder = "database.sheaf";

  Configuration configuration_;
  QuickDisk disk_;
  Workspace workspace_;
  std::optional<ServerProcess> storage_;
  std::optional<ServerProcess> server_;
  Database database_;
  Connection connection_ = database_.connect();
  bool is_used_ = false;
  Parameters parameters_;
  std::vector<std::string> session_statements_;  ///< Repeated after a reopen.
};

class QueryFile : public ::testing::Test {
 public:
  explicit QueryFile(fs::path path) : path_(std::move(path)) {}

  void TestBody() override {
    const std::vector<Step> steps = read_query_file(path_);
    std::set<std::string> reported;
    for (Configuration configuration : configurations()) {
      if (configuration.storage == Storage::Uncommitted && std::ranges::any_of(steps, needs_no_open_transaction))
        continue;
      // Each of its many batches would take a round trip.
      if (configuration.route == Route::QueryProcess && path_.stem() == "boundaries")
        configuration.settings.batch_size = {};
      Runner runner(configuration);
      for (const Step& step : steps) {
        const std::string problem = runner.perform(step);
        if (problem.empty() || !reported.insert(step.place).second) continue;
        ADD_FAILURE() << fmt::format("{}, {}: {}\n{}\n{}", step.place, configuration.name(),
                                     configuration.settings.script(), step.text, problem);
      }
    }
  }

 private:
  fs::path path_;
};

bool register_query_files() noexcept {
  const fs::path folder = text_from_environment("SHEAF_TEST_QUERIES", SHEAF_SOURCE_DIR "/tests/queries");
  for (const auto& entry : fs::directory_iterator(fs::absolute(folder))) {
    const fs::path& path = entry.path();
    if (path.extension() != ".test") continue;
    ::testing::RegisterTest("QueryFile", path.stem().c_str(), nullptr, nullptr, path.c_str(), 1,
                            [path] { return new QueryFile(path); });  // NOLINT(cppcoreguidelines-owning-memory)
  }
  return true;
}

[[maybe_unused]] const bool registered = register_query_files();

}  // namespace
}  // namespace sheaf::testing
