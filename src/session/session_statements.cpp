#include "session/session_statements.h"

namespace sheaf {

Result perform(StatementContext& context, const gql::SessionSetGraph& set) {
  if (set.keep_current) return no_table();
  if (set.name) about(*set.name, [&] { return context.catalog()->graph(set.name->text); });
  context.session.graph = set.name ? set.name->text : home_graph;
  context.session.plans.clear();
  return no_table();
}

Result perform(StatementContext& context, const gql::SessionSetOption& set) {
  context.session.settings.set(set.name.text, set.value, set.name.span);
  context.session.plans.clear();
  return no_table();
}

Result perform(StatementContext& context, const gql::StartTransaction& start) {
  SessionState& session = context.session;
  if (session.transaction) {
    throw Error(status::active_transaction, "a transaction is open already", std::nullopt, "COMMIT or ROLLBACK first");
  }
  using Mode = gql::StartTransaction::Mode;
  Transaction transaction = context.store.begin(start.mode == Mode::ReadOnly ? Access::ReadOnly : Access::ReadWrite,
                                                session.settings.write_timeout);
  if (start.mode == Mode::ReadWrite) transaction.start_writing(context.work);
  // A reader sees the database as it is now, not as it will be at its first read.
  if (start.mode == Mode::ReadOnly) std::ignore = transaction.catalog();
  session.transaction = std::move(transaction);
  return no_table();
}

Result perform(StatementContext& context, const gql::EndTransaction& end) {
  std::optional<Transaction> transaction = std::exchange(context.session.transaction, std::nullopt);
  if (!transaction) {
    throw Error(status::no_transaction, "no transaction is open", std::nullopt,
                "without START TRANSACTION, each statement commits by itself");
  }
  end.commit ? transaction->commit(context.work) : transaction->rollback();
  return no_table();
}

Result perform(StatementContext& context, const gql::Checkpoint& /*checkpoint*/) {
  if (context.session.transaction) {
    throw Error(status::active_transaction, "CHECKPOINT cannot run inside a transaction", std::nullopt,
                "COMMIT or ROLLBACK first");
  }
  context.store.checkpoint(context.work, context.session.settings.write_timeout);
  return no_table();
}

}  // namespace sheaf
