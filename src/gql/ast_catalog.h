#pragma once

#include "gql/ast_expression.h"

namespace sheaf::gql::ast {

/// A reference to a schema, a graph or a graph type. The parser has applied any AT clause to it.
struct CatalogPath {
  enum class Start : std::uint8_t {
    SessionSchema,
    Root,       ///< Which is also the home schema.
    Parameter,  ///< The path that `parameter` holds.
  };
  Start start = Start::SessionSchema;
  std::string parameter;
  std::size_t up = 0;  ///< How often `..` comes before the names.
  std::vector<std::string> names;
  Span span;
};

/// A graph. The parser has replaced graph variables, and CURRENT_GRAPH after a USE, by what they stand for.
struct GraphExpr {
  enum class Kind : std::uint8_t {
    Current,  ///< The graph that the statement starts on.
    Home,
    Path,
    Value,  ///< An expression that reads no variable and gives a graph's path.
  };
  Kind kind = Kind::Current;
  CatalogPath path;
  ExprPtr value;
  Span span;
};

/// A graph or a schema that stands in an expression. Its value is its path, which arrives as a parameter.
struct ReferenceValue {
  std::string parameter;
  std::optional<GraphExpr> graph;
  CatalogPath schema;  ///< Unless it is a graph.
};

}  // namespace sheaf::gql::ast
