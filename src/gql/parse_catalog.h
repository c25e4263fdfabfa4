#pragma once

#include "gql/ast_statement.h"
#include "gql/grammar.h"
#include "gql/parse_reference.h"

// The productions of the statements and commands that are not queries.

namespace sheaf::gql {

using StatementBody = decltype(ast::Statement::body);

// parse_catalog.cpp

/// Whether CREATE, DROP or ALTER comes next, other than as Cypher's `CREATE (n)`.
bool at_catalog_statement(const Cursor& in, std::size_t ahead = 0);
StatementBody parse_catalog_statement(Cursor& in);
// Here the first word has been taken.
ast::Show parse_show(Cursor& in);
ast::Describe parse_describe(Cursor& in);

// parse_session.cpp

StatementBody parse_session_command(Cursor& in);
ast::StartTransaction parse_start_transaction(Cursor& in);

// parse_copy.cpp

/// All that follows the word COPY.
ast::CopyFrom parse_copy_from(Cursor& in);
/// All that follows COPY GRAPH.
ast::CopyGraph parse_copy_graph(Cursor& in);
/// One item in the braces of CREATE VIRTUAL GRAPH.
ast::CopyFrom parse_virtual_table(Cursor& in);

// parse_alter.cpp. A statement's first word has been taken; for DROP INDEX, both.

ast::Alter parse_alter(Cursor& in);
ast::Alter parse_create_index(Cursor& in);
ast::Alter parse_drop_index(Cursor& in);
/// The constant that follows the word DEFAULT.
Value parse_default(Cursor& in);

// parse_graph_type.cpp

GraphType parse_graph_type(Cursor& in);
/// What stands in the braces of a graph type.
GraphType parse_element_types(Cursor& in);
/// A name and a type, with NOT NULL and DEFAULT.
PropertyType parse_property_declaration(Cursor& in);

}  // namespace sheaf::gql
