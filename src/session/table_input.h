#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gql/statement.h"
#include "graph/table_source.h"
#include "session/statement_context.h"

namespace sheaf {

/// The paths and globs that `input` names. None for a stream.
std::vector<std::string> patterns_of(const StatementContext& context, const gql::TableInput& input);

std::unique_ptr<TableSource> open_input(const StatementContext& context, const gql::TableInput& input);

/// All the rows of a scan, in order, read by all threads.
std::vector<Chunk> read_all(TableScan& scan, const WorkContext& work);

/// Reads the table of each `FOR r IN read(...)` among `clauses` into the clause. Returns whether there was one; the
/// clauses, and any plan of them, are then good for this run only.
bool read_tables(const StatementContext& context, gql::ast::Clauses& clauses);

}  // namespace sheaf
