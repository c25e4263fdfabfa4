#include "session/query_runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <map>

#include "gql/procedure/catalog.h"
#include "session/references.h"
#include "session/reports.h"
#include "session/table_input.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

using Snapshot = std::shared_ptr<const GraphSnapshot>;
using StepKind = gql::Step::Kind;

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

/// The graphs that one stage is bound to.
class StageGraphs final : public gql::GraphSource {
 public:
  StageGraphs(StatementContext& context, PreparedQuery& query, gql::QueryMode mode)
      : context_(context), query_(query), mode_(mode) {}

  std::string resolve(const gql::ast::GraphExpr& graph) override {
    query_.is_fixed &= is_fixed(graph);
    std::string name = sheaf::resolve(context_, graph);
    about(graph, [&] { return snapshot_of(name); });
    return name;
  }

  const GraphSchema& schema_of(const std::string& graph) override { return snapshot_of(graph)->schema(); }

  const Procedure& callee(const gql::ast::NamedCall& call) override {
    if (!procedures) {
      procedures = std::make_shared<gql::ProcedureCatalog>(
          gql::ProcedureCatalog::Setting{.stored = context_.catalog()->procedures,
                                         .settings = context_.session.settings,
                                         .spill_directory = context_.resources->spill_directory,
                                         .mode = mode_});
    }
    if (!call.block) return procedures->find(call.procedure);
    query_.is_fixed = false;  // Its columns may depend on the values of parameters.
    return procedures->bind_block(call.block, schema_of(query_.graph_name), query_.parameters, context_.values());
  }

  const Snapshot& snapshot_of(const std::string& graph) {
    const auto known = snapshots_.find(graph);
    return known != snapshots_.end() ? known->second : snapshots_.emplace(graph, context_.graph(graph)).first->second;
  }

  std::shared_ptr<gql::ProcedureCatalog> procedures;

 private:
  StatementContext& context_;
  PreparedQuery& query_;
  gql::QueryMode mode_;
  std::map<std::string, Snapshot> snapshots_;
};

std::uint64_t changes_per_row(const Write& write) {
  return std::visit(Overloaded{[](const UpdateElements& update) { return update.updates.size(); },
                               [](const auto& other) { return other.elements.size(); }},
                    write.change);
}

/// What the steps so far have left.
struct WorkingTable {
  std::shared_ptr<const gql::Handover> variables;
  Chunk rows;
  Chunk constants{.size = 1};
};

/// The rows that the body of a Call gives, run after run. Their types can change as the writes shape the schema.
class CallResults {
 public:
  /// `body` has no columns after FINISH.
  void add(const WorkingTable& body, Row outer_row, bool optional) {
    const std::vector<gql::Carried> none;
    const std::vector<gql::Carried>& given = body.variables->columns ? *body.variables->columns : none;
    make_room_for(given);
    const Row found = given.empty() ? 0 : body.rows.size;
    const Row rows = std::max<Row>(found, given.empty() || optional ? 1 : 0);
    if (outer_rows_.size() + rows >= no_row) {
      throw Error(status::limit_exceeded, fmt::format("a CALL that writes can give at most {} rows", no_row - 1));
    }
    outer_rows_.insert(outer_rows_.end(), rows, outer_row);
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (found != 0) values_[i].append(body.rows.columns[i], Selection::all(found));
      values_[i].append_nulls(rows - found);
    }
  }

  void make_room_for(std::span<const gql::Carried> given) {
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (i == columns.size()) {
        columns.push_back(given[i]);
        values_.emplace_back(given[i].type);
      } else if (given[i].type != columns[i].type) {
        columns[i].type = common_type(columns[i].type, given[i].type);
        const VectorPtr earlier = std::exchange(values_[i], VectorBuilder(columns[i].type)).finish();
        values_[i].append(earlier, Selection::all(earlier->size));
      }
    }
  }

  Chunk joined_with(const Chunk& outer) {
    Chunk rows{.size = static_cast<Row>(outer_rows_.size())};
    if (rows.size == 0) return rows;
    for (const VectorPtr& column : outer.columns) rows.columns.push_back(gather(column, outer_rows_));
    for (VectorBuilder& column : values_) rows.columns.push_back(column.finish());
    return rows;
  }

  std::vector<gql::Carried> columns;

 private:
  Array<Row> outer_rows_;
  std::vector<VectorBuilder> values_;
};

