#pragma once

#include "gql/statement.h"
#include "session/statement_context.h"

namespace sheaf {

Result perform(StatementContext& context, const gql::SessionSetSchema& set);
Result perform(StatementContext& context, const gql::SessionSetGraph& set);
Result perform(StatementContext& context, const gql::SessionSetTimeZone& set);
Result perform(StatementContext& context, const gql::SessionSetParameter& set);
Result perform(StatementContext& context, const gql::SessionSetOption& set);
Result perform(StatementContext& context, const gql::SessionReset& reset);
Result perform(StatementContext& context, const gql::SessionClose& close);
Result perform(StatementContext& context, const gql::StartTransaction& start);
Result perform(StatementContext& context, const gql::EndTransaction& end);
Result perform(StatementContext& context, const gql::Checkpoint& checkpoint);

}  // namespace sheaf
