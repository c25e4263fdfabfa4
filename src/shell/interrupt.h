#pragma once

#include <csignal>

namespace sheaf::shell {

/// While one exists, Ctrl-C sets a flag instead of ending the process.
class InterruptScope {
 public:
  enum class BlockedCalls : bool { Resume, Fail };

  explicit InterruptScope(BlockedCalls blocked_calls);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

  /// Whether Ctrl-C was pressed since the latest scope began.
  static bool interrupted();

 private:
  struct sigaction previous_{};
};

}  // namespace sheaf::shell