/// One run of a query. Each stage reads the graph as the writes before it left it, and all its rows are there before
/// its own write begins, so no write sees its own effects.
class QueryRun {
 public:
  QueryRun(StatementContext& context, PreparedQuery& query, gql::QueryMode mode, const ResultSink* sink = nullptr)
      : context_(context), query_(query), mode_(mode), profile_(mode == gql::QueryMode::Profile), sink_(sink) {
    for (std::size_t i = 0; profile_ && i < query.stages.size(); ++i) {
      write_counters_.push_back(std::make_shared<Counters>());
    }
  }

  std::shared_ptr<const ResultData> run() {
    if (query_.query.writes()) context_.start_writing();
    WorkingTable table{.variables = query_.start, .rows = {.size = 1}};
    run_block(query_.query.block(), table);
    static const auto none = std::make_shared<const ResultData>();
    if (!result_) return none;
    return std::move(result_);
  }

  /// Plans every stage on the graph as it is.
  void explain() {
    WorkingTable table{.variables = query_.start, .rows = {.size = 1}};
    plan_block(query_.query.block(), table);
  }

  [[nodiscard]] Result report() const {
    std::vector<PlanLine> lines;
    std::vector<std::string> declined;
    for (std::size_t index = 0; index < query_.stages.size(); ++index) {
      if (!query_.stages[index]) continue;
      const PreparedStage& stage = *query_.stages[index];
      const std::size_t before = lines.empty() ? 0 : lines.back().pipeline;
      if (stage.plan) {
        for (const PlanLine& line : stage.plan->lines) {
          lines.emplace_back(line).pipeline += before;
          if (line.name == "Procedure") lines.append_range(stage.procedures->outline(lines.back()));
        }
        declined.insert(declined.end(), stage.plan->declined.begin(), stage.plan->declined.end());
      }
      if (!stage.write) continue;
      lines.push_back({.pipeline = (lines.empty() ? 0 : lines.back().pipeline) + 1,
                       .name = stage.write->name,
                       .detail = stage.write->detail,
                       .estimated_rows = stage.plan && !lines.empty() ? lines.back().estimated_rows : 1,
                       .counters = profile_ ? write_counters_[index] : nullptr});
    }
    return report_plan(lines, declined);
  }

 private:
  /// A block that ends in a write leaves no columns.
  static void forget_columns(const gql::Block& block, WorkingTable& table) {
    static const auto nothing = std::make_shared<const gql::Handover>();
    if (block.steps.back().kind != StepKind::Result) table.variables = nothing;
  }

  void plan_block(const gql::Block& block, WorkingTable& table) {
    for (const gql::Step& step : block.steps) {
      if (step.kind == StepKind::Call) {
        plan_call(block, step, table);
        continue;
      }
      keep_prepared(block, step, *context_.graph(table.variables->element_graph), table);
      const PreparedStage& stage = *query_.stages[step.stage];
      table.variables = stage.next;
      if (step.kind != StepKind::Define && stage.plan && !stage.plan->lines.empty()) {
        table.rows.size = static_cast<Row>(std::min<double>(stage.plan->lines.back().estimated_rows, no_row));
      }
    }
    forget_columns(block, table);
  }

  void plan_call(const gql::Block& block, const gql::Step& call, WorkingTable& table) {
    WorkingTable inner{
        .variables = std::make_shared<gql::Handover>(gql::enter_call(block, call, *table.variables).handover),
        .rows = {.size = call.at_once ? table.rows.size : 1}};
    plan_block(*call.body, inner);
    table.variables = std::make_shared<gql::Handover>(
        gql::leave_call(block, call, *table.variables, inner.variables->columns.value_or(std::vector<gql::Carried>())));
  }

  void run_block(const gql::Block& block, WorkingTable& table) {
    for (const gql::Step& step : block.steps) {
      if (step.kind != StepKind::Call) {
        run_stage(block, step, table);
      } else if (table.rows.size == 0) {
        plan_call(block, step, table);
      } else {
        run_call(block, step, table);
      }
    }
    if (block.is_body) forget_columns(block, table);
  }

  /// The body runs for one row after another, and sees what it wrote for those before, unless that cannot matter.
  void run_call(const gql::Block& block, const gql::Step& call, WorkingTable& table) {
    gql::CallInputs inputs = gql::enter_call(block, call, *table.variables);
    WorkingTable start{.variables = std::make_shared<gql::Handover>(std::move(inputs.handover)), .rows = {.size = 1}};
    for (const std::size_t constant : inputs.constants)
      start.constants.columns.push_back(table.constants.columns[constant]);
    CallResults results;
    if (call.at_once) {
      start.rows.size = table.rows.size;
      for (const std::size_t column : inputs.columns) start.rows.columns.push_back(table.rows.columns[column]);
      run_block(*call.body, start);
    } else {
      const std::size_t lenders = lenders_.size();
      for (Row row = 0; row < table.rows.size; ++row) {
        context_.work.cancellation.check();
        WorkingTable inner = start;
        for (const std::size_t column : inputs.columns) {
          inner.constants.columns.push_back(gather(table.rows.columns[column], {&row, 1}));
        }
        run_block(*call.body, inner);
        results.add(inner, row, std::get<gql::ast::Call>(block.clauses[call.begin]).optional);
        lenders_.resize(lenders);
      }
      table.rows = results.joined_with(table.rows);
    }
    table.variables = std::make_shared<gql::Handover>(gql::leave_call(block, call, *table.variables, results.columns));
  }

