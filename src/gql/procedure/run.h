#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "exec/procedure.h"
#include "gql/procedure/ast.h"
#include "procedure/program.h"

namespace sheaf::gql {

class ProcedureCatalog;

/// What one row of arguments asks for.
struct Instance {
  std::shared_ptr<const ast::ProcedureDefinition> definition;  ///< Null if the call has no results.
  std::vector<Value> arguments;                                ///< For the definition's parameters.
};

/// A CALL of a procedure that is written in the procedure language.
struct Callee {
  ProcedureCatalog* catalog = nullptr;
  unsigned depth = 0;
  Span span;  ///< Of the call.
  bool is_built_in = false;
  std::function<Instance(std::vector<Value> arguments, const GraphSnapshot& graph)> instantiate;
  std::shared_ptr<const procedure::Program> block;  ///< An anonymous block comes bound.
};

/// Sets `declaration.open`.
Procedure make_runnable(Procedure declaration, Callee callee);

/// Such as `line 3: MATCH (s)`.
std::string describe_place(const ast::ProcedureDefinition& definition, Span span);

}  // namespace sheaf::gql
