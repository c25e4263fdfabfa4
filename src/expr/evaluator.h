#pragma once

#include <memory>
#include <optional>
#include <span>

#include "expr/expr.h"

namespace sheaf {

/// Where an evaluator finds what its expression refers to.
class Inputs {
 public:
  /// The slot's values, with meaning at `rows` at least.
  [[nodiscard]] virtual VectorPtr column(Slot slot, const Selection& rows) const = 0;

  Row size = 0;  ///< Of every column and result.
  std::span<const Value> parameters;
  const GraphSnapshot* graph = nullptr;
  std::optional<ZonedDateTime> now;  ///< When the statement began. Without it, CURRENT_TIMESTAMP reads the clock.

 protected:
  ~Inputs() = default;
};

/// Evaluates one expression on batch after batch, on one thread and within one execution, so it may remember
/// parameters and results on recurring dictionaries. Cheap to make. It raises the error of a row only if that row
/// reaches the failing call as written, and a call that NotReady cut short can be repeated.
class Evaluator {
 public:
  /// `expr` must outlive the evaluator.
  explicit Evaluator(const Expr& expr);
  Evaluator(Evaluator&&) noexcept;
  Evaluator& operator=(Evaluator&&) noexcept;
  ~Evaluator();

  /// A vector of exactly the expression's type, with meaning at `rows`.
  VectorPtr evaluate(const Inputs& inputs, const Selection& rows);
  /// The rows for which the expression, a BOOL, is true.
  Selection select(const Inputs& inputs, const Selection& rows);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The value of an expression that reads no column.
Value evaluate_constant(const Expr& expr, std::span<const Value> parameters);

}  // namespace sheaf
