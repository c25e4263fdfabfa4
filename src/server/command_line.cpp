#include "server/command_line.h"

#include <fmt/format.h>
#include <getopt.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <sstream>

#include "sheaf/wire.h"

namespace sheaf::server {
namespace {

constexpr int default_port = 7432;

constexpr std::string_view usage = R"(usage: sheaf-server [DB] [--port N] [--http-port N] [OPTION...]
       sheaf-server DB --role storage [OPTION...]
       sheaf-server --role query --storage URL [OPTION...]

Serves the database directory DB, creating it if need be, over Arrow Flight SQL. Without DB it is in memory.
Clients send the header 'authorization: Bearer TOKEN'. SIGINT and SIGTERM stop the server.

Environment:
  SHEAF_TOKEN               the token; if it is not set, one is made and printed
  SHEAF_READ_TOKEN          a second token, which can only read
  SHEAF_STORAGE_TOKEN       for --role query, the storage service's token; default: SHEAF_TOKEN

Listening:
  --host ADDRESS            default: 127.0.0.1; any address but loopback needs TLS
  --port N                  for Flight; default: 7432; 0 picks a free one
  --http-port N             also serve /gql, /sparql, /health, /metrics and the console
  --http-host NAME          a further name that HTTP requests may use for this server; repeatable
  --ui                      open the console in a browser
  --tls-cert FILE           the certificate chain, in PEM
  --tls-key FILE            its private key, in PEM

Roles:
  --role ROLE               all (default); storage, which owns the files; or query, which runs statements
  --storage URL             the storage service of --role query: grpc://HOST:PORT or grpc+tls://HOST:PORT
  --storage-tls-roots FILE  the certificates to trust for it, in PEM; default: the system's
  --cache-size SIZE         how much of its data to keep; default: half of the memory limit; 0 is none

Files, which clients can reach only if allowed:
  --allow PREFIX            let them read below a folder, s3://BUCKET/... or http(s)://HOST/...; repeatable
  --allow-write FOLDER      let them read and write below a folder; repeatable
  --read-only               refuse statements that change the database

Limits, where a time of 0 is none:
  --threads N               default: one for each core
  --memory-limit SIZE       such as 4GB; default: 80% of the machine's memory
  --max-request SIZE        of one message or HTTP body; default: 64MiB
  --max-sessions N          default: 256, or 4096 for a storage service
  --max-handles N           prepared statements, and unread results, in a session; default: 1024
  --timeout SECONDS         of a statement; default: 600
  --abandon-timeout SECONDS of a transaction, result or upload whose client is silent; default: 60
  --session-timeout SECONDS of an unused session; default: 3600

  --version
  -h, --help
)";

[[noreturn]] void refuse(std::string message, std::string hint = {}) {
  throw Error(status::semantic_error, std::move(message), std::nullopt, std::move(hint));
}

/// The value of one option.
struct Argument {
  std::string_view option;
  std::string text;

  template <class Number>
  [[nodiscard]] Number number(Number least, Number most) const {
    Number value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error == std::errc() && end == text.data() + text.size() && value >= least && value <= most) return value;
    refuse(fmt::format("--{} takes a number from {} to {}, not '{}'", option, least, most, text));
  }
  [[nodiscard]] int port() const { return number(0, 65535); }
  [[nodiscard]] std::size_t count() const { return number<std::size_t>(1, 1'000'000); }
  [[nodiscard]] std::chrono::milliseconds time() const {
    return std::chrono::milliseconds(std::llround(std::ceil(number(0.0, 2e6) * 1000)));
  }
  [[nodiscard]] std::string file() const {
    std::ostringstream contents;
    if (!(contents << std::ifstream(text).rdbuf())) refuse(fmt::format("cannot read '{}' for --{}", text, option));
    return std::move(contents).str();
  }
  [[nodiscard]] Role role() const {
    if (text == "all") return Role::All;
    if (text == "storage") return Role::Storage;
    if (text == "query") return Role::Query;
    refuse(fmt::format("--role takes all, storage or query, not '{}'", text));
  }
};

std::string token_in(const char* variable) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  std::string token = value != nullptr ? value : "";
  if (std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; })) return token;
  refuse(fmt::format("{} must be printable ASCII without spaces, as it travels in a header", variable));
}

[[noreturn]] void print_and_exit(std::string_view text) {
  fmt::print("{}", text);
  std::exit(EXIT_SUCCESS);  // NOLINT(concurrency-mt-unsafe)
}