  void run_stage(const gql::Block& block, const gql::Step& step, WorkingTable& table) {
    Snapshot graph = context_.graph(table.variables->element_graph);
    keep_prepared(block, step, *graph, table);
    const std::shared_ptr<const PreparedStage>& stage = query_.stages[step.stage];
    StoredChunks chunks = read(block, step, graph, table);
    if (step.kind == StepKind::Result && !block.is_body) {
      result_ = result_of(stage, std::move(chunks), std::move(graph));
      return;
    }

    Chunk rows = stage->plan ? join(load_all(std::move(chunks)), stage->plan->fields) : Chunk{.size = 1};
    if (step.kind == StepKind::Define) {
      table.constants.columns.push_back(rows.columns[0]);
    } else {
      table.rows = stage->write ? write(*stage, step, std::move(rows)) : std::move(rows);
      table.constants.columns.resize(stage->next->constants.size());
    }
    table.variables = stage->next;
    if (!stage->write || !stage->write->kept.empty()) lenders_.push_back(std::move(graph));
  }

  void keep_prepared(const gql::Block& block, const gql::Step& step, const GraphSnapshot& graph,
                     const WorkingTable& table) {
    const std::shared_ptr<const PreparedStage>& stage = query_.stages[step.stage];
    if (!stage || !suits(*stage, graph, table)) prepare(block, step, table, false);
  }

  /// A plan for far fewer input rows than there are is made again.
  bool suits(const PreparedStage& stage, const GraphSnapshot& graph, const WorkingTable& table) {
    constexpr Row most_growth = 64;
    return stage.shape == graph.shape_id() && table.rows.size / most_growth <= stage.input_rows &&
           (stage.input == table.variables || *stage.input == *table.variables) &&
           (!stage.procedures || stage.procedures->has_stored(context_.catalog()->procedures)) &&
           std::ranges::all_of(stage.other_shapes, [&](const auto& other) {
             return context_.graph(other.first)->shape_id() == other.second;
           });
  }

  void prepare(const gql::Block& block, const gql::Step& step, const WorkingTable& table, bool cautious) {
    StageGraphs graphs(context_, query_, mode_);
    gql::Stage bound = gql::bind_stage(block, step, *table.variables, graphs, query_.parameters);
    const GraphSnapshot& graph = *graphs.snapshot_of(table.variables->element_graph);
    auto stage =
        std::make_shared<PreparedStage>(PreparedStage{.input = table.variables,
                                                      .shape = graph.shape_id(),
                                                      .input_rows = table.rows.size,
                                                      .cautious = cautious,
                                                      .procedures = graphs.procedures,
                                                      .write = std::move(bound.write),
                                                      .next = std::make_shared<gql::Handover>(std::move(bound.next))});
    for (const std::string& name : bound.other_graphs) {
      stage->other_shapes.emplace_back(name, graphs.snapshot_of(name)->shape_id());
    }
    logical::Query& reads = bound.query;
    if (reads.input) reads.input->estimated_rows = std::max<Row>(table.rows.size, 1);
    if (!stage->write || reads.input || !reads.clauses.empty() || !reads.outputs.empty()) {
      stage->plan = plan_query(std::move(reads), graph.schema(), context_.session.settings,
                               {.cautious = cautious, .profile = profile_});
    }
    query_.stages[step.stage] = std::move(stage);
  }

