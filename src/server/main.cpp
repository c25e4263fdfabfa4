#include <fmt/format.h>
#include <malloc.h>

#include <boost/scope/scope_exit.hpp>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "server/command_line.h"
#include "server/flight_server.h"
#include "server/http/browser.h"
#include "server/http/http_server.h"
#include "server/service.h"

namespace sheaf::server {
namespace {

constexpr int exit_usage = 2;

/// Threads inherit the mask, so only `sigwait` sees these.
sigset_t block_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char letter : text) {
    encoded += std::isalnum(letter) != 0 ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02X}", letter);
  }
  return encoded;
}

void serve(Config config) {
  const sigset_t stop_signals = block_stop_signals();
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  // Each call has a thread, and with an arena for each, what gRPC frees would add up.
  mallopt(M_ARENA_MAX, 4);  // NOLINT(concurrency-mt-unsafe)
  const bool makes_token = config.token.empty();
  if (makes_token) config.token = random_secret();
  restrict_access(config.access);

  Database database(config.database, config.options);
  Service service(config, database);
  {
    const FlightServer flight(service);
    std::optional<HttpServer> http;
    const boost::scope::scope_exit stop([&] { service.stop(); });
    if (config.http_port) http.emplace(service);

    if (makes_token) fmt::print("token: {}\n", config.token);
    const std::string http_url = http ? url_of(config.tls ? "https" : "http", config.host, http->port()) : "";
    if (http) fmt::print("http: {}\n", http_url);
    fmt::print("listening on {}\n", url_of(config.tls ? "grpc+tls" : "grpc", config.host, flight.port()));
    static_cast<void>(std::fflush(stdout));
    std::optional<ConsoleLauncher> console;
    if (config.ui) console.emplace(fmt::format("{}/#token={}", http_url, percent_encoded(config.token)));

    int received = 0;
    sigwait(&stop_signals, &received);
    // A second signal ends the process at once, which loses no commit.
    pthread_sigmask(SIG_UNBLOCK, &stop_signals, nullptr);
  }
  database.close();
}

}  // namespace
}  // namespace sheaf::server

int main(int argc, char** argv) {
  int exit_code = sheaf::server::exit_usage;
  try {
    sheaf::server::Config config = sheaf::server::parse_command_line(argc, argv);
    exit_code = EXIT_FAILURE;
    sheaf::server::serve(std::move(config));
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    fmt::print(stderr, "sheaf-server: {}\n", error.what());
    return exit_code;
  }
}
