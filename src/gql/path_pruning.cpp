// Conditions after a match that a search without a selector can also apply on its way, so that it gives up on a path
// at the first edge that fails them.

#include <algorithm>

#include "gql/bind_path.h"

namespace sheaf::gql {
namespace {

using Kind = ast::ExprKind;
using logical::PathTerm;

bool is_call(const ast::Expr& expr, std::initializer_list<std::string_view> names, std::size_t arguments) {
  return expr.kind == Kind::Call && expr.arguments.size() == arguments && std::ranges::contains(names, expr.name.text);
}

/// It has no subquery, and no call that could be an aggregate.
bool is_simple(const ast::Expr& expr) {
  return expr.body.empty() && !(expr.kind == Kind::Call && find_aggregate(expr.name.text)) &&
         std::ranges::all_of(expr.arguments, [](const ast::ExprPtr& argument) { return is_simple(*argument); });
}

}  // namespace

bool PathBinder::is_variable_for(const ast::Expr& expr, Slot slot) const {
  const Variable* variable = expr.kind == Kind::Variable ? binder_.find_variable(expr.name.text) : nullptr;
  return variable != nullptr && variable->value->kind == ExprKind::Column && variable->value->index == slot;
}

void PathBinder::prune_by(const ast::Expr& condition, std::optional<Slot> whole_path) {
  if (condition.kind == Kind::And) {
    for (const ast::ExprPtr& conjunct : condition.arguments) prune_by(*conjunct, whole_path);
    return;
  }
  const auto is_of_path = [&](const ast::Expr& expr, std::initializer_list<std::string_view> functions) {
    return whole_path && is_call(expr, functions, 1) && is_variable_for(*expr.arguments[0], *whole_path);
  };
  if (is_call(condition, {"<", "<=", "="}, 2)) {
    const ast::Expr& length = *condition.arguments[0];
    const Value& most = condition.arguments[1]->value;
    const std::optional<Slot> edges = edge_list();
    const bool is_length = is_of_path(length, {"path_length", "length"}) ||
                           (edges && is_call(length, {"size"}, 1) && is_variable_for(*length.arguments[0], *edges));
    if (is_length && condition.arguments[1]->kind == Kind::Literal && most.type_id() == TypeId::Int64) {
      bound_repeats(most.as<std::int64_t>());
    }
  }
  if (!is_call(condition, {"all", "none"}, 2) || condition.arguments[1]->kind != Kind::Lambda) return;
  const ast::Expr& list = *condition.arguments[0];
  const bool of_nodes = is_of_path(list, {"nodes"});
  const bool of_edges = is_of_path(list, {"edges"});
  logical::for_each_term(link_.term, [&](PathTerm& sequence) {
    for (std::size_t i = 0; i < sequence.parts.size(); ++i) {
      const PathTerm& part = sequence.parts[i];
      const bool is_listed = std::ranges::any_of(link_.outputs, [&](const logical::PathOutput& output) {
        return output.kind == logical::PathOutput::Kind::Element && output.is_list && output.source == part.slot &&
               is_variable_for(list, output.slot);
      });
      if (part.kind == PathTerm::Kind::Node && is_listed) require(condition, part.slot, TypeId::Node, sequence);
      if (part.kind != PathTerm::Kind::Edge) continue;
      if (is_listed || of_edges) require(condition, part.slot, TypeId::Edge, sequence);
      if (!of_nodes) continue;
      const Slot node = binder_.new_column("", TypeId::Node, condition.span)->index;
      binder_.existing_.insert(node);
      require(condition, node, TypeId::Node, sequence);
      sequence.parts.insert(sequence.parts.begin() + static_cast<std::ptrdiff_t>(++i),
                            {.kind = PathTerm::Kind::Node, .slot = node, .tables = binder_.tables_[node]});
    }
  });
}

/// Each repetition has an edge, so none happens more often than a path has edges.
void PathBinder::bound_repeats(std::int64_t length) {
  constexpr std::int64_t longest_written_out = 100;
  if (length < 0 || length > longest_written_out) return;
  std::vector<PathTerm*> repeats;
  logical::for_each_term(link_.term, [&](PathTerm& term) {
    if (term.kind == PathTerm::Kind::Repeat) repeats.push_back(&term);
  });
  if (repeats.size() != 1) return;
  PathTerm& repeat = *repeats[0];
  repeat.max = std::max(repeat.min, std::min<std::uint64_t>(repeat.max.value_or(length), length));
  link_.must_be_finite = false;
}

void PathBinder::require(const ast::Expr& quantified, Slot element, TypeId kind, PathTerm& sequence) {
  const ast::Expr& lambda = *quantified.arguments[1];
  if (lambda.fields.size() != 1 || !is_simple(*lambda.arguments[0])) return;
  // It has every type that an element of the list can have, so that it binds as it does there.
  TableSet tables = std::exchange(binder_.tables_[element], binder_.schema_.all_tables(kind));
  binder_.scope_.push_back({lambda.fields[0], make_column(element, kind, lambda.fields[0])});
  const ExprPtr test = binder_.bind_condition(*lambda.arguments[0]);
  binder_.scope_.pop_back();
  binder_.tables_[element] = std::move(tables);
  const auto is_known = [&](Slot slot) { return slot == element || slot < setting_.first_slot; };
  if (is_fallible(*test) || !is_deterministic(*test) || !std::ranges::all_of(slots_read(*test), is_known)) {
    return;
  }
  sequence.conditions.push_back(quantified.name.text == "all" ? test : make_call("not", {test}));
}

}  // namespace sheaf::gql
