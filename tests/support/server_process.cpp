#include "support/server_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <random>
#include <stdexcept>

#include "support/settings.h"

namespace sheaf::testing {
namespace {

const std::string& token() {
  static const std::string one = [] {
    std::random_device random;
    return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
  }();
  return one;
}

std::string read_line(int descriptor) {
  std::string line;
  for (char letter = 0; read(descriptor, &letter, 1) == 1 && letter != '\n';) line += letter;
  return line;
}

}  // namespace

ServerProcess::ServerProcess(std::vector<std::string> arguments) {
  const std::string program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("sheaf-server");
  arguments.insert(arguments.begin(), {program, "--port=0", "--timeout=0", "--allow-write=.",
                                       fmt::format("--threads={}", database_options.threads),
                                       fmt::format("--memory-limit={}", database_options.memory_limit)});
  std::vector<char*> pointers;
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  std::string variable = "SHEAF_TOKEN=" + token();
  const std::array<char*, 2> environment{variable.data(), nullptr};

  std::array<int, 2> output{};
  if (pipe2(output.data(), O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
  const int failure = posix_spawn(&process_, program.c_str(), &actions, nullptr, pointers.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  close(output[1]);
  const std::string line = read_line(output[0]);
  close(output[0]);
  constexpr std::string_view greeting = "listening on ";
  if (failure != 0 || !line.starts_with(greeting)) throw std::runtime_error("cannot start " + program);
  url_ = line.substr(greeting.size());
}

ServerProcess::~ServerProcess() {
  kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
}

Database ServerProcess::connect() const { return Database(url_, {.token = token()}); }

}  // namespace sheaf::testing
