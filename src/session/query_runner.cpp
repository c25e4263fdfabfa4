#include "session/query_runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <limits>

#include "session/reports.h"
#include "session/table_input.h"

namespace sheaf {
namespace {

/// A plan for far fewer input rows than there are is made again.
bool suits(const PreparedStage& stage, const GraphSnapshot& graph, Row input_rows) {
  constexpr Row most_growth = 64;
  return stage.shape == graph.shape_id() && input_rows / most_growth <= stage.input_rows;
}

Chunk join(std::vector<Chunk> chunks, std::span<const Field> fields) {
  if (chunks.size() == 1) return std::move(chunks.front());
  std::uint64_t size = 0;
  for (const Chunk& chunk : chunks) size += chunk.size;
  if (size >= no_row) {
    throw Error(status::limit_exceeded, fmt::format("a write can take at most {} rows", no_row - 1));
  }
  Chunk joined{.size = static_cast<Row>(size), .columns = {}};
  for (std::size_t column = 0; column < fields.size() && size != 0; ++column) {
    std::vector<VectorPtr> parts;
    for (Chunk& chunk : chunks) parts.push_back(std::move(chunk.columns[column]));
    joined.columns.push_back(flatten(make_concat(fields[column].type, std::move(parts))));
  }
  return joined;
}

/// One run of a query. Each stage reads the graph as the writes before it left it, and all its rows are there before
/// its own write begins, so no write sees its own effects.
class QueryRun {
 public:
  QueryRun(StatementContext& context, PreparedQuery& query, bool profile)
      : context_(context), query_(query), profile_(profile) {}

  std::shared_ptr<const ResultData> run() {
    if (query_.query.writes()) context_.transaction();
    for (std::size_t index = 0; index < query_.query.size(); ++index) {
      std::shared_ptr<const GraphSnapshot> graph = context_.graph();
      if (index >= query_.stages.size() || !suits(*query_.stages[index], *graph, rows_.size)) {
        prepare(index, *graph, false);
      }
      std::vector<Chunk> chunks = read(index, *graph);
      const std::shared_ptr<const PreparedStage>& stage = query_.stages[index];
      if (!stage->write) return result(stage, std::move(chunks), std::move(graph));
      write(*stage, stage->plan ? join(std::move(chunks), stage->plan->fields) : Chunk{.size = 1, .columns = {}});
      if (!stage->write->kept.empty()) lenders_.push_back(std::move(graph));
    }
    static const auto none = std::make_shared<const ResultData>();
    return none;
  }

  /// Plans every stage on the graph as it is.
  void explain() {
    const std::shared_ptr<const GraphSnapshot> graph = context_.graph();
    rows_.size = 1;
    for (std::size_t index = 0; index < query_.query.size(); ++index) {
      prepare(index, *graph, false);
      if (const auto& plan = query_.stages[index]->plan; plan && !plan->lines.empty()) {
        rows_.size = static_cast<Row>(std::min<double>(plan->lines.back().estimated_rows, no_row));
      }
    }
  }

  [[nodiscard]] Result report() const {
    std::vector<PlanLine> lines;
    std::vector<std::string> declined;
    for (std::size_t index = 0; index < query_.stages.size(); ++index) {
      const PreparedStage& stage = *query_.stages[index];
      const std::size_t before = lines.empty() ? 0 : lines.back().pipeline;
      if (stage.plan) {
        for (const PlanLine& line : stage.plan->lines) lines.emplace_back(line).pipeline += before;
        declined.insert(declined.end(), stage.plan->declined.begin(), stage.plan->declined.end());
      }
      if (!stage.write) continue;
      lines.push_back({.pipeline = (lines.empty() ? 0 : lines.back().pipeline) + 1,
                       .name = stage.write->name,
                       .detail = stage.write->detail,
                       .estimated_rows = stage.plan ? lines.back().estimated_rows : 1,
                       .counters = profile_ ? write_counters_[index] : nullptr});
    }
    return report_plan(lines, declined);
  }

