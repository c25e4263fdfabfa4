#include "plan/plan.h"

#include <algorithm>
#include <chrono>

#include "exec/apply.h"
#include "plan/lower_clauses.h"
#include "plan/rewrite.h"

namespace sheaf {
namespace {

/// Chunks with a column for each of `slots`, with the result's columns instead.
StoredChunks as_result(const Plan& plan, std::span<const Slot> slots, StoredChunks chunks) {
  if (std::ranges::equal(slots, plan.result_slots)) return chunks;
  boost::container::small_vector<std::size_t, 16> columns;
  for (const Slot slot : plan.result_slots) {
    columns.push_back(static_cast<std::size_t>(std::ranges::find(slots, slot) - slots.begin()));
  }
  for (StoredChunk& chunk : chunks) chunk = chunk.with_columns(columns);
  return chunks;
}

}  // namespace

Plan plan_query(logical::Query query, const GraphSchema& schema, const Settings& settings, PlanMode mode) {
  planner::Context context(std::move(query), schema, settings, mode);
  planner::rewrite_query(context);
  planner::lower_query(context);
  Plan plan = std::move(context.plan);
  plan.slot_count = context.query.slots.size();
  plan.batch_size = settings.batch_size;
  plan.threads = settings.threads;
  return plan;
}

ZonedDateTime current_time() {
  return {std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now()).time_since_epoch().count()};
}

std::vector<Chunk> run_plan(const Plan& plan, const GraphSnapshot& graph, std::span<const Value> parameters,
                            const WorkContext& work, ZonedDateTime now, const Chunk& input, const Chunk& constants,
                            std::span<const GraphSnapshot* const> other_graphs) {
  return load_all(run_plan_spilling(std::nullopt, plan, graph, parameters, work, now, input, constants, other_graphs));
}

StoredChunks run_plan_spilling(std::optional<std::string_view> spill_directory, const Plan& plan,
                               const GraphSnapshot& graph, std::span<const Value> parameters, const WorkContext& work,
                               ZonedDateTime now, const Chunk& input, const Chunk& constants,
                               std::span<const GraphSnapshot* const> other_graphs,
                               const std::function<void(StoredChunks)>* take) {
  std::optional<SpillSpace> spill;
  if (spill_directory && MemoryBudget::current() != nullptr) spill.emplace(*spill_directory, work.threads());
  std::vector<const GraphSnapshot*> graphs(other_graphs.begin(), other_graphs.end());
  if (!graphs.empty()) graphs.insert(graphs.begin(), &graph);
  Execution execution{.work = work,
                      .graph = graph,
                      .parameters = parameters,
                      .now = now,
                      .batch_size = plan.batch_size,
                      .slot_count = plan.slot_count,
                      .bridges = std::vector<std::shared_ptr<Bridge>>(plan.bridge_count),
                      .graphs = graphs,
                      .threads = std::min(plan.threads, work.threads()),
                      .spill = spill ? &*spill : nullptr};
  const auto offer = [&](std::optional<BridgeId> bridge, const std::vector<Slot>& slots, const Chunk& chunk) {
    if (!bridge) return;
    auto given = std::make_shared<RowsBridge>();
    given->slots = slots;
    if (chunk.size != 0) given->chunks.emplace_back(chunk);
    execution.bridges[*bridge] = std::move(given);
  };
  offer(plan.input, plan.input_slots, input);
  offer(plan.constants, plan.constant_slots, constants);
  for (const BridgeId bridge : plan.deferred) execution.bridges[bridge] = make_deferred();
  if (take != nullptr && !plan.pipelines.empty() && plan.pipelines.back().output == plan.result) {
    const RowsTaker taker = [&](std::span<const Slot> slots, StoredChunks rows) {
      (*take)(as_result(plan, slots, std::move(rows)));
    };
    run_pipelines(plan.pipelines, execution, &taker);
  } else {
    run_pipelines(plan.pipelines, execution);
  }
  if (spill && !plan.lines.empty() && plan.lines.back().counters) {
    plan.lines.back().counters->spilled_bytes += spill->bytes_written();
  }
  auto& rows = execution.bridge<RowsBridge>(plan.result);
  return as_result(plan, rows.slots, std::move(rows.chunks));
}

}  // namespace sheaf
