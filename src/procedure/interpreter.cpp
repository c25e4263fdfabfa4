#include "procedure/interpreter.h"

#include <algorithm>
#include <chrono>
#include <map>

#include "plan/context.h"
#include "plan/plan.h"
#include "procedure/kernel/state.h"
#include "procedure/table.h"

namespace sheaf::procedure {
namespace {

enum class Flow : std::uint8_t { Next, Break, Continue, Return };

/// What a value takes beside itself.
std::size_t bytes_of(const Value& value) {
  std::size_t bytes = 0;
  const auto add = [&](const Value& part) { bytes += sizeof(Value) + bytes_of(part); };
  switch (value.type_id()) {
    case TypeId::String:
      return value.as<std::string>().size();
    case TypeId::Bytes:
      return value.as<Bytes>().data.size();
    case TypeId::List:
      std::ranges::for_each(value.as<List>(), add);
      break;
    case TypeId::Record:
      for (const auto& field : value.as<Record>()) add(field.second);
      break;
    case TypeId::Map:
      for (const auto& [key, item] : value.as<Map>()) {
        add(key);
        add(item);
      }
      break;
    default:
      break;
  }
  return bytes;
}

/// How many lists, records and maps lie within one another, but no more than `most`.
unsigned depth_of(const Value& value, unsigned most) {
  unsigned depth = 0;
  const auto add = [&](const Value& part) { depth = std::max(depth, 1 + depth_of(part, most - 1)); };
  if (most == 0) return 0;
  if (value.type_id() == TypeId::List) std::ranges::for_each(value.as<List>(), add);
  if (value.type_id() == TypeId::Record) {
    for (const auto& field : value.as<Record>()) add(field.second);
  }
  if (value.type_id() == TypeId::Map) {
    for (const auto& [key, item] : value.as<Map>()) {
      add(key);
      add(item);
    }
  }
  return depth;
}

bool is_true(const Value& truth) { return !truth.is_null() && truth.as<bool>(); }

class Interpreter {
 public:
  Interpreter(const Program& program, const Execution& caller, const RunSetting& setting)
      : program_(program),
        caller_(caller),
        setting_(setting),
        state_({.work = caller.work,
                .graph = caller.graph,
                .parameters = caller.parameters,
                .now = caller.now,
                .settings = setting.settings,
                .export_rows = [this](TableNumber table, Chunk rows) { tables_[table].append(std::move(rows)); },
                .log = setting.log}),
        prepared_(program.work_count) {
    for (const TableInfo& table : program.tables) tables_.emplace_back(table.row);
  }

  StoredChunks run(std::span<const Value> arguments) {
    for (ScalarId id = 0; id < arguments.size(); ++id) state_.set_scalar(id, arguments[id]);
    run(program_.statements);
    return std::move(results_);
  }

 private:
  struct Prepared {
    std::optional<ScalarExpression> expression;
    std::unique_ptr<const Plan> plan;
    Row input_rows = 0;
    std::unique_ptr<StepRunner> runner;
  };

  /// Lends a piece of work the lists that it reads.
  class Lists {
   public:
    Lists(Interpreter& run, const Work& work) : work_(work) {
      for (const ListRead& read : work.lists) {
        *read.list = list_of(read.is_set ? run.state_.members(read.variable) : run.tables_[read.variable].records());
      }
    }
    ~Lists() {
      for (const ListRead& read : work_.lists) read.list->reset();
    }
    Lists(const Lists&) = delete;
    Lists& operator=(const Lists&) = delete;

   private:
    const Work& work_;
  };

  Flow run(const Statements& statements) {
    for (const Statement& statement : statements) {
      const Flow flow = statement.counters == nullptr ? run(statement) : run_counted(statement);
      if (flow != Flow::Next) return flow;
    }
    return Flow::Next;
  }

  Flow run(const Statement& statement) {
    try {
      return std::visit([&](const auto& held) { return perform(held, statement.span); }, statement);
    } catch (const Error& error) {
      if (error.span() || error.ends_statement()) throw;
      throw Error(error.gqlstatus(), error.message(), statement.span, error.hint());
    }
  }

