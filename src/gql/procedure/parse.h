#pragma once

#include <memory>
#include <string_view>

#include "gql/cursor.h"
#include "gql/procedure/ast.h"

namespace sheaf::gql {

/// In lower case.
ast::Name parse_stored_name(Cursor& in);
/// A procedure from its name to the end of its body, without `source`.
ast::ProcedureDefinition parse_definition(Cursor& in);
/// A whole CREATE PROCEDURE.
std::shared_ptr<const ast::ProcedureDefinition> parse_source(std::string_view source);

/// An anonymous block comes as a NamedCall and a Return of its columns.
ast::Clauses parse_query_or_block(Cursor& in);

// parse_declaration.cpp

bool at_declaration(const Cursor& in);
ast::Declaration parse_declaration(Cursor& in);
/// The parameters in their brackets, and any RETURNS.
void parse_signature(Cursor& in, ast::ProcedureDefinition& definition);

}  // namespace sheaf::gql
