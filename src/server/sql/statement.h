#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "server/service.h"
#include "server/sql/allowance.h"
#include "server/sql/batches.h"
#include "server/sql/text.h"

namespace sheaf::server {

/// What a client has bound to a prepared statement.
struct Binding {
  SchemaPtr schema;
  std::vector<Batch> batches;
  std::vector<Allowance::Hold> holds;
};

/// A text to run, once or for each bound row.
struct Statement {
  std::string text;
  Language language = Language::Gql;
  /// Present once it is prepared. Its parameters are in the order in which positions count.
  std::shared_ptr<const Description> description;
  std::shared_ptr<const Binding> binding;  ///< May be null.

  void describe(Connection& connection);
  /// A type that cannot be guessed is given as text, which every driver can bind.
  [[nodiscard]] SchemaPtr parameter_schema() const;

  using Sink = std::function<void(arrow::RecordBatchReader&)>;
  /// Runs it within `session.run`, and returns how many elements it changed. Without `take`, rows are dropped.
  std::int64_t run(Connection& connection, const ClientSession& session, const Sink& take) const;
};

/// Makes `work` succeed or fail as a whole. Inside an open transaction, a failure rolls back all of that.
void atomically(Connection& connection, TransactionScope::Mode mode, const std::function<void()>& work);

}  // namespace sheaf::server
