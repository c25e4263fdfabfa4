#pragma once

#include "gql/statement.h"
#include "session/statement_context.h"

namespace sheaf {

Result perform(StatementContext& context, const gql::CopyFrom& copy);
Result perform(StatementContext& context, const gql::CopyTo& copy);

}  // namespace sheaf
