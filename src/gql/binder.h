#pragma once

#include <span>
#include <string>

#include "gql/ast.h"
#include "gql/statement.h"
#include "graph/schema.h"

namespace sheaf::gql {

struct ParameterInfo {
  std::string name;
  Type type;
  bool is_stream = false;
};

/// Resolves names and checks types against the graph that the statement uses. A parameter's index is its position in
/// `parameters`. Call it as `gql::bind`, or argument-dependent look-up also finds `std::bind`.
BoundStatement bind(const ast::Statement& statement, const GraphSchema& schema,
                    std::span<const ParameterInfo> parameters);

}  // namespace sheaf::gql
