#include "expr/expr.h"

#include <algorithm>

namespace sheaf {
namespace {

template <class Predicate>
bool any_kernel(const Expr& expr, Predicate holds) {
  return (expr.kernel && holds(expr.kernel->traits())) ||
         std::ranges::any_of(expr.arguments, [&](const ExprPtr& argument) { return any_kernel(*argument, holds); });
}

}  // namespace

void walk(const Expr& expr, const std::function<void(const Expr&)>& visit) {
  visit(expr);
  for (const ExprPtr& argument : expr.arguments) walk(*argument, visit);
}

ExprPtr rewrite(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& replace) {
  if (ExprPtr replacement = replace(expr)) return replacement;
  std::shared_ptr<Expr> copy;
  for (std::size_t i = 0; i < expr->arguments.size(); ++i) {
    ExprPtr argument = rewrite(expr->arguments[i], replace);
    if (argument == expr->arguments[i]) continue;
    if (!copy) copy = std::make_shared<Expr>(*expr);
    copy->arguments[i] = std::move(argument);
  }
  return copy ? copy : expr;
}

std::vector<Slot> slots_read(const Expr& expr) {
  std::vector<Slot> slots;
  walk(expr, [&](const Expr& part) {
    if (part.kind == ExprKind::Column) slots.push_back(part.index);
  });
  std::ranges::sort(slots);
  slots.erase(std::ranges::unique(slots).begin(), slots.end());
  return slots;
}

bool is_deterministic(const Expr& expr) {
  return !any_kernel(expr, [](KernelTraits traits) { return !traits.deterministic; });
}

bool is_fallible(const Expr& expr) {
  return any_kernel(expr, [](KernelTraits traits) { return traits.fallible; });
}

bool same_expr(const Expr& left, const Expr& right) {
  if (left.kind != right.kind || left.type != right.type) return false;
  switch (left.kind) {
    case ExprKind::Constant:  // The text tells 1 from 1.0 and 0.0 from -0.0.
      return left.value == right.value && left.value.to_string() == right.value.to_string();
    case ExprKind::Parameter:
    case ExprKind::Column:
      return left.index == right.index;
    default:
      return left.name == right.name && left.index == right.index &&
             (left.body && right.body ? same_expr(*left.body, *right.body) : left.body == right.body) &&
             (!left.body || left.value.as<List>().size() == right.value.as<List>().size()) &&
             (!left.kernel || left.kernel->traits().deterministic) &&
             std::ranges::equal(left.arguments, right.arguments,
                                [](const ExprPtr& first, const ExprPtr& second) { return same_expr(*first, *second); });
  }
}

}  // namespace sheaf
