#pragma once

#include "gql/statement.h"
#include "session/statement_context.h"

namespace sheaf {

IfExists policy_of(gql::IfExists written);

Result perform(StatementContext& context, const gql::CreateSchema& create);
Result perform(StatementContext& context, const gql::CreateGraph& create);
Result perform(StatementContext& context, const gql::CreateGraphType& create);
Result perform(StatementContext& context, const gql::CreateProcedure& create);
Result perform(StatementContext& context, const gql::DropProcedure& drop);
Result perform(StatementContext& context, const gql::Drop& drop);
Result perform(StatementContext& context, const gql::Show& show);
Result perform(StatementContext& context, const gql::Describe& describe);

}  // namespace sheaf
