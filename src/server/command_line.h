#pragma once

#include "server/config.h"

namespace sheaf::server {

/// Reads the arguments and the tokens of the environment; `token` is empty if there is none. Exits after `--help` and
/// `--version`, and throws on a mistake.
Config parse_command_line(int argc, char** argv);

}  // namespace sheaf::server
