#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "exec/procedure.h"

namespace sheaf::procedure {

/// A built-in that is written in the procedure language.
struct LibraryProcedure {
  Procedure declaration;  ///< Without `open`.
  std::string source;     ///< `CREATE PROCEDURE ...`
  /// Checks one row of the declaration's arguments, and gives those of the source. Nothing if the call has no results.
  std::optional<std::vector<Value>> (*prepare)(std::span<const Value> arguments, const GraphSchema& schema);
};

std::span<const LibraryProcedure> library_procedures();

}  // namespace sheaf::procedure
