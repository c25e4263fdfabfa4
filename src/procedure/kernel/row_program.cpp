#include "procedure/kernel/row_program.h"

#include <algorithm>

namespace sheaf::procedure {

RowProgram::RowProgram(Variables& variables, Layout layout) : variables_(variables), layout_(std::move(layout)) {
  for (const Slot slot : layout_.given) slots_.emplace_back(slot, add_source({}));
}

SourceId RowProgram::add_source(Source source) {
  sources_.push_back(std::move(source));
  return static_cast<SourceId>(sources_.size() - 1);
}

SourceId RowProgram::add_stand_in(const ExprPtr& expr) {
  const FormulaId formula = add_formula(expr);
  stand_ins_.push_back(add_source({.type = expr->type, .written = expr, .formula = formula}));
  return stand_ins_.back();
}

FormulaId RowProgram::add_formula(const ExprPtr& expr, bool hoists) {
  ExprPtr formula = translate(expr, hoists);
  formulas_.push_back(std::move(formula));
  return static_cast<FormulaId>(formulas_.size() - 1);
}

std::optional<End> RowProgram::end_of(const ExprPtr& expr) const {
  for (const End end : {0U, 1U}) {
    if (layout_.ends[end] && is_column(expr, *layout_.ends[end])) return end;
  }
  return std::nullopt;
}

SourceId RowProgram::source_of_slot(Slot slot, const Type& type) {
  const auto known = std::ranges::find(slots_, slot, &std::pair<Slot, SourceId>::first);
  if (known != slots_.end()) return known->second;
  Source source{.kind = Source::Kind::Local, .type = type};
  if (slot == layout_.edge) {
    source.kind = Source::Kind::Edge;
    reads_edge_ = true;
  } else if (slot == layout_.ends[0] || slot == layout_.ends[1]) {
    source.kind = Source::Kind::Node;
    source.end = slot == layout_.ends[0] ? 0 : 1;
  }
  slots_.emplace_back(slot, add_source(std::move(source)));
  return slots_.back().second;
}

std::optional<SourceId> RowProgram::find_source(const ExprPtr& expr, bool hoists) {
  if (expr->kind == ExprKind::Column) return source_of_slot(expr->index, expr->type);
  if (expr->arguments.empty()) return std::nullopt;
  if (hoists || !layout_.hoists) {
    for (const SourceId id : stand_ins_) {
      if (same_expr(*sources_[id].written, *expr)) return id;
    }
  }
  const Read* read = as_read(*expr);
  if (const std::optional<End> end = end_of(expr->arguments[0]); read != nullptr && end) {
    Source source{.type = expr->type, .end = *end};
    if (read->kind == ReadKind::NodeId) {
      source.kind = Source::Kind::NodeId;
    } else if (read->kind == ReadKind::Membership) {
      source.kind = Source::Kind::Membership;
      source.set = &variables_.set(read->variable);
    } else if (read->kind == ReadKind::Aggregator && read->per_node) {
      source.kind = Source::Kind::Aggregator;
      source.aggregator = &variables_.aggregator(read->variable);
    }
    // A list is worth making once for each node.
    if (source.kind != Source::Kind::Given && !(hoists && expr->type.is_nested())) return add_source(std::move(source));
  }
  if (!hoists || !is_deterministic(*expr)) return std::nullopt;
  const std::vector<Slot> slots = slots_read(*expr);
  if (slots.size() != 1 || (slots[0] != layout_.ends[0] && slots[0] != layout_.ends[1])) return std::nullopt;
  for (SourceId id = 0; id < sources_.size(); ++id) {
    if (sources_[id].kind == Source::Kind::Hoisted && same_expr(*sources_[id].written, *expr)) return id;
  }
  const FormulaId formula = add_node_formula(expr);
  return add_source({.kind = Source::Kind::Hoisted,
                     .type = expr->type,
                     .end = slots[0] == layout_.ends[0] ? 0U : 1U,
                     .written = expr,
                     .formula = formula});
}

ExprPtr RowProgram::translate(const ExprPtr& expr, bool hoists) {
  return rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
    if (const std::optional<SourceId> source = find_source(part, hoists)) {
      return make_column(*source, part->type, part->name);
    }
    const Read* read = as_read(*part);
    if (read == nullptr) return nullptr;
    std::vector<ExprPtr> arguments;
    for (const ExprPtr& argument : part->arguments) arguments.push_back(translate(argument, hoists));
    return variables_.bind(*part, std::move(arguments),
                           layout_.sees_own_changes && read->per_node && end_of(part->arguments[0]));
  });
}

std::vector<Instruction> RowProgram::compile(const Block& block) {
  std::vector<Instruction> instructions;
  for (const BlockStatement& statement : block) {
    Instruction instruction{
        .action = statement.action, .target = statement.target, .level = statement.level, .span = statement.span};
    for (const ExprPtr& value : statement.values) instruction.values.push_back(add_formula(value));
    instruction.may_leave = statement.action == Action::Break || statement.action == Action::Continue;
    for (const Block& inner : statement.blocks) {
      instruction.blocks.push_back(compile(inner));
      instruction.may_leave |=
          statement.action == Action::If && std::ranges::any_of(instruction.blocks.back(), &Instruction::may_leave);
    }
    if (statement.action == Action::SetLocal) {
      instruction.target = source_of_slot(statement.target, statement.values[0]->type);
    } else if (statement.action <= Action::Clear) {
      instruction.aggregator = &variables_.aggregator(statement.target);
      instruction.end = end_of(statement.node);
      if (statement.node && !instruction.end) instruction.node = add_formula(statement.node);
      instruction.at_once = instruction.end && instruction.end == layout_.owner &&
                            !std::ranges::contains(layout_.held_back, statement.target);
      check(instruction.at_once || statement.action == Action::Combine, "only += waits for the end of a block");
    }
    instructions.push_back(std::move(instruction));
  }
  return instructions;
}

}  // namespace sheaf::procedure
