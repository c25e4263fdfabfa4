#pragma once

#include "gql/ast_statement.h"
#include "session/statement_runner.h"

namespace sheaf {

/// Whether it may change the database or write a file.
bool may_write(const gql::ast::Statement& statement);

Description describe_statements(const Request& request);

}  // namespace sheaf
