#pragma once

#include "gql/ast_statement.h"
#include "session/statement_context.h"
#include "sheaf/storage.h"

// Statements that a query process has its storage service run whole, inside its transaction.

namespace sheaf {

namespace remote {
struct Exchange;
}  // namespace remote
namespace wire {
struct Message;
}  // namespace wire

/// Whether it changes the catalog or writes segments, which only the process with the files can do.
bool needs_the_files(const gql::ast::Statement& statement);

/// In a query process. `statement` is of `text`.
Result forward(StatementContext& context, std::string_view text, const gql::ast::Statement& statement);

/// At the service: reads what `forward` has sent. What it returns must run within a Use of `instance`.
std::function<wire::Message(Transaction&)> read_forwarded(Instance& instance, AnyStore& store,
                                                          remote::Exchange& exchange);

/// A PROFILE, with a line for what the process has asked of its storage service since `before`.
Result with_traffic(const Result& profile, const StorageTraffic& before);

}  // namespace sheaf
