#pragma once

#include <string>

#include "sheaf/database.h"

namespace sheaf::shell {

/// Becomes the sheaf-server beside this program, serving the console on `database`.
[[noreturn]] void run_console(const std::string& database, const Options& options);

}  // namespace sheaf::shell
