#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "procedure/kernel/variables.h"

namespace sheaf::procedure {

/// The counters and conditions of a loop, worked out without vectors. It answers only where the answer is plain: null,
/// overflow and all that is not finite are left to the evaluator, which so remains the one that knows their rules.
class ShortFormula {
 public:
  /// Nothing unless `expr`, which is not resolved, is arithmetic and logic on numbers and truth values.
  static std::optional<ShortFormula> of(const Expr& expr, Variables& variables);

  [[nodiscard]] std::optional<Value> evaluate() const;

 private:
  enum class Step : std::uint8_t {
    Add,
    Subtract,
    Multiply,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
    Not,
    And,
    Or,
    Value,
    SetSize,
    Global,
  };
  /// A FLOAT64 is in `real`, and an INT64 or a truth value in `whole`.
  struct Number {
    std::int64_t whole = 0;
    double real = 0;
  };

  bool compute(Number& out) const;
  bool read_value(Number& out) const;
  template <class T>
  bool apply(T left, T right, T& result, std::int64_t& truth) const;

  Step step_ = Step::Value;
  TypeId type_ = TypeId::Int64;
  std::vector<ShortFormula> arguments_;
  const Value* value_ = nullptr;
  const ActiveSet* set_ = nullptr;
  const AggregatorVariable* global_ = nullptr;
};

}  // namespace sheaf::procedure
