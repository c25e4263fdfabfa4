#include "shell/runner.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <vector>

#include "shell/interrupt.h"
#include "shell/progress.h"
#include "shell/sparql_script.h"
#include "shell/table.h"

namespace sheaf::shell {
namespace {

constexpr std::size_t read_size = 1 << 20;

/// Tables are cut only for a terminal; a file or a pipe gets everything.
TableLimits table_limits(const Settings& settings) {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return {};
  return {.rows = settings.terminal_rows, .width = size.ws_col};
}

Error placed_in_script(const Error& error, Span span, std::size_t offset, std::string_view script) {
  Error placed(error.gqlstatus(), error.message(), Span{span.begin + offset, span.end + offset}, error.hint());
  // The options that hold secrets have such names.
  const bool has_secret = script.contains("_access_key") || script.contains("_token") || script.contains("_secret");
  if (!has_secret) placed.quote(script);
  return placed;
}

[[noreturn]] void throw_unreadable(const std::string& path) {
  throw Error(status::io_error, fmt::format("cannot read '{}': {}", path, std::strerror(errno)));
}

}  // namespace

void Settings::set_format(std::string_view name) {
  constexpr std::string_view prefix = "sparql-";
  if (name == "ntriples" || name == "rdfxml" || name.starts_with(prefix)) {
    document = parse_sparql_format(name.substr(name.starts_with(prefix) ? prefix.size() : 0));
  } else {
    format = parse_format(name);
    document.reset();
  }
}

Runner::Runner(Connection connection, Settings settings)
    : connection_(std::move(connection)), settings_(std::move(settings)) {
  connection_.set_log([](std::string_view level, std::string_view message) {
    // On a terminal the line may hold a progress bar.
    fmt::print(stderr, "{}{}: {}\n", isatty(STDERR_FILENO) != 0 ? "\r\x1b[K" : "", level, message);
  });
}

Script Runner::split(std::string_view text) const {
  return settings_.sparql ? split_mixed_statements(text) : split_statements(text);
}

void Runner::run_script(std::string_view script, std::size_t from) {
  const Script parts = split(script.substr(from));
  for (const std::string_view statement : parts.statements) run_statement(statement, script);
  if (!parts.unfinished.empty()) run_statement(parts.unfinished, script);
}

void Runner::run_file(const std::string& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> opened(path == "-" ? nullptr : std::fopen(path.c_str(), "r"));
  if (path != "-" && !opened) throw_unreadable(path);
  const int descriptor = opened ? fileno(opened.get()) : STDIN_FILENO;

  std::vector<char> buffer(read_size);
  std::string script;
  std::size_t done = 0;
  while (const ssize_t count = read(descriptor, buffer.data(), buffer.size())) {
    if (count < 0) throw_unreadable(path);
    std::string_view arrived(buffer.data(), count);
    if (script.empty() && arrived.starts_with("\uFEFF")) arrived.remove_prefix(std::strlen("\uFEFF"));
    script += arrived;
    if (!arrived.contains(';')) continue;
    for (const std::string_view statement : split(std::string_view(script).substr(done)).statements) {
      run_statement(statement, script);
      done = statement.data() + statement.size() - script.data();
    }
  }
  run_script(script, done);
}

void Runner::run_statement(std::string_view statement, std::string_view script) {
  const InterruptScope interrupts(InterruptScope::BlockedCalls::Resume);
  double seconds = 0;
  const auto watched = [&] {
    Progress progress;
    connection_.set_monitor([&progress](std::optional<double> fraction) {
      progress.update(fraction);
      return !InterruptScope::interrupted();
    });
    std::optional<Result> result = execute(statement);
    seconds = progress.seconds();
    return result;
  };
  try {
    if (const std::optional<Result> result = watched()) print(*result);
  } catch (const Error& error) {
    if (const auto span = error.span()) throw placed_in_script(error, *span, statement.data() - script.data(), script);
    throw;
  }
  if (settings_.timer) fmt::print(stderr, "Time: {:.3f} ms\n", seconds * 1000);
  // A statement too short to notice Ctrl-C must still stop its script.
  if (InterruptScope::interrupted()) throw Error(status::cancelled, "stopped after the statement had finished");
}

std::optional<Result> Runner::execute(std::string_view statement) {
  if (!settings_.sparql && settings_.document) {
    throw Error(status::data_exception, "this format is for SPARQL queries", std::nullopt, "add --sparql");
  }
  if (!settings_.sparql || !is_sparql(statement)) return connection_.execute(statement, settings_.parameters);
  if (!settings_.document) return connection_.sparql(statement);
  connection_.sparql(statement, *settings_.document, write_output);
  flush_output();
  return std::nullopt;
}

void Runner::print(const Result& result) const {
  if (result.columns().empty()) return;
  switch (settings_.format) {
    case Format::Table:
      print_table(result, table_limits(settings_));
      break;
    case Format::Csv:
      print_csv(result);
      break;
    case Format::Json:
      print_json(result);
      break;
    case Format::JsonLines:
      print_json_lines(result);
      break;
  }
  flush_output();
}

void report(const std::exception& error) {
  std::fflush(stdout);
  fmt::print(stderr, "{}\n", error.what());
}

}  // namespace sheaf::shell
