#pragma once

#include "gql/statement.h"
#include "session/statement_context.h"

namespace sheaf {

Result perform(StatementContext& context, const gql::Alter& alter);

/// The table that SHOW INDEXES gives.
Result report_indexes(const GraphSchema& schema);

}  // namespace sheaf
