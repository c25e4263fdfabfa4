#pragma once

#include <chrono>
#include <optional>

namespace sheaf::shell {

/// Times one statement. If it runs long and standard error is a terminal, shows a line there until destroyed.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void update(std::optional<double> fraction);
  [[nodiscard]] double seconds() const;

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool visible_ = false;
};

}  // namespace sheaf::shell
