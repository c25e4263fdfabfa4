#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sheaf/sheaf.h"

namespace sheaf::testing {

/// More than one, and not a power of two.
inline constexpr unsigned several_threads = 3;

/// Session options, none of which may change an answer.
struct Settings {
  bool optimize = true;
  bool parallel = false;
  std::optional<int> batch_size;
  std::vector<std::string> switches_off;

  /// The statements that set them.
  [[nodiscard]] std::string script() const;
  /// A new session with these options.
  [[nodiscard]] Connection connect(const Database& database) const;
};

/// The options that each turn off one rewrite or fast path.
std::vector<std::string> optimization_switches();

}  // namespace sheaf::testing
