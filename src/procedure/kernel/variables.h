#pragma once

#include <deque>
#include <mutex>

#include "procedure/kernel/active_set.h"
#include "procedure/kernel/aggregator.h"
#include "procedure/kernel/state.h"
#include "procedure/kernel/topology.h"

namespace sheaf::procedure {

/// A value as a vector of one row, made by the first thread to ask since it last changed.
class SharedValue {
 public:
  template <class Make>
  VectorPtr get(Make make) {
    const std::scoped_lock lock(mutex_);
    if (!single_) single_ = make();
    return single_;
  }
  /// Only while no other thread runs.
  void forget() { single_.reset(); }

 private:
  std::mutex mutex_;
  VectorPtr single_;
};

struct ScalarVariable {
  Value value;
  SharedValue vector;
};

struct AggregatorVariable {
  std::unique_ptr<EntryCodec> codec;
  bool per_node = false;
  std::unique_ptr<Aggregator> current;
  SharedValue global;

  [[nodiscard]] const AggregatorType& type() const { return codec->type(); }
  /// What reads see: while it is frozen, the states from before the changes that must not show yet.
  [[nodiscard]] const Aggregator& visible() const { return frozen_ ? *before_ : *current; }
  void freeze(const WorkContext& work) {
    if (!frozen_) current->copy_to(before_, work);
    frozen_ = true;
  }
  void thaw() {
    frozen_ = false;
    global.forget();
  }
  /// `+=`, `=` or `clear()` on the cells of the selected rows, at once. An error points at `span`.
  void update(Action action, const VectorPtr& operand, const Selection& rows, Cells cells, EntryCodec::Room& room,
              std::optional<Span> span) const;

 private:
  std::unique_ptr<Aggregator> before_;
  bool frozen_ = false;
};

/// The numbers that an expression gives for the edges of one adjacency.
struct EdgeWeights {
  TableId edges = 0;
  Direction direction = Direction::Forward;
  ExprPtr expr;        ///< The edge is its column 0.
  Buffer values;       ///< By position. Absent if one of them is null, is not finite, or fails.
  Word magnitude = 0;  ///< See `largest_magnitude`.
};

/// What the parts of the kernel share in one run. Only the thread that runs the procedure adds variables.
struct Variables {
  explicit Variables(Environment given);

  Environment environment;
  Execution execution;
  Topology topology;
  std::deque<EdgeWeights> weights;

  ScalarVariable& scalar(ScalarId id);
  AggregatorVariable& aggregator(AggregatorId id);
  ActiveSet& set(SetId id);

  /// A read, which has `arguments` in place of its own, tied to this run. With `at_once`, it sees an aggregator as it
  /// is even while that is frozen.
  ExprPtr bind(const Expr& read, std::vector<ExprPtr> arguments, bool at_once);
  ExprPtr resolve(const ExprPtr& expr);

  [[nodiscard]] bool allows(Switch which) const { return environment.settings.allows(which); }
  [[nodiscard]] Row batch_size() const { return environment.settings.batch_size; }

 private:
  std::deque<ScalarVariable> scalars_;
  std::deque<AggregatorVariable> aggregators_;
  std::deque<ActiveSet> sets_;
};

/// `error`, pointing at `span` unless it points somewhere already.
Error located(const Error& error, std::optional<Span> span);

}  // namespace sheaf::procedure
