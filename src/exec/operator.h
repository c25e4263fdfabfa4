#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/scheduler.h"
#include "collection/spill.h"
#include "exec/batch.h"
#include "graph/snapshot.h"

namespace sheaf {

/// What one pipeline leaves for later ones: rows, a hash table, weights by node. Read-only once finished.
class Bridge {
 public:
  virtual ~Bridge() = default;
};
using BridgeId = std::uint32_t;

/// Materialized rows. Each chunk has a column for each of `slots`.
struct RowsBridge final : Bridge {
  std::vector<Slot> slots;
  StoredChunks chunks;  ///< None is empty; they may be of any size.
};

/// One run of a plan.
struct Execution {
  WorkContext work;
  const GraphSnapshot& graph;
  std::span<const Value> parameters;
  ZonedDateTime now;  ///< When the statement began.
  Row batch_size;     ///< The most rows that an operator puts in a new level. At least 2.
  std::size_t slot_count;
  std::vector<std::shared_ptr<Bridge>> bridges;
  /// All graphs of a plan that reads several. `graph` is that of the pipeline in hand.
  std::span<const GraphSnapshot* const> graphs;
  unsigned threads = 1;
  SpillSpace* spill = nullptr;  ///< Without one, what does not fit in memory fails.

  template <class T>
  [[nodiscard]] T& bridge(BridgeId id) const {
    return static_cast<T&>(*bridges[id]);
  }
};

/// The columns that the rows of one level see, for evaluating expressions there.
class LevelInputs final : public Inputs {
 public:
  LevelInputs(const Execution& execution, const Batch& batch, LevelId level) : batch_(batch), level_(level) {
    size = batch.levels[level].size;
    parameters = execution.parameters;
    graph = &execution.graph;
    now = execution.now;
  }
  [[nodiscard]] VectorPtr column(Slot slot, const Selection& rows) const override {
    return batch_.column_at(slot, level_, rows);
  }

 private:
  const Batch& batch_;
  LevelId level_;
};

/// Deals the numbered morsels of a pipeline's one parallel operator to its instances, each morsel to exactly one.
class Morsels {
 public:
  std::uint64_t claim() { return next_.fetch_add(1, std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> next_{0};
};

/// One thread's share of a pipeline.
struct Lane {
  Execution& execution;
  Morsels& morsels;
  /// The morsel in hand. Sorting output by it restores the order that one thread would have produced.
  std::uint64_t morsel = 0;
  /// While the operators of a subplan are made: the slot whose numbers must not fall within any one of its batches.
  std::optional<Slot> rising;
};

enum class Step : std::uint8_t {
  Output,      ///< A batch was produced; call `produce` again.
  LastOutput,  ///< A batch was produced, and the input is used up.
  NeedsInput,  ///< Nothing was produced, and the input is used up.
  Finished,    ///< Nothing was produced, and no later input would change that.
};

/// A state machine that one lane drives. It never loops over batches, waits, or knows of threads.
class Operator {
 public:
  virtual ~Operator() = default;
  /// Takes the next input, which is not `empty()`. It calls no provider.
  virtual void consume(Batch&& input) = 0;
  /// Does a bounded amount of work. `output` may come out empty. If it throws NotReady, it is called again.
  virtual Step produce(Batch& output) = 0;

  /// Whether it holds rows back until its input has ended.
  [[nodiscard]] virtual bool defers() const { return false; }
  /// Takes the place of `consume` for such an operator, after the last input. New input may follow once it is drained.
  virtual void end_input() {}
};

/// An operator that turns each batch into one batch.
class Transform : public Operator {
 public:
  void consume(Batch&& input) final { batch_ = std::move(input); }
  Step produce(Batch& output) final {
    apply(batch_);
    output = std::move(batch_);
    return Step::LastOutput;
  }

 protected:
  /// If it throws NotReady, `batch` must still stand for the same rows.
  virtual void apply(Batch& batch) = 0;

 private:
  Batch batch_;
};

/// The immutable description of an operator in a plan.
class OperatorPlan {
 public:
  virtual ~OperatorPlan() = default;
  [[nodiscard]] virtual std::unique_ptr<Operator> instantiate(Lane& lane) const = 0;
};
using OperatorPlanPtr = std::unique_ptr<const OperatorPlan>;

/// The plan of an operator that is constructed from a description and its lane.
template <class Op, class Spec>
OperatorPlanPtr plan_of(Spec spec) {
  struct Plan final : OperatorPlan {
    explicit Plan(Spec description) : spec(std::move(description)) {}
    [[nodiscard]] std::unique_ptr<Operator> instantiate(Lane& lane) const override {
      return std::make_unique<Op>(spec, lane);
    }
    Spec spec;
  };
  return std::make_unique<Plan>(std::move(spec));
}

/// One lane's partial state at the end of a pipeline. Sinks read columns only, so they never meet NotReady.
class Sink {
 public:
  virtual ~Sink() = default;
  virtual void consume(Batch&& input) = 0;
};

class SinkPlan {
 public:
  virtual ~SinkPlan() = default;
  /// Called once before the pipeline runs, for state that its lanes share. It is the pipeline's bridge until `finish`.
  [[nodiscard]] virtual std::shared_ptr<Bridge> prepare(Execution& /*execution*/) const { return nullptr; }
  /// `bridge` names what `prepare` made.
  [[nodiscard]] virtual std::unique_ptr<Sink> instantiate(Lane& lane, BridgeId bridge) const = 0;
  /// Merges the lanes' states, of which there is at least one, in parallel where that pays.
  [[nodiscard]] virtual std::shared_ptr<Bridge> finish(Execution& execution, BridgeId bridge,
                                                       std::span<std::unique_ptr<Sink>> lanes) const = 0;
};
using SinkPlanPtr = std::unique_ptr<const SinkPlan>;

}  // namespace sheaf
