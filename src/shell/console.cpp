#include "shell/console.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <vector>

#include "sheaf/wire.h"

namespace sheaf::shell {

void run_console(const std::string& database, const Options& options) {
  if (wire::is_url(database)) {
    throw Error(status::not_supported, "--ui serves a database on this machine", std::nullopt,
                "a server has its own console, on its --http-port");
  }
  const std::string server = std::filesystem::read_symlink("/proc/self/exe").replace_filename("sheaf-server");
  std::vector<std::string> arguments{server, "--ui", "--port=0"};
  if (options.read_only) arguments.emplace_back("--read-only");
  if (options.threads != 0) arguments.push_back(fmt::format("--threads={}", options.threads));
  if (options.memory_limit != 0) arguments.push_back(fmt::format("--memory-limit={}", options.memory_limit));
  if (!database.empty()) arguments.insert(arguments.end(), {"--", database});
  std::vector<char*> pointers;
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  execv(server.c_str(), pointers.data());
  throw Error(status::io_error, fmt::format("cannot run '{}': {}", server, std::strerror(errno)));
}

}  // namespace sheaf::shell
