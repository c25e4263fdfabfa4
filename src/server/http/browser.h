#pragma once

#include <filesystem>
#include <string>

namespace sheaf::server {

/// A page that leads to the console, in a folder that only this user can read. Its end removes it.
class ConsoleLauncher {
 public:
  explicit ConsoleLauncher(const std::string& url);
  ~ConsoleLauncher();
  ConsoleLauncher(const ConsoleLauncher&) = delete;
  ConsoleLauncher& operator=(const ConsoleLauncher&) = delete;

 private:
  std::filesystem::path folder_;
};

/// Opens `url` with xdg-open, if there is one. The URL holds the token, and any user can read a command line, so the
/// browser is given a file instead. Keep the result while serving.
[[nodiscard]] inline ConsoleLauncher open_console(const std::string& url) { return ConsoleLauncher(url); }

}  // namespace sheaf::server
