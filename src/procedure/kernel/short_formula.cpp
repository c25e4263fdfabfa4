#include "procedure/kernel/short_formula.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

namespace sheaf::procedure {

std::optional<ShortFormula> ShortFormula::of(const Expr& expr, Variables& variables) {
  // In the order of `Step`.
  static constexpr std::string_view calls[] = {"+", "-", "*", "<", "<=", ">", ">=", "=", "<>", "not"};
  ShortFormula formula;
  formula.type_ = expr.type.id();
  if (!std::ranges::contains(std::array{TypeId::Bool, TypeId::Int64, TypeId::Float64}, formula.type_) ||
      expr.type.limits() != TypeLimits{}) {
    return std::nullopt;
  }
  const Read* read = as_read(expr);
  const auto* call = std::ranges::find(calls, expr.name);
  if (expr.kind == ExprKind::Constant) {
    formula.value_ = &expr.value;
  } else if (read != nullptr && read->kind == ReadKind::Scalar) {
    formula.value_ = &variables.scalar(read->variable).value;
  } else if (read != nullptr && read->kind == ReadKind::SetSize) {
    formula.step_ = Step::SetSize;
    formula.set_ = &variables.set(read->variable);
  } else if (read != nullptr && read->kind == ReadKind::Aggregator && !read->per_node &&
             variables.aggregator(read->variable).type().is_plain()) {
    formula.step_ = Step::Global;
    formula.global_ = &variables.aggregator(read->variable);
  } else if (expr.kind == ExprKind::And || expr.kind == ExprKind::Or) {
    formula.step_ = expr.kind == ExprKind::And ? Step::And : Step::Or;
  } else if (read == nullptr && expr.kind == ExprKind::Call && call != std::end(calls)) {
    formula.step_ = static_cast<Step>(call - std::begin(calls));
  } else {
    return std::nullopt;
  }
  for (const ExprPtr& argument : expr.arguments) {
    std::optional<ShortFormula> part = of(*argument, variables);
    if (!part || part->type_ != expr.arguments[0]->type.id()) return std::nullopt;
    formula.arguments_.push_back(*std::move(part));
  }
  return formula;
}

std::optional<Value> ShortFormula::evaluate() const {
  Number number;
  if (!compute(number)) return std::nullopt;
  if (type_ == TypeId::Bool) return Value(number.whole != 0);
  return type_ == TypeId::Int64 ? Value(number.whole) : Value(number.real);
}

bool ShortFormula::read_value(Number& out) const {
  if (value_->type_id() != type_) return false;
  if (type_ == TypeId::Float64) {
    out.real = value_->as<double>();
  } else {
    out.whole = type_ == TypeId::Bool ? std::int64_t{value_->as<bool>()} : value_->as<std::int64_t>();
  }
  return std::isfinite(out.real);
}

template <class T>
bool ShortFormula::apply(T left, T right, T& result, std::int64_t& truth) const {
  if (step_ >= Step::Less) {
    const std::array holds{(left < right),  (left <= right), (left > right),
                           (left >= right), (left == right), (left != right)};
    truth = std::int64_t{holds[std::to_underlying(step_) - std::to_underlying(Step::Less)]};
    return true;
  }
  if constexpr (std::is_integral_v<T>) {
    if (step_ == Step::Add) return !__builtin_add_overflow(left, right, &result);
    if (step_ == Step::Subtract) return !__builtin_sub_overflow(left, right, &result);
    return !__builtin_mul_overflow(left, right, &result);
  } else {
    result = step_ == Step::Multiply ? left * right : left + (step_ == Step::Add ? right : -right);
    return std::isfinite(result);
  }
}

bool ShortFormula::compute(Number& out) const {
  switch (step_) {
    case Step::Value:
      return read_value(out);
    case Step::SetSize:
      out.whole = set_->size();
      return true;
    case Step::Global: {
      const void* cell = global_->visible().values();
      if (type_ == TypeId::Bool) out.whole = *static_cast<const std::uint8_t*>(cell);
      if (type_ == TypeId::Int64) std::memcpy(&out.whole, cell, sizeof out.whole);
      if (type_ == TypeId::Float64) std::memcpy(&out.real, cell, sizeof out.real);
      return std::isfinite(out.real);
    }
    case Step::Not:
      if (!arguments_[0].compute(out)) return false;
      out.whole ^= 1;
      return true;
    case Step::And:
    case Step::Or:
      for (const ShortFormula& argument : arguments_) {
        if (!argument.compute(out)) return false;
        if ((out.whole != 0) == (step_ == Step::Or)) break;
      }
      return true;
    default: {
      Number left;
      Number right;
      if (!arguments_[0].compute(left) || !arguments_[1].compute(right)) return false;
      return arguments_[0].type_ == TypeId::Float64 ? apply(left.real, right.real, out.real, out.whole)
                                                    : apply(left.whole, right.whole, out.whole, out.whole);
    }
  }
}

}  // namespace sheaf::procedure
