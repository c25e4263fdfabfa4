#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "exec/procedure.h"

namespace sheaf::procedure {

/// One call of a built-in, as a procedure of the language.
struct LibraryCall {
  /// `CREATE PROCEDURE name(...) RETURNS (...) AS { ... }`, with the call's labels, direction and properties written
  /// in. Calls with the same text may share its bound form.
  std::string source;
  std::vector<Value> arguments;  ///< For the parameters of `source`.
};

/// A built-in that is written in the procedure language.
struct LibraryProcedure {
  Procedure declaration;  ///< Without `open`.
  /// Checks one row of arguments, which have the declaration's parameters. Nothing if the call has no results.
  std::function<std::optional<LibraryCall>(std::span<const Value> arguments, const GraphSnapshot& graph)> instantiate;
};

std::span<const LibraryProcedure> library_procedures();

}  // namespace sheaf::procedure