void read_options(int argc, char** argv, Config& config) {
  struct Option {
    const char* name;
    std::function<void(const Argument&)> apply;
    int takes = required_argument;
  };
  using Given = const Argument&;
  const auto tls = [&]() -> Tls& { return config.tls ? *config.tls : config.tls.emplace(); };
  Options& engine = config.options;
  Limits& limits = config.limits;
  const std::vector<Option> options{
      {"help", [](Given) { print_and_exit(usage); }, no_argument},
      {"version", [](Given) { print_and_exit(fmt::format("sheaf-server {}\n", version())); }, no_argument},
      {"ui", [&](Given) { config.ui = true; }, no_argument},
      {"read-only", [&](Given) { engine.read_only = true; }, no_argument},
      {"host", [&](Given given) { config.host = given.text; }},
      {"port", [&](Given given) { config.port = given.port(); }},
      {"http-port", [&](Given given) { config.http_port = given.port(); }},
      {"http-host", [&](Given given) { config.http_hosts.push_back(given.text); }},
      {"tls-cert", [&](Given given) { tls().certificate = given.file(); }},
      {"tls-key",
       [&](Given given) {
         tls().key = given.file();
         config.access.forbidden.push_back(given.text);
       }},
      {"role", [&](Given given) { config.role = given.role(); }},
      {"storage", [&](Given given) { engine.storage = given.text; }},
      {"storage-tls-roots", [&](Given given) { engine.tls_roots = given.text; }},
      {"cache-size", [&](Given given) { engine.cache_size = given.text == "0" ? 0 : parse_byte_size(given.text); }},
      {"allow", [&](Given given) { config.access.readable.push_back(given.text); }},
      {"allow-write", [&](Given given) { config.access.writable.push_back(given.text); }},
      {"threads", [&](Given given) { engine.threads = given.number(0U, 4096U); }},
      {"memory-limit", [&](Given given) { engine.memory_limit = parse_byte_size(given.text); }},
      {"max-request", [&](Given given) { limits.request_bytes = parse_byte_size(given.text); }},
      {"max-sessions", [&](Given given) { limits.sessions = given.count(); }},
      {"max-handles", [&](Given given) { limits.handles = given.count(); }},
      {"timeout", [&](Given given) { limits.statement_time = given.time(); }},
      {"abandon-timeout", [&](Given given) { limits.abandon_time = given.time(); }},
      {"session-timeout", [&](Given given) { limits.session_time = given.time(); }},
  };
  std::vector<option> table;
  for (const Option& one : options) table.push_back({one.name, one.takes, nullptr, 'o'});
  table.push_back({});
  opterr = 0;  // Its messages repeat the argument, which may be a secret given in the wrong place.
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  for (int code = 0, index = 0; (code = getopt_long(argc, argv, ":h", table.data(), &index)) != -1;) {
    if (code == 'h') print_and_exit(usage);
    if (code != 'o') {
      const std::string_view given = argv[optind - 1];
      const std::string name = code == '?' && optopt != 0 && optopt != 'o'
                                   ? std::string{'-', static_cast<char>(optopt)}
                                   : std::string(given.substr(0, given.find('=')));
      refuse(code == ':' ? name + " needs a value" : fmt::format("'{}' is not an option", name), "try --help");
    }
    const Option& found = options[static_cast<std::size_t>(index)];
    found.apply({.option = found.name, .text = optarg != nullptr ? optarg : ""});
  }
}

void check_combination(const Config& config) {
  if (config.tls && (config.tls->certificate.empty() || config.tls->key.empty())) {
    refuse("TLS needs both --tls-cert and --tls-key");
  }
  if (!config.tls && !is_loopback(config.host)) {
    refuse(fmt::format("'{}' is not a loopback address, so the server needs TLS", config.host),
           "give --tls-cert and --tls-key");
  }
  if ((config.role == Role::Query) == config.options.storage.empty()) refuse("--role query and --storage go together");
  if (config.role == Role::Query && !config.database.empty())
    refuse("--role query takes no DB: its storage service has it");
  if (wire::is_url(config.database))
    refuse("DB must be a directory", "for a storage service, write --role query --storage URL");
  if (config.role == Role::Storage && config.ui) refuse("a storage service runs no queries, so it has no console");
  if (config.limits.request_bytes > wire::largest_message) refuse("--max-request can be at most 1GiB");
  if (!config.token.empty() && config.token == config.read_token)
    refuse("SHEAF_READ_TOKEN must differ from SHEAF_TOKEN");
}

}  // namespace

Config parse_command_line(int argc, char** argv) {
  Config config{.port = default_port, .token = token_in("SHEAF_TOKEN"), .read_token = token_in("SHEAF_READ_TOKEN")};
  config.options.token = token_in("SHEAF_STORAGE_TOKEN");
  config.limits.sessions = 0;
  read_options(argc, argv, config);
  // Each query process keeps dozens of streams to its storage service.
  if (config.limits.sessions == 0) config.limits.sessions = config.role == Role::Storage ? 4096 : Limits().sessions;
  if (argc - optind > 1) refuse("there can be only one DB", "try --help");
  if (optind < argc) config.database = argv[optind];
  if (config.host.starts_with('[') && config.host.ends_with(']'))
    config.host = config.host.substr(1, config.host.size() - 2);
  if (config.ui && !config.http_port) config.http_port = 0;
  check_combination(config);
  // Even inside an allowed prefix. /proc shows the environment, and so the tokens.
  config.access.forbidden.emplace_back("/proc");
  if (!config.database.empty()) config.access.forbidden.push_back(config.database);
  return config;
}

}  // namespace sheaf::server
