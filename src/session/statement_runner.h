#pragma once

#include <string_view>

#include "session/statement_context.h"

namespace sheaf {

/// Runs the statements of `text` in turn, and returns the last one's result.
Result run_statements(StatementContext& context, std::string_view text);

}  // namespace sheaf
