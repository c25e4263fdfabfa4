#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "sheaf/sheaf.h"

namespace sheaf::testing {

/// The sheaf-server beside the test program, on a free port of loopback. It may reach the working directory's files.
class ServerProcess {
 public:
  explicit ServerProcess(std::vector<std::string> arguments);
  ~ServerProcess();
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;

  [[nodiscard]] const std::string& url() const { return url_; }
  [[nodiscard]] Database connect() const;

 private:
  pid_t process_ = 0;
  std::string url_;
};

}  // namespace sheaf::testing
