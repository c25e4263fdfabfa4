#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "exec/pipeline.h"
#include "exec/profile.h"
#include "plan/logical.h"
#include "plan/settings.h"

namespace sheaf {

/// An operator or a sink, as EXPLAIN and PROFILE show it.
struct PlanLine {
  std::size_t pipeline = 0;
  unsigned depth = 0;  ///< Of subplans.
  std::string name;
  std::string detail;
  double estimated_rows = 0;
  std::shared_ptr<Counters> counters;  ///< Only in a plan for PROFILE.
};

/// How to answer one query on one snapshot. Immutable, so any number of executions may share it.
struct Plan {
  std::vector<Pipeline> pipelines;  ///< In the order in which they run.
  std::size_t slot_count = 0;
  BridgeId bridge_count = 0;
  std::optional<BridgeId> input;  ///< If the query has one.
  std::vector<Slot> input_slots;
  std::optional<BridgeId> constants;  ///< If the query has any.
  std::vector<Slot> constant_slots;
  std::vector<BridgeId> deferred;  ///< Of the subqueries that run once, when a row first needs them.
  BridgeId result = 0;
  std::vector<Slot> result_slots;
  std::vector<Field> fields;
  Row batch_size = 0;
  unsigned threads = 1;

  /// It may evaluate an expression on rows that do not reach it as written. Its answers hold, but after a data
  /// exception the cautious plan must decide.
  bool speculative = false;

  std::vector<PlanLine> lines;
  std::vector<std::string> declined;  ///< Why fast paths were not taken.
};

struct PlanMode {
  bool cautious = false;
  bool profile = false;
};

Plan plan_query(logical::Query query, const GraphSchema& schema, const Settings& settings, PlanMode mode = {});

ZonedDateTime current_time();

/// Chunks with a column for each of `plan.fields`. They may borrow from `graph` and from `input`, which has a column
/// for each of `plan.input_slots`; `constants` has one row, for `plan.constant_slots`.
std::vector<Chunk> run_plan(const Plan& plan, const GraphSnapshot& graph, std::span<const Value> parameters,
                            const WorkContext& work, ZonedDateTime now = current_time(), const Chunk& input = {},
                            const Chunk& constants = {}, std::span<const GraphSnapshot* const> other_graphs = {});

/// The same, but what does not fit in memory goes to temporary files in `spill_directory`, or in the system's if that
/// is empty. Without one nothing spills. If there is a `take`, it may get the first rows while the plan runs, and only
/// the rest are returned.
StoredChunks run_plan_spilling(std::optional<std::string_view> spill_directory, const Plan& plan,
                               const GraphSnapshot& graph, std::span<const Value> parameters, const WorkContext& work,
                               ZonedDateTime now, const Chunk& input = {}, const Chunk& constants = {},
                               std::span<const GraphSnapshot* const> other_graphs = {},
                               const std::function<void(StoredChunks)>* take = nullptr);

}  // namespace sheaf
