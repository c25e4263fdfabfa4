#pragma once

#include "gql/ast_statement.h"
#include "gql/grammar.h"

// The productions of statements that change the catalog.

namespace sheaf::gql {

ast::Name parse_catalog_name(Cursor& in, std::string_view what);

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
