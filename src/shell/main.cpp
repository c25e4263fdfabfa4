#include <fmt/format.h>
#include <getopt.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <string>
#include <vector>

#include "shell/console.h"
#include "shell/interactive.h"
#include "shell/interrupt.h"
#include "shell/parameter.h"
#include "shell/runner.h"

namespace sheaf::shell {
namespace {

constexpr int exit_usage = 2;
constexpr int exit_interrupted = 130;

constexpr std::string_view usage = R"(usage: sheaf [DB] [OPTION...]
       sheaf check DB
       sheaf backup DB COPY

Opens the database directory DB, creating it if need be. Without DB the database is in memory.
DB may also be a server, grpc://HOST:PORT or grpc+tls://HOST:PORT, whose token is taken from SHEAF_TOKEN.
Without -c or -f, statements come from standard input, with a prompt if that is a terminal.
check reads all of DB and reports any damage. backup copies its latest commit to the new directory COPY.
Both work while another process writes. To open a database named check or backup, write ./check.

  -c, --command TEXT        run statements separated by semicolons
  -f, --file FILE           run the statements in a file; - is standard input
      --sparql              queries are SPARQL; GQL statements such as SESSION SET GRAPH g may stand between them
      --format FORMAT       table (default), csv, json or jsonl;
                            for SPARQL also sparql-json, sparql-xml, sparql-csv, sparql-tsv, ntriples or rdfxml
      --param NAME=VALUE    set $NAME; VALUE is JSON if it reads as JSON, else text
      --read-only           refuse statements that write
      --threads N           default: one for each core
      --memory-limit SIZE   such as 4GB; default: 80% of the machine's memory
      --timer               print how long each statement takes
      --tls-roots FILE      the certificates to trust, in PEM; default: the system's
      --ui                  open the console in a browser, and serve it until Ctrl-C
      --version
  -h, --help
)";

struct Input {
  bool is_file = false;
  std::string text;
};

enum class Task : std::uint8_t { Statements, Check, Backup, Console };

struct CommandLine {
  Task task = Task::Statements;
  std::string database;
  std::string copy;
  Options options;
  Settings settings;
  std::vector<Input> inputs;
};

[[noreturn]] void exit_with_usage_hint() {
  fmt::print(stderr, "Try 'sheaf --help'.\n");
  std::exit(exit_usage);
}

unsigned parse_threads(std::string_view text) {
  unsigned threads = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), threads);
  if (error == std::errc() && end == text.end()) return threads;
  throw Error(status::data_exception, fmt::format("--threads takes a whole number, not '{}'", text));
}

void read_operands(const std::vector<std::string>& operands, CommandLine& line) {
  if (operands.empty()) return;
  if (operands[0] != "check" && operands[0] != "backup") {
    line.database = operands[0];
    if (operands.size() == 1) return;
    fmt::print(stderr, "sheaf: unexpected argument '{}'; statements follow -c\n", operands[1]);
    exit_with_usage_hint();
  }
  line.task = operands[0] == "check" ? Task::Check : Task::Backup;
  if (operands.size() != (line.task == Task::Check ? 2 : 3) || operands[1].empty() || !line.inputs.empty()) {
    fmt::print(stderr, "sheaf: write 'sheaf check DB' or 'sheaf backup DB COPY'\n");
    exit_with_usage_hint();
  }
  line.database = operands[1];
  if (line.task == Task::Backup) line.copy = operands[2];
  line.options.read_only = true;
}

CommandLine parse_command_line(int argc, char** argv) {
  static constexpr option options[] = {
      {"command", required_argument, nullptr, 'c'},
      {"file", required_argument, nullptr, 'f'},
      {"format", required_argument, nullptr, 'o'},
      {"param", required_argument, nullptr, 'p'},
      {"read-only", no_argument, nullptr, 'r'},
      {"threads", required_argument, nullptr, 'j'},
      {"memory-limit", required_argument, nullptr, 'm'},
      {"timer", no_argument, nullptr, 't'},
      {"sparql", no_argument, nullptr, 's'},
      {"tls-roots", required_argument, nullptr, 'R'},
      {"ui", no_argument, nullptr, 'u'},
      {"version", no_argument, nullptr, 'v'},
      {"help", no_argument, nullptr, 'h'},
      {},
  };
  CommandLine line;
  bool wants_console = false;
  for (int code = 0; (code = getopt_long(argc, argv, "c:f:h", options, nullptr)) != -1;) {
    switch (code) {
      case 'c':
      case 'f':
        line.inputs.push_back({.is_file = code == 'f', .text = optarg});
        break;
      case 'o':
        line.settings.set_format(optarg);
        break;
      case 'p':
        set_parameter(line.settings.parameters, optarg);
        break;
      case 'r':
        line.options.read_only = true;
        break;
      case 'j':
        line.options.threads = parse_threads(optarg);
        break;
      case 'm':
        line.options.memory_limit = parse_byte_size(optarg);
        break;
      case 't':
        line.settings.timer = true;
        break;
      case 's':
        line.settings.sparql = true;
        break;
      case 'R':
        line.options.tls_roots = optarg;
        break;
      case 'u':
        wants_console = true;
        break;
      case 'v':
        fmt::print("sheaf {}\n", version());
        std::exit(EXIT_SUCCESS);
      case 'h':
        write_output(usage);
        std::exit(EXIT_SUCCESS);
      default:
        exit_with_usage_hint();
    }
  }
  read_operands({argv + optind, argv + argc}, line);
  if (wants_console && (line.task != Task::Statements || !line.inputs.empty())) {
    fmt::print(stderr, "sheaf: write 'sheaf DB --ui', without statements\n");
    exit_with_usage_hint();
  }
  if (wants_console) line.task = Task::Console;
  return line;
}

void maintain(const CommandLine& line) {
  const Database database(line.database, line.options);
  const InterruptScope interrupts(InterruptScope::BlockedCalls::Resume);
  const Monitor monitor = [](std::optional<double> /*fraction*/) { return !InterruptScope::interrupted(); };
  if (line.task == Task::Backup) return database.backup(line.copy, monitor);
  database.check(monitor);
  write_output("ok\n");
}

void run(CommandLine line) {
  if (line.task == Task::Console) run_console(line.database, line.options);
  if (line.task != Task::Statements) return maintain(line);
  const Database database(line.database, line.options);
  Runner runner(database.connect(), std::move(line.settings));
  if (line.inputs.empty()) isatty(STDIN_FILENO) != 0 ? run_interactively(runner) : runner.run_file("-");
  for (const Input& input : line.inputs) input.is_file ? runner.run_file(input.text) : runner.run_script(input.text);
  if (runner.in_transaction())
    fmt::print(stderr, "warning: the open transaction was rolled back; end it with COMMIT\n");
}

}  // namespace
}  // namespace sheaf::shell

int main(int argc, char** argv) {
  using namespace sheaf::shell;
  try {
    run(parse_command_line(argc, argv));
    return EXIT_SUCCESS;
  } catch (const sheaf::Error& error) {
    report(error);
    return error.gqlstatus() == sheaf::status::cancelled ? exit_interrupted : EXIT_FAILURE;
  } catch (const std::exception& error) {
    report(error);
    return EXIT_FAILURE;
  }
}
