#include "shell/interrupt.h"

#include <atomic>

namespace sheaf::shell {
namespace {
std::atomic<bool> pressed;
}  // namespace

InterruptScope::InterruptScope(BlockedCalls blocked_calls) {
  pressed = false;
  struct sigaction action{};
  action.sa_handler = [](int) { pressed = true; };
  action.sa_flags = blocked_calls == BlockedCalls::Resume ? SA_RESTART : 0;
  sigaction(SIGINT, &action, &previous_);
}

InterruptScope::~InterruptScope() { sigaction(SIGINT, &previous_, nullptr); }

bool InterruptScope::interrupted() { return pressed; }

}  // namespace sheaf::shell
