#include "procedure/kernel/usage.h"

#include <algorithm>

namespace sheaf::procedure {

void for_each_statement(const Block& block, const std::function<void(const BlockStatement&)>& visit) {
  for (const BlockStatement& statement : block) {
    visit(statement);
    for (const Block& inner : statement.blocks) for_each_statement(inner, visit);
  }
}

void for_each_expr(const Block& block, const std::function<void(const ExprPtr&)>& visit) {
  for_each_statement(block, [&](const BlockStatement& statement) {
    if (statement.node) visit(statement.node);
    for (const ExprPtr& value : statement.values) visit(value);
  });
}

void rewrite_block(std::span<BlockStatement> block, const std::function<ExprPtr(const ExprPtr&)>& replace) {
  for (BlockStatement& statement : block) {
    if (statement.node) statement.node = rewrite(statement.node, replace);
    for (ExprPtr& value : statement.values) value = rewrite(value, replace);
    for (Block& inner : statement.blocks) rewrite_block(inner, replace);
  }
}

std::vector<ExprPtr> conjuncts_of(const ExprPtr& condition) {
  if (!condition || (condition->kind == ExprKind::Constant && condition->value == Value(true))) return {};
  return condition->kind == ExprKind::And ? condition->arguments : std::vector{condition};
}

ExprPtr conjunction_of(std::vector<ExprPtr> conjuncts) {
  return conjuncts.empty() ? nullptr : make_form(ExprKind::And, std::move(conjuncts));
}

bool is_column(const ExprPtr& expr, Slot slot) { return expr && expr->kind == ExprKind::Column && expr->index == slot; }

const Read* read_of_column(const ExprPtr& expr, ReadKind kind, Slot node) {
  const Read* read = expr->arguments.size() == 1 && is_column(expr->arguments[0], node) ? as_read(*expr) : nullptr;
  return read != nullptr && read->kind == kind ? read : nullptr;
}

std::optional<SetId> take_frontier(std::vector<ExprPtr>& conjuncts, Slot node) {
  for (auto conjunct = conjuncts.begin(); conjunct != conjuncts.end(); ++conjunct) {
    if (const Read* read = read_of_column(*conjunct, ReadKind::Membership, node)) {
      const SetId set = read->variable;
      conjuncts.erase(conjunct);
      return set;
    }
  }
  return std::nullopt;
}

void add_aggregators_read(const ExprPtr& expr, AggregatorIds& read, std::optional<Slot> except) {
  if (!expr) return;
  walk(*expr, [&](const Expr& part) {
    const Read* found = as_read(part);
    if (found == nullptr || !found->is_of_aggregator()) return;
    if (except && found->per_node && is_column(part.arguments[0], *except)) return;
    if (!std::ranges::contains(read, found->variable)) read.push_back(found->variable);
  });
}

void add_aggregators_read(const Block& block, AggregatorIds& read, std::optional<Slot> except) {
  for_each_expr(block, [&](const ExprPtr& expr) { add_aggregators_read(expr, read, except); });
}

bool changes_node(const BlockStatement& statement) {
  return statement.node && statement.action >= Action::Combine && statement.action <= Action::Clear;
}

AggregatorIds aggregators_changed(const Block& block, Slot node) {
  AggregatorIds changed;
  for_each_statement(block, [&](const BlockStatement& statement) {
    if (changes_node(statement) && is_column(statement.node, node)) changed.push_back(statement.target);
  });
  return changed;
}

}  // namespace sheaf::procedure
