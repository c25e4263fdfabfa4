#pragma once

#include <cstdint>
#include <functional>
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
  std::uint32_t graph = 0;  ///< Among `Execution::graphs`.
  /// If the RowsBridge `output` has a row once it has run, this many of the next pipelines do not run.
  std::size_t makes_needless = 0;
};

/// Runs a pipeline to its end on at most `threads` threads, this one among them. The bridges that it reads are done.
void run_pipeline(const Pipeline& pipeline, Execution& execution, unsigned threads);

/// Takes the next rows of a pipeline that is still running, on the thread that runs it. `slots` names their columns.
using RowsTaker = std::function<void(std::span<const Slot> slots, StoredChunks rows)>;

/// Runs one after another, each on its graph. If the last only collects its rows, it gives `take` those that are ready
/// as it goes, and waits for it; the rest are left in its bridge.
void run_pipelines(std::span<const Pipeline> pipelines, Execution& execution, const RowsTaker* take = nullptr);

}  // namespace sheaf
