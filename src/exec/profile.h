#pragma once

#include <atomic>
#include <cstdint>

#include "exec/operator.h"

namespace sheaf {

/// What an operator or a sink did, summed over its lanes.
struct Counters {
  std::atomic<std::uint64_t> rows{0};  ///< Active rows of one level of its outputs, whatever their weights.
  std::atomic<std::uint64_t> batches{0};
  std::atomic<std::uint64_t> nanoseconds{0};
  std::atomic<std::uint64_t> spilled_bytes{0};  ///< By the whole plan, on its last line.
};

/// The same operator or sink, counting into `counters`, which must outlive it.
OperatorPlanPtr profiled(OperatorPlanPtr plan, LevelId counted_level, Counters& counters);
SinkPlanPtr profiled(SinkPlanPtr plan, Counters& counters);

}  // namespace sheaf
