#pragma once

#include <memory>
#include <span>

#include "exec/path/program.h"
#include "plan/logical_path.h"

namespace sheaf::planner {

struct PathCompilation {
  const logical::PathLink& link;
  const GraphSchema& schema;
  bool reversed = false;
  TableSet from;  ///< Where the search starts.
  TableSet to;
  std::span<const logical::PathOutput> outputs;  ///< Those that are read.
  bool has_costs = false;
};

/// Null if a condition would have to be tested before a slot that it reads is bound.
std::shared_ptr<const paths::Program> compile_path(const PathCompilation& compilation);

}  // namespace sheaf::planner
