#include "plan/path_lengths.h"

#include <algorithm>

namespace sheaf::planner {
namespace {

/// For a path or a list, and whether its nodes are meant or else its length: the slot that has that.
using Lengths = std::map<std::pair<Slot, bool>, Slot>;

void substitute(ExprPtr& expr, const Lengths& lengths, const Context& context) {
  if (lengths.empty()) return;
  expr = rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
    if (part->kind == ExprKind::Exists) return part;
    if (part->kind != ExprKind::Call || part->arguments.size() != 1) return nullptr;
    const Expr& measured = *part->arguments[0];
    const auto length =
        measured.kind == ExprKind::Column ? lengths.find({measured.index, part->name == "nodes"}) : lengths.end();
    const bool is_path = measured.type.id() == TypeId::Path;
    const bool measures = part->name == "nodes" || part->name == "length" ||
                          part->name == (is_path ? "path_length" : "size") || (!is_path && part->name == "cardinality");
    return measures && length != lengths.end() ? context.column(length->second) : nullptr;
  });
}

/// Returns the lengths that are at hand after the clauses.
Lengths use_in(logical::Clauses& clauses, Context& context) {
  Lengths lengths;
  for (logical::Clause& clause : clauses) {
    if (auto* match = std::get_if<logical::Match>(&clause)) {
      for (const auto& [measured, length] : match->lengths) lengths[{measured, false}] = length;
      for (logical::PathLink& link : match->links) {
        const auto path = std::ranges::find(link.outputs, logical::PathOutput::Kind::Path, &logical::PathOutput::kind);
        if (path == link.outputs.end() || lengths.contains({path->slot, true})) continue;
        const Slot nodes = context.add_slot("nodes(" + context.name_of(path->slot) + ")", Type::list(TypeId::Node));
        lengths[{path->slot, true}] = nodes;
        link.outputs.push_back({.kind = logical::PathOutput::Kind::Nodes, .slot = nodes});
      }
      for (ExprPtr& predicate : match->predicates) substitute(predicate, lengths, context);
      continue;
    }
    if (auto* operation = std::get_if<logical::SetOperation>(&clause)) {
      for (auto& arm : operation->arms) {
        const Lengths inner = use_in(arm.body, context);
        for (ExprPtr& value : arm.values) substitute(value, inner, context);
      }
      lengths.clear();
      continue;
    }
    for_each_body(clause, [&](logical::Clauses& body) {
      const Lengths inner = use_in(body, context);
      if (std::holds_alternative<logical::Optional>(clause)) lengths.insert_range(inner);
    });
    for_each_own_expression(clause, [&](ExprPtr& expr) { substitute(expr, lengths, context); });
    if (std::holds_alternative<logical::Aggregate>(clause)) lengths.clear();
  }
  return lengths;
}

}  // namespace

void use_path_lengths(Context& context) {
  if (!context.allows(Switch::PathCounts)) return;
  const Lengths lengths = use_in(context.query.clauses, context);
  for (logical::Output& output : context.query.outputs) substitute(output.value, lengths, context);
  for (logical::Clauses& body : context.query.subqueries) use_in(body, context);
}

}  // namespace sheaf::planner
