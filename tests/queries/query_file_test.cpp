// Runs each .test file in this folder under many settings. README.md describes the format.

#include "queries/query_file.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <exception>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "sheaf/sheaf.h"
#include "source_dir.h"
#include "support/rows.h"
#include "support/settings.h"
#include "support/workspace.h"

namespace sheaf::testing {
namespace {

namespace fs = std::filesystem;

struct Configuration {
  Settings settings;
  bool on_disk = false;
};

/// Every combination in memory. Commits to disk are slow, so there each value of each setting occurs just once or
/// twice.
std::vector<Configuration> configurations() {
  std::vector<Configuration> all;
  const auto add = [&](bool optimize, bool parallel, std::optional<int> batch_size, bool on_disk) {
    all.push_back(
        {{.optimize = optimize, .parallel = parallel, .batch_size = batch_size, .switches_off = {}}, on_disk});
  };
  for (const bool optimize : {true, false}) {
    for (const bool parallel : {false, true}) {
      for (const std::optional<int> batch_size : {std::optional<int>(), {2}, {3}}) {
        add(optimize, parallel, batch_size, false);
      }
    }
  }
  add(true, false, std::nullopt, true);
  add(true, true, 2, true);
  add(false, true, 3, true);
  return all;
}

bool may_write(const Step& step) {
  return std::ranges::any_of(std::array{"COPY NODES", "COPY EDGES", "CREATE", "DROP"},
                             [&](const char* words) { return step.text.contains(words); });
}

/// One pass over a file. Each check gives what went wrong, or nothing.
class Runner {
 public:
  explicit Runner(Configuration configuration) : configuration_(std::move(configuration)) { open(); }

  std::string perform(const Step& step) {
    if (step.optimized_only && !configuration_.settings.optimize) return {};
    try {
      std::string problem = dispatch(step);
      if (step.directive == Directive::Run && step.text.starts_with("SESSION"))
        session_statements_.push_back(step.text);
      if (configuration_.on_disk && may_write(step)) open();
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

  void open() {
    database_.close();
    database_ = Database(configuration_.on_disk ? folder : "", {.threads = several_threads});
    connection_ = configuration_.settings.connect(database_);
    for (const std::string& statement : session_statements_) connection_.execute(statement);
  }

  void reset() {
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
  Workspace workspace_;
  Database database_;
  Connection connection_ = database_.connect();
  Parameters parameters_;
  std::vector<std::string> session_statements_;  ///< Repeated after a reopen.
};

class QueryFile : public ::testing::Test {
 public:
  explicit QueryFile(fs::path path) : path_(std::move(path)) {}

  void TestBody() override {
    const std::vector<Step> steps = read_query_file(path_);
    std::set<std::string> reported;
    for (const Configuration& configuration : configurations()) {
      Runner runner(configuration);
      for (const Step& step : steps) {
        const std::string problem = runner.perform(step);
        if (problem.empty() || !reported.insert(step.place).second) continue;
        ADD_FAILURE() << fmt::format("{}, {}: {}\n{}\n{}", step.place, configuration.on_disk ? "on disk" : "in memory",
                                     configuration.settings.script(), step.text, problem);
      }
    }
  }

 private:
  fs::path path_;
};

bool register_query_files() noexcept {
  for (const auto& entry : fs::directory_iterator(SHEAF_SOURCE_DIR "/tests/queries")) {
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
