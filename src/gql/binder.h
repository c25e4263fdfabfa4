#pragma once

#include <span>
#include <string>

#include "gql/ast.h"
#include "gql/statement.h"

namespace sheaf::gql {

struct ParameterInfo {
  std::string name;
  Type type;
  bool is_stream = false;
};

/// Binds the expressions that stand outside any query. A parameter's index is its position in `parameters`. Call it as
/// `gql::bind`, or argument-dependent look-up also finds `std::bind`.
BoundStatement bind(ast::Statement statement, std::span<const ParameterInfo> parameters);

/// The arguments of a call of `read`.
TableInput bind_read(const ast::Expr& call, std::span<const ParameterInfo> parameters);

}  // namespace sheaf::gql
