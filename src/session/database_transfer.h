#pragma once

#include "base/access.h"
#include "gql/statement.h"
#include "session/statement_context.h"

// EXPORT DATABASE and IMPORT DATABASE. docs/loading.md describes the folder.

namespace sheaf {

/// `folder` must be missing or empty.
Result export_database(StatementContext& context, const std::string& folder);
Result import_database(StatementContext& context, const std::string& folder);

inline Result perform(StatementContext& context, const gql::TransferDatabase& transfer) {
  const std::string folder = context.path_of(*transfer.folder);
  transfer.imports ? check_readable_path(folder) : check_writable_path(folder);
  return transfer.imports ? import_database(context, folder) : export_database(context, folder);
}

}  // namespace sheaf