  Flow run_counted(const Statement& statement) {
    const auto start = std::chrono::steady_clock::now();
    const Flow flow = run(statement);
    ++statement.counters->rows;
    statement.counters->nanoseconds += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
    return flow;
  }

  Flow perform(const SetScalar& assignment, Span span) {
    Value value = evaluate(assignment.value);
    if (value.type_id() >= TypeId::String) charge(assignment.scalar, value, span);
    state_.set_scalar(assignment.scalar, std::move(value));
    return Flow::Next;
  }

  Flow perform(const Declare& declared, Span span) {
    state_.declare(declared.aggregator, declared.type, declared.per_node, evaluate(declared.start), span);
    return Flow::Next;
  }

  Flow perform(const Update& update, Span span) {
    const Value node = evaluate(update.node);
    const Value operand = evaluate(update.operand);
    if (!update.node) {
      state_.update(update.action, update.aggregator, operand, span);
    } else if (!node.is_null()) {
      state_.update(update.action, update.aggregator, operand, span, node.as<Element>().id);
    }
    return Flow::Next;
  }

  Flow perform(const ChangeSet& change, Span /*span*/) {
    if (change.other) {
      state_.assign_set(change.set, *change.other, change.adds);
      return Flow::Next;
    }
    const Value given = evaluate(change.nodes);
    if (!change.adds) state_.clear_set(change.set);
    if (given.is_null()) return Flow::Next;
    VectorBuilder nodes(TypeId::Node);
    if (given.type_id() == TypeId::List) {
      for (const Value& node : given.as<List>()) nodes.append(node);
    } else {
      nodes.append(given);
    }
    state_.add_to_set(change.set, nodes.finish());
    return Flow::Next;
  }

  Flow perform(const ClearTable& clear, Span /*span*/) {
    tables_[clear.table] = Table(program_.tables[clear.table].row);
    note_size(clear.table);
    return Flow::Next;
  }

  Flow perform(const ExportRow& row, Span /*span*/) {
    std::vector<Value> values;
    for (const Work& value : row.values) values.push_back(evaluate(value));
    tables_[row.table].append(values);
    note_size(row.table);
    return Flow::Next;
  }

  Flow perform(const LogLine& line, Span span) {
    std::string text;
    for (const Work& value : line.values) text += evaluate(value).to_string();
    if (line.level == "fatal") throw Error(status::procedure_failed, std::move(text), span);
    setting_.log(line.level, text);
    return Flow::Next;
  }

  Flow perform(const Choice& choice, Span /*span*/) {
    for (std::size_t i = 0; i < choice.bodies.size(); ++i) {
      if (i == choice.conditions.size() || is_true(evaluate(choice.conditions[i]))) return run(choice.bodies[i]);
    }
    return Flow::Next;
  }

  Flow perform(const Loop& loop, Span /*span*/) {
    while (is_true(evaluate(loop.condition))) {
      caller_.work.cancellation.check();
      if (!loop.progress.empty()) report_progress(evaluate(loop.progress[0]), evaluate(loop.progress[1]));
      const Flow flow = run(loop.body);
      if (flow == Flow::Return) return flow;
      if (flow == Flow::Break) break;
    }
    return Flow::Next;
  }

  static Flow perform(const Jump& jump, Span /*span*/) {
    if (jump.returns) return Flow::Return;
    return jump.breaks ? Flow::Break : Flow::Continue;
  }

  Flow perform(const Compute& compute, Span /*span*/) {
    const Lists lists(*this, compute.work);
    std::unique_ptr<StepRunner>& runner = prepared_[compute.work.number].runner;
    if (!runner) runner = std::make_unique<StepRunner>(compute.step, state_);
    if (compute.work.query) {
      StoredChunks matches = run_query(compute.work);
      auto next = matches.begin();
      runner->run([&]() -> std::optional<Chunk> {
        if (next == matches.end()) return std::nullopt;
        return std::exchange(*next++, {}).load();
      });
    } else {
      runner->run();
    }
    for (TableNumber table = 0; table < tables_.size(); ++table) note_size(table);
    return Flow::Next;
  }

