#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sheaf/sheaf.h"

namespace sheaf::testing {

/// More than one, and not a power of two.
inline constexpr unsigned several_threads = 3;

/// What tests open a database with. No path query may need more memory than this.
inline const Options database_options{.threads = several_threads, .memory_limit = std::size_t{256} << 20U};

/// Session options, none of which may change an answer.
struct Settings {
  bool optimize = true;
  bool parallel = false;
  std::optional<int> batch_size;
  std::vector<std::string> switches_off;
  /// On small graphs the cheapest plan is mostly the plainest. A seed other than 0 brings out the others.
  std::size_t plan_seed = 0;

  /// The statements that set them.
  [[nodiscard]] std::string script() const;
  /// A new session with these options.
  [[nodiscard]] Connection connect(const Database& database) const;
};

/// The statements that give a session the options of a new one.
const std::string& default_options_script();

/// The options that each turn off one rewrite or fast path.
std::vector<std::string> optimization_switches();

}  // namespace sheaf::testing
