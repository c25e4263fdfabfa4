#include "shell/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <string>

namespace sheaf::shell {
namespace {

constexpr double quiet_seconds = 0.5;
constexpr int bar_width = 30;
constexpr const char* erase_line = "\r\x1b[K";

std::string bar(double fraction) {
  const int filled = static_cast<int>(fraction * bar_width);
  return fmt::format("{:█<{}}{:░<{}} {:3.0f}%", "", filled, "", bar_width - filled, fraction * 100);
}

}  // namespace

Progress::~Progress() {
  if (visible_) std::fputs(erase_line, stderr);
}

void Progress::update(std::optional<double> fraction) {
  if (seconds() < quiet_seconds || isatty(STDERR_FILENO) == 0) return;
  visible_ = true;
  const std::string state = fraction ? bar(std::clamp(*fraction, 0.0, 1.0)) : "working";
  fmt::print(stderr, "{}{}  {:.1f} s  (Ctrl-C cancels)", erase_line, state, seconds());
}

double Progress::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

}  // namespace sheaf::shell
