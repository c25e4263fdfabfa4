#pragma once

#include <string_view>

#include "session/statement_context.h"

namespace sheaf {

/// One call of `Connection::execute`.
struct Request {
  SessionState& session;
  Store& store;
  const std::shared_ptr<Resources>& resources;
  Cancellation& cancellation;
  std::string_view text;
  const Parameters& parameters;
};

/// Runs the programs of the text in turn, and returns the last one's result.
Result run_statements(const Request& request);

}  // namespace sheaf
