#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "exec/operator.h"
#include "plan/settings.h"
#include "procedure/program.h"

namespace sheaf::procedure {

/// What a run needs beside the execution that calls it.
struct RunSetting {
  const Settings& settings;
  std::string_view spill_directory;
  std::function<void(std::string_view level, std::string_view message)> log;
};

/// The rows of the RETURN that ended the run, if one did. `arguments` have the parameters' types. It waits for
/// providers that are not ready.
StoredChunks run_program(const Program& program, std::span<const Value> arguments, const Execution& caller,
                         const RunSetting& setting);

}  // namespace sheaf::procedure