  Flow perform(const RunQuery& query, Span /*span*/) {
    const Lists lists(*this, query.work);
    StoredChunks rows = run_query(query.work);
    if (!query.returns) return Flow::Next;
    results_ = std::move(rows);
    return Flow::Return;
  }

  Value evaluate(const std::optional<Work>& work) { return work ? evaluate(*work) : Value(); }

  Value evaluate(const Work& work) {
    const Lists lists(*this, work);
    if (work.query) return value_at(*run_query(work).front().column(0), 0);
    std::optional<ScalarExpression>& expression = prepared_[work.number].expression;
    if (!expression) expression.emplace(work.value, state_);
    return expression->evaluate();
  }

  StoredChunks run_query(const Work& work) {
    // A plan for far fewer input rows than there are is made again.
    constexpr Row most_growth = 64;
    Chunk input;
    if (work.input) input = {.size = (*work.input)->children[0]->size, .columns = (*work.input)->children};
    Prepared& prepared = prepared_[work.number];
    if (!prepared.plan || input.size / most_growth > prepared.input_rows) {
      logical::Query query = resolved(*work.query);
      if (query.input) query.input->estimated_rows = std::max<Row>(input.size, 1);
      prepared.input_rows = input.size;
      prepared.plan = std::make_unique<Plan>(
          plan_query(std::move(query), caller_.graph.schema(), setting_.settings, {.cautious = true}));
    }
    return run_plan_spilling(setting_.spill_directory, *prepared.plan, caller_.graph, caller_.parameters, caller_.work,
                             caller_.now, input);
  }

  logical::Query resolved(logical::Query query) {
    resolve(query.clauses);
    for (logical::Subquery& subquery : query.subqueries) resolve(subquery);
    for (logical::Output& output : query.outputs) output.value = state_.resolve(output.value);
    return query;
  }

  void resolve(logical::Clauses& clauses) {
    const auto tie = [&](ExprPtr& expr) {
      if (expr) expr = state_.resolve(expr);
    };
    for (logical::Clause& clause : clauses) {
      planner::for_each_own_expression(clause, tie);
      planner::for_each_body(clause, [&](logical::Clauses& body) { resolve(body); });
      if (auto* page = std::get_if<logical::Page>(&clause)) {
        tie(page->offset);
        tie(page->limit);
      }
    }
  }

  void note_size(TableNumber table) {
    state_.set_scalar(program_.tables[table].size, std::int64_t{tables_[table].size()});
  }

  void report_progress(const Value& done, const Value& total) const {
    if (done.is_null() || total.is_null() || done.as<std::int64_t>() < 0) return;
    caller_.work.cancellation.report_progress(done.as<std::int64_t>(), total.as<std::int64_t>());
  }

  /// Values lie outside the budget, and a loop can make one ever larger or deeper.
  void charge(ScalarId scalar, const Value& value, Span span) {
    constexpr unsigned deepest = 128;
    constexpr std::size_t uncounted_bytes = 1U << 16U;
    if (depth_of(value, deepest + 1) > deepest) {
      throw Error(status::limit_exceeded, "a value can have at most 128 levels of nesting", span);
    }
    charges_.erase(scalar);
    if (const std::size_t bytes = bytes_of(value); bytes > uncounted_bytes) charges_[scalar] = Buffer::of<char>(bytes);
  }

  const Program& program_;
  const Execution& caller_;
  const RunSetting& setting_;
  std::vector<Table> tables_;
  State state_;
  std::vector<Prepared> prepared_;
  std::map<ScalarId, Buffer> charges_;  // Never touched, so they take the budget but no memory.
  StoredChunks results_;
};

}  // namespace

StoredChunks run_program(const Program& program, std::span<const Value> arguments, const Execution& caller,
                         const RunSetting& setting) {
  return Interpreter(program, caller, setting).run(arguments);
}

}  // namespace sheaf::procedure
