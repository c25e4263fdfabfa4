#pragma once

#include <span>

#include "gql/binder.h"
#include "gql/procedure/ast.h"
#include "procedure/program.h"

namespace sheaf::gql {

class ProcedureCatalog;

/// One call of a procedure.
struct CallSite {
  ProcedureCatalog& catalog;
  const GraphSchema& schema;
  unsigned depth = 0;                ///< How many procedures it is within.
  std::span<const Value> arguments;  ///< Of the parameters' types.
  // Of the statement, for an anonymous block.
  std::span<const ParameterInfo> parameters;
  std::span<const Value> values;
};

/// The catalog must outlive the program.
procedure::Program bind_program(const ast::ProcedureDefinition& definition, const CallSite& site);

/// The type of the values in a variable or a column that is declared with `type`.
inline Type held_type(const Type& type) { return type.is_element() ? type.unconstrained() : type.with_not_null(false); }

}  // namespace sheaf::gql
