#include "graph/pushdown.h"

#include <algorithm>

#include "graph/element_functions.h"
#include "graph/table_groups.h"

namespace sheaf {
namespace {

using Term = Condition::Term;

/// They depend on their arguments alone, and their results are no larger than those.
bool is_pushable_call(std::string_view name) {
  static constexpr std::string_view names[] = {"=",           "<>",        "<",       "<=",       ">",
                                               ">=",          "not",       "xor",     "in",       "contains",
                                               "starts_with", "ends_with", "is_null", "is_false", "is_true"};
  return std::ranges::contains(names, name);
}

bool is_operand(const Expr& expr) {
  bool reads_nothing = true;
  walk(expr, [&](const Expr& part) {
    reads_nothing &= part.kind != ExprKind::Column && part.kind != ExprKind::Exists &&
                     !(part.kernel && part.kernel->traits().reads_graph);
  });
  return reads_nothing && is_deterministic(expr) && !is_fallible(expr);
}

std::optional<Term> describe(const Expr& expr) {
  if (expr.kind == ExprKind::Parameter) return Term{};
  if (expr.kind == ExprKind::Property) {
    if (expr.arguments[0]->kind != ExprKind::Column) return std::nullopt;
    return Term{.kind = expr.kind, .name = expr.name};
  }
  if (expr.kind != ExprKind::Call && expr.kind != ExprKind::And && expr.kind != ExprKind::Or) return std::nullopt;
  Term term{.kind = expr.kind, .name = expr.name};
  for (const ExprPtr& argument : expr.arguments) {
    std::optional<Term> described = describe(*argument);
    if (!described) return std::nullopt;
    term.arguments.push_back(*std::move(described));
  }
  return term;
}

struct Builder {
  const Condition& condition;
  std::span<const Type> operands;
  const GraphSchema& schema;
  std::uint32_t used = 0;

  ExprPtr build(const Term& term) {
    if (term.kind == ExprKind::Parameter) {
      if (used == operands.size()) return nullptr;
      const std::uint32_t index = used++;
      return make_parameter(index, operands[index], {});
    }
    if (term.kind == ExprKind::Property) {
      return make_property(make_column(0, condition.kind, {}), term.name, condition.tables, schema);
    }
    std::vector<ExprPtr> arguments;
    for (const Term& argument : term.arguments) {
      if (!arguments.emplace_back(build(argument))) return nullptr;
    }
    if (term.kind == ExprKind::And || term.kind == ExprKind::Or) return make_form(term.kind, std::move(arguments));
    return term.kind == ExprKind::Call && is_pushable_call(term.name) ? make_call(term.name, std::move(arguments))
                                                                      : nullptr;
  }
};

}  // namespace

ExprPtr Condition::to_expression(std::span<const Type> operands, const GraphSchema& schema) const {
  try {
    ExprPtr built = Builder{.condition = *this, .operands = operands, .schema = schema}.build(root);
    return built && built->type == TypeId::Bool && !is_fallible(*built) ? built : nullptr;
  } catch (const Error& error) {
    if (error.ends_statement()) throw;
    return nullptr;
  }
}

std::optional<PushedPredicate> PushedPredicate::of(const ExprPtr& predicate, Slot element, TypeId kind,
                                                   const TableSet& tables, const GraphSchema& schema) {
  if (slots_read(*predicate) != std::vector{element}) return std::nullopt;
  PushedPredicate pushed{.condition = {.kind = kind, .tables = tables}};
  std::vector<Type> types;
  const ExprPtr closed = rewrite(predicate, [&](const ExprPtr& part) -> ExprPtr {
    if (part->kind == ExprKind::Column) return make_column(0, kind, {});
    if (!is_operand(*part)) return nullptr;
    pushed.operands.push_back(part);
    types.push_back(part->type);
    return make_parameter(static_cast<std::uint32_t>(types.size() - 1), part->type, {});
  });
  std::optional<Term> root = describe(*closed);
  if (!root) return std::nullopt;
  pushed.condition.root = *std::move(root);
  const ExprPtr rebuilt = pushed.condition.to_expression(types, schema);
  if (!rebuilt || !same_expr(*rebuilt, *closed)) return std::nullopt;
  return pushed;
}

ExprPtr make_pushed_filter(ExprPtr element, PushedPredicate predicate, std::string text) {
  const auto decide = [condition = std::move(predicate.condition)](const KernelCall& call) -> VectorPtr {
    const VectorPtr elements = flatten(call.arguments[0], call.rows);
    const Row first = call.rows[0];
    std::vector<VectorPtr> operands;
    for (const VectorPtr& operand : call.arguments.subspan(1)) operands.push_back(gather(operand, {&first, 1}));
    const MutableVectorPtr holds = make_flat(TypeId::Bool, call.size, Buffer::of_zeros<std::uint8_t>(call.size));
    for (const TableGroup& group : group_by_table(elements, call.rows)) {
      const ElementRows rows{elements->data<ElementId>(), group.rows, elements->size, group.consecutive};
      call.graph->pushdown()->select(group.table, rows, condition, operands).for_each([&](std::size_t row) {
        holds->data<std::uint8_t>()[row] = 1;
      });
    }
    return holds;
  };
  predicate.operands.insert(predicate.operands.begin(), std::move(element));
  return make_kernel_call(ExprKind::Call, "in_storage[" + std::move(text) + ']', TypeId::Bool,
                          make_kernel({.propagates_null = false, .reads_graph = true}, decide),
                          std::move(predicate.operands));
}

}  // namespace sheaf