  StoredChunks read(const gql::Block& block, const gql::Step& step, const Snapshot& graph, const WorkingTable& table) {
    const std::shared_ptr<const PreparedStage> stage = query_.stages[step.stage];
    if (!stage->plan) return {};
    std::vector<const GraphSnapshot*> others;
    for (const auto& [name, shape] : stage->other_shapes) {
      Snapshot other = context_.graph(name);
      others.push_back(other.get());
      lenders_.push_back(std::move(other));
    }
    const bool may_retry = stage->plan->speculative && !stage->cautious;
    std::function<void(StoredChunks)> take;
    if (sink_ != nullptr && !may_retry && !query_.query.writes() && !stage->plan->fields.empty()) {
      take = [&](StoredChunks part) { (*sink_)(Result(result_of(stage, std::move(part), graph))); };
    }
    try {
      const gql::LogDelivery log(stage->procedures.get(), context_.work.cancellation);
      return run_plan_spilling(context_.resources->spill_directory, *stage->plan, *graph, context_.values(),
                               context_.work, context_.now(), table.rows, table.constants, others,
                               take ? &take : nullptr);
    } catch (const Error& error) {
      if (!may_retry || !error.gqlstatus().starts_with("22")) throw;
    }
    // The cautious plan decides. It is kept only if it shows that the error came of speculation.
    prepare(block, step, table, true);
    try {
      return read(block, step, graph, table);
    } catch (...) {
      query_.stages[step.stage] = stage;
      throw;
    }
  }

  Chunk write(const PreparedStage& stage, const gql::Step& step, Chunk rows) {
    using Clock = std::chrono::steady_clock;
    if (rows.size == 0) return {};
    const Clock::time_point start = profile_ ? Clock::now() : Clock::time_point();
    context_.session.changes = context_.session.changes.value_or(0) + rows.size * changes_per_row(*stage.write);
    rows = apply_write(*stage.write, std::move(rows), context_.values(), context_.writer(stage.next->working_graph),
                       context_.work);
    if (profile_) {
      write_counters_[step.stage]->rows += rows.size;
      write_counters_[step.stage]->nanoseconds += std::chrono::nanoseconds(Clock::now() - start).count();
    }
    return rows;
  }

  [[nodiscard]] std::shared_ptr<const ResultData> result_of(const std::shared_ptr<const PreparedStage>& stage,
                                                            StoredChunks chunks,
                                                            std::shared_ptr<const void> lender) const {
    const std::vector<Field>& fields = stage->plan->fields;
    if (fields.empty()) chunks.clear();
    if (!lenders_.empty()) {
      auto all = std::make_shared<decltype(lenders_)>(lenders_);
      all->push_back(std::move(lender));
      lender = std::move(all);
    }
    return std::make_shared<ResultData>(std::move(lender), context_.resources,
                                        std::shared_ptr<const std::vector<Field>>(stage, &fields), std::move(chunks));
  }

  StatementContext& context_;
  PreparedQuery& query_;
  gql::QueryMode mode_;
  bool profile_;
  const ResultSink* sink_;
  std::vector<std::shared_ptr<const void>> lenders_;       // The snapshots that the working table may borrow from.
  std::vector<std::shared_ptr<Counters>> write_counters_;  // By stage.
  std::shared_ptr<const ResultData> result_;
};

}  // namespace

PreparedQuery prepare_query(const StatementContext& context, gql::ast::Clauses clauses) {
  PreparedQuery query{.query = gql::StagedQuery(std::move(clauses)),
                      .graph_name = context.graph_name,
                      .parameters = describe_parameters(context.parameters),
                      .start = std::make_shared<gql::Handover>(
                          gql::Handover{.working_graph = context.graph_name, .element_graph = context.graph_name})};
  query.stages.resize(query.query.stage_count());
  return query;
}

std::shared_ptr<const ResultData> run_query(StatementContext& context, PreparedQuery& query, const ResultSink* sink) {
  return QueryRun(context, query, gql::QueryMode::Run, sink).run();
}

void plan_stages(StatementContext& context, PreparedQuery& query) {
  QueryRun(context, query, gql::QueryMode::Explain).explain();
}

Result run_to_result(StatementContext& context, const std::shared_ptr<const Plan>& plan, Snapshot graph) {
  StoredChunks chunks = run_plan_spilling(context.resources->spill_directory, *plan, *graph, context.values(),
                                          context.work, context.now());
  return Result(std::make_shared<ResultData>(std::move(graph), context.resources,
                                             std::shared_ptr<const std::vector<Field>>(plan, &plan->fields),
                                             std::move(chunks)));
}

Result perform(StatementContext& context, gql::Query query, std::string_view cache_key, const ResultSink* sink) {
  if (read_tables(context, query.clauses)) cache_key = {};
  PreparedQuery prepared = prepare_query(context, std::move(query.clauses));
  if (query.mode == gql::QueryMode::Run) {
    Result result(run_query(context, prepared, sink));
    if (!cache_key.empty() && prepared.is_fixed) context.session.plans.add(cache_key, std::move(prepared));
    return result;
  }
  QueryRun run(context, prepared, query.mode);
  if (query.mode == gql::QueryMode::Profile) {
    run.run();
  } else {
    run.explain();
  }
  return run.report();
}

}  // namespace sheaf
