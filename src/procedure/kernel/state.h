#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/scheduler.h"
#include "graph/snapshot.h"
#include "plan/settings.h"
#include "procedure/kernel/step.h"

namespace sheaf::procedure {

/// What one run of a procedure works with. All of it outlives the run.
struct Environment {
  WorkContext work;
  const GraphSnapshot& graph;
  std::span<const Value> parameters;
  ZonedDateTime now;
  Settings settings;
  /// Takes what blocks EXPORT, on the thread that runs the step. The chunks are not empty, and may be of any size.
  std::function<void(std::uint32_t table, Chunk rows)> export_rows;
  /// Takes what blocks log below `fatal`, on the thread that runs the step.
  std::function<void(std::string_view level, std::string_view message)> log;
};

struct Variables;

/// The variables of one run. One thread calls it. Nothing in the kernel throws NotReady: it waits.
class State {
 public:
  explicit State(Environment environment);
  ~State();
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  /// Null until it is set. `value` is null or has the type that the scalar is read as.
  void set_scalar(ScalarId scalar, Value value);
  [[nodiscard]] const Value& scalar(ScalarId scalar) const;

  /// Makes the aggregator, or resets it if its declaration is reached again. `start` is the value of a
  /// `make_operand`, or null for one that is not plain.
  void declare(AggregatorId aggregator, const AggregatorType& type, bool per_node, const Value& start,
               std::optional<Span> span = std::nullopt);
  /// `+=`, `=` or `clear()` outside PER blocks, with the value of a `make_operand`. It shows at once. `node` is the id
  /// of a node, for a node aggregator.
  void update(Action action, AggregatorId aggregator, const Value& operand, std::optional<Span> span = std::nullopt,
              std::optional<ElementId> node = std::nullopt);

  /// A set is empty until something is put in it.
  void clear_set(SetId set);
  /// `SET set = other` and `SET set |= other`.
  void assign_set(SetId set, SetId other, bool adds);
  /// Adds the nodes of a NODE vector, all of whose rows have meaning. Nulls are skipped.
  void add_to_set(SetId set, const VectorPtr& nodes);
  /// A NODE vector, in rising order.
  [[nodiscard]] VectorPtr members(SetId set) const;

  /// `expr` with its reads tied to this run, for an Evaluator or for the planner. They see the variables as they are
  /// when evaluated, so the result and its Evaluator may be kept for the whole run.
  [[nodiscard]] ExprPtr resolve(const ExprPtr& expr);

  [[nodiscard]] Variables& variables() { return *variables_; }

 private:
  std::unique_ptr<Variables> variables_;
};

/// An expression that reads no column, for use outside PER blocks. Make it once in a run: it is then quick enough for
/// the conditions and counters of a loop of many supersteps.
class ScalarExpression {
 public:
  /// `expr` is not resolved.
  ScalarExpression(const ExprPtr& expr, State& state);
  ScalarExpression(ScalarExpression&&) noexcept;
  ScalarExpression& operator=(ScalarExpression&&) noexcept;
  ~ScalarExpression();

  Value evaluate();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// Runs one step, any number of times. Make it once in a run, when the step is first reached: it keeps its analysis,
/// its evaluators and its buffers. After an error, the state is fit only to be destroyed.
class StepRunner {
 public:
  /// The step's expressions are not resolved. Both arguments outlive the runner.
  StepRunner(const MatchStep& step, State& state);
  ~StepRunner();
  StepRunner(const StepRunner&) = delete;
  StepRunner& operator=(const StepRunner&) = delete;

  /// Matches the step's own pattern.
  void run();
  /// Takes matches from `next`, until it gives nothing. Each chunk has the step's `columns`. Changes to the state may
  /// show from the first call on, so the matches must not depend on it any more.
  void run(const std::function<std::optional<Chunk>()>& next);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sheaf::procedure
