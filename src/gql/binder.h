#pragma once

#include <span>
#include <string>

#include "expr/expr.h"
#include "gql/ast.h"

namespace sheaf::gql {

struct ParameterInfo {
  std::string name;
  Type type;
  bool is_stream = false;
};

}  // namespace sheaf::gql
