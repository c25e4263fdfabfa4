#pragma once

#include <cstdint>
#include <vector>

#include "exec/operator.h"

namespace sheaf {

enum class Parallelism : std::uint8_t {
  None,      ///< No operator shares out morsels, or order matters.
  OnDemand,  ///< The caller starts alone, and calls for workers if the work turns out to be long.
  AtOnce,
};

/// Operators in a line, fed one row without columns, and the sink that leaves bridge `output`.
struct Pipeline {
  std::vector<OperatorPlanPtr> operators;
  SinkPlanPtr sink;
  BridgeId output = 0;
  Parallelism parallelism = Parallelism::None;
};

/// Runs a pipeline to its end on at most `threads` threads, this one among them. The bridges that it reads are done.
void run_pipeline(const Pipeline& pipeline, Execution& execution, unsigned threads);

}  // namespace sheaf