 private:
  void prepare(std::size_t index, const GraphSnapshot& graph, bool cautious) {
    const GraphSchema& schema = graph.schema();
    query_.stages.resize(index);
    gql::Stage bound = query_.query.bind(
        index, index == 0 ? std::span<const gql::Carried>() : query_.stages.back()->carried, schema, query_.parameters);
    auto stage = std::make_shared<PreparedStage>(graph.shape_id(), rows_.size, cautious, std::nullopt,
                                                 std::move(bound.write), std::move(bound.carried));
    logical::Query& reads = bound.query;
    if (reads.input) reads.input->estimated_rows = std::max<Row>(rows_.size, 1);
    if (!stage->write || reads.input || !reads.clauses.empty() || !reads.outputs.empty()) {
      stage->plan =
          plan_query(std::move(reads), schema, context_.session.settings, {.cautious = cautious, .profile = profile_});
    }
    query_.stages.push_back(std::move(stage));
  }

  std::vector<Chunk> read(std::size_t index, const GraphSnapshot& graph) {
    const std::optional<Plan>& plan = query_.stages[index]->plan;
    if (!plan) return {};
    try {
      return run_plan(*plan, graph, context_.values(), context_.work, context_.now(), rows_);
    } catch (const Error& error) {
      if (!plan->speculative || query_.stages[index]->cautious || !error.gqlstatus().starts_with("22")) throw;
    }
    // The cautious plan decides. It is kept only if it shows that the error came of speculation.
    const std::shared_ptr<const PreparedStage> speculative = query_.stages[index];
    prepare(index, graph, true);
    try {
      return read(index, graph);
    } catch (...) {
      query_.stages[index] = speculative;
      throw;
    }
  }

  void write(const PreparedStage& stage, Chunk rows) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = profile_ ? Clock::now() : Clock::time_point();
    if (rows.size == 0) {
      rows_ = {};
    } else {
      rows_ = apply_write(*stage.write, std::move(rows), context_.values(), context_.writer(), context_.work);
    }
    if (!profile_) return;
    const auto& counters = write_counters_.emplace_back(std::make_shared<Counters>());
    counters->rows = rows_.size;
    counters->nanoseconds = std::chrono::nanoseconds(Clock::now() - start).count();
  }

  std::shared_ptr<const ResultData> result(const std::shared_ptr<const PreparedStage>& stage, std::vector<Chunk> chunks,
                                           std::shared_ptr<const void> lender) {
    const std::vector<Field>& fields = stage->plan->fields;
    if (fields.empty()) chunks.clear();
    if (!lenders_.empty()) {
      lenders_.push_back(std::move(lender));
      lender = std::make_shared<decltype(lenders_)>(std::move(lenders_));
    }
    return std::make_shared<ResultData>(std::move(lender), context_.resources,
                                        std::shared_ptr<const std::vector<Field>>(stage, &fields), std::move(chunks));
  }

  StatementContext& context_;
  PreparedQuery& query_;
  bool profile_;
  std::vector<std::shared_ptr<const void>> lenders_;  // The snapshots that `rows_` may borrow from.
  Chunk rows_;                                        // What the last write passed on.
  std::vector<std::shared_ptr<Counters>> write_counters_;
};

}  // namespace

PreparedQuery prepare_query(const StatementContext& context, gql::ast::Clauses clauses) {
  return {.query = gql::StagedQuery(std::move(clauses)),
          .graph_name = context.graph_name,
          .parameters = describe_parameters(context.parameters),
          .stages = {}};
}

std::shared_ptr<const ResultData> run_query(StatementContext& context, PreparedQuery& query) {
  return QueryRun(context, query, false).run();
}

Result perform(StatementContext& context, gql::Query query, std::string_view cache_key) {
  if (read_tables(context, query.clauses)) cache_key = {};
  PreparedQuery prepared = prepare_query(context, std::move(query.clauses));
  if (query.mode == gql::QueryMode::Run) {
    Result result(run_query(context, prepared));
    if (!cache_key.empty()) context.session.plans.add(cache_key, std::move(prepared));
    return result;
  }
  const bool profile = query.mode == gql::QueryMode::Profile;
  QueryRun run(context, prepared, profile);
  if (profile) {
    run.run();
  } else {
    run.explain();
  }
  return run.report();
}

}  // namespace sheaf
