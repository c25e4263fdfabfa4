#pragma once

#include "shell/runner.h"

namespace sheaf::shell {

/// Prompts for statements and dot commands until the user leaves. Errors are reported and the prompt goes on.
void run_interactively(Runner& runner);

}  // namespace sheaf::shell
