#include "plan/split_join.h"

#include <algorithm>

namespace sheaf::planner {
namespace {

/// Tells which slots of a pattern its edges connect.
class Parts {
 public:
  explicit Parts(const logical::Match& match) {
    for (const logical::PatternNode& node : match.nodes) part_[node.slot] = node.slot;
    for (const logical::PatternEdge& edge : match.edges) {
      const Slot kept = part_[edge.source];
      const Slot merged = part_[edge.destination];
      part_[edge.slot] = kept;
      for (auto& [slot, part] : part_) part = part == merged ? kept : part;
    }
  }

  /// Whether it is, or has as a conjunct, an equality between values of two parts.
  [[nodiscard]] bool joins(const Expr& test) const {
    if (test.kind == ExprKind::And) {
      return std::ranges::any_of(test.arguments, [&](const ExprPtr& conjunct) { return joins(*conjunct); });
    }
    if (!is_call(test, "=")) return false;
    const SlotSet left = parts_of(*test.arguments[0]);
    const SlotSet right = parts_of(*test.arguments[1]);
    return left.size() == 1 && right.size() == 1 && left != right;
  }

 private:
  [[nodiscard]] SlotSet parts_of(const Expr& value) const {
    SlotSet parts;
    for (const Slot slot : slots_read(value)) {
      if (const auto found = part_.find(slot); found != part_.end()) parts.insert(found->second);
    }
    return parts;
  }

  std::map<Slot, Slot> part_;
};

}  // namespace

void split_join_on_or(Context& context) {
  constexpr std::size_t most_arms = 8;
  logical::Query& query = context.query;
  auto* match = query.clauses.empty() ? nullptr : std::get_if<logical::Match>(query.clauses.data());
  if (match == nullptr || query.input || !query.constants.empty() || !match->links.empty() ||
      !context.allows(Switch::HashJoin)) {
    return;
  }
  const Parts parts(*match);
  const auto joins = [&](const ExprPtr& test) { return parts.joins(*test); };
  const auto either = std::ranges::find_if(match->predicates, [&](const ExprPtr& test) {
    return test->kind == ExprKind::Or && test->arguments.size() <= most_arms && context.effects(*test).none() &&
           std::ranges::all_of(test->arguments, joins);
  });
  if (either == match->predicates.end() || std::ranges::any_of(match->predicates, joins)) return;

  const ExprPtr alternatives = std::move(*either);
  match->predicates.erase(either);
  logical::SetOperation operation{.all = true, .columns = logical::bound_slots(*match)};
  std::vector<ExprPtr> values;
  for (const Slot slot : operation.columns) values.push_back(context.column(slot));
  for (const ExprPtr& test : alternatives->arguments) {
    logical::Match arm = *match;
    arm.predicates.append_range(test->kind == ExprKind::And ? test->arguments : std::vector{test});
    operation.arms.push_back({.body = {std::move(arm)}, .values = values});
    // Later arms leave out what this one finds.
    match->predicates.push_back(make_call("not", {make_call("is_true", {test})}));
  }
  query.clauses.front() = std::move(operation);
}

}  // namespace sheaf::planner
