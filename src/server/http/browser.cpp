#include "server/http/browser.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>

namespace sheaf::server {
namespace {

std::string page_leading_to(const std::string& url) {
  std::string escaped;
  for (const char c : url) escaped += c == '&' || c == '"' ? fmt::format("&#{};", int{c}) : std::string(1, c);
  return fmt::format(R"(<!doctype html><meta charset="utf-8"><meta http-equiv="refresh" content="0;url={0}">)"
                     R"(<title>Sheaf</title><a href="{0}">Open the console</a>)",
                     escaped);
}

/// The browser gets a session, signals and output of its own, so that it outlives the server and keeps off its
/// terminal.
bool start_browser(std::string path) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (const int stream : {0, 1, 2}) posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::string program = "xdg-open";
  const std::array<char*, 3> arguments{program.data(), path.data(), nullptr};
  const int failure = posix_spawnp(nullptr, program.c_str(), &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return failure == 0;
}

}  // namespace

ConsoleLauncher::ConsoleLauncher(const std::string& url) {
  std::error_code failure;
  std::string folder = std::filesystem::temp_directory_path(failure) / "sheaf-console-XXXXXX";
  if (!failure && mkdtemp(folder.data()) != nullptr) {
    folder_ = folder;
    const std::filesystem::path page = folder_ / "open.html";
    if (std::ofstream(page) << page_leading_to(url) << std::flush && start_browser(page)) return;
  }
  fmt::print(stderr, "No browser could be started. Open the console's address yourself.\n");
}

ConsoleLauncher::~ConsoleLauncher() {
  std::error_code ignored;
  if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

}  // namespace sheaf::server
