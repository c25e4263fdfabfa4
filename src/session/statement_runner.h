#pragma once

#include <string_view>

#include "session/statement_context.h"

namespace sheaf {

namespace gql::ast {
struct Statement;
}  // namespace gql::ast

/// One call of `Connection::execute`.
struct Request {
  SessionState& session;
  AnyStore& store;
  const std::shared_ptr<Resources>& resources;
  Cancellation& cancellation;
  std::string_view text;
  const Parameters& parameters;
  /// If not null, it may be given the first parts of the answer while the query runs. What is returned is the rest.
  const ResultSink* sink = nullptr;
};

/// Runs the programs of the text in turn, and returns the last one's result.
Result run_statements(const Request& request);
/// Runs one statement of the text.
Result run_statement(const Request& request, gql::ast::Statement& statement);

}  // namespace sheaf
