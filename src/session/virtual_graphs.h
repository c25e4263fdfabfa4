#pragma once

#include "gql/statement.h"
#include "session/statement_context.h"

namespace sheaf {

/// It reads what describes the tables, so that a wrong path or column fails here.
Result perform(StatementContext& context, const gql::CreateVirtualGraph& create);
/// The same, but it opens nothing.
void declare_virtual_graph(StatementContext& context, const gql::CreateVirtualGraph& create);

Result perform(StatementContext& context, const gql::CopyGraph& copy);

/// Throws if `path` is a file that the statement's graph lists as a table, or as part of one.
void refuse_to_replace_table(StatementContext& context, const std::string& path);

/// The graph over its tables as they are now.
std::shared_ptr<const GraphSnapshot> open_virtual_graph(const VirtualDefinition& definition, virt::Workspace& workspace,
                                                        const WorkContext& work);

/// The table of a PROFILE, and a row for each outside table of `graph` that has decoded anything.
Result with_decoding(const Result& profile, const GraphSnapshot& graph);

/// Whether a statement's text names an option that holds a secret, so that no error may quote it.
bool may_hold_secret(std::string_view text);

}  // namespace sheaf
