#pragma once

#include <boost/container/flat_set.hpp>
#include <functional>
#include <map>
#include <optional>

#include "exec/relational.h"
#include "plan/plan.h"

namespace sheaf::planner {

using SlotSet = boost::container::flat_set<Slot>;

/// What evaluating an expression, or running clauses, can do besides giving a value.
struct Effects {
  bool fallible = false;
  bool random = false;
  bool subquery = false;

  /// It can be computed earlier, later or twice at no great cost.
  [[nodiscard]] bool none() const { return !fallible && !random && !subquery; }
  Effects& operator|=(const Effects& other);
};

/// What is known about the values of a slot wherever it is bound.
struct SlotFacts {
  TableSet tables;  ///< Of a node or an edge.
  bool never_null = false;
};

/// The state that all parts of the planning of one query share.
class Context {
 public:
  Context(logical::Query logical_query, const GraphSchema& graph_schema, const Settings& session, PlanMode plan_mode);

  [[nodiscard]] bool allows(Switch which) const { return settings.allows(which); }

  Slot add_slot(std::string name, const Type& type);
  BridgeId add_bridge() { return plan.bridge_count++; }
  void decline(std::string reason);

  [[nodiscard]] TypedSlot typed(Slot slot) const { return {.slot = slot, .type = query.slots[slot].type}; }
  [[nodiscard]] ExprPtr column(Slot slot) const;
  [[nodiscard]] std::string name_of(Slot slot) const;
  [[nodiscard]] std::string names_of(std::span<const Slot> slots) const;

  /// These look into the bodies of subqueries too.
  Effects effects(const Expr& expr);
  Effects effects(const logical::Clause& clause);

  logical::Query query;
  const GraphSchema& schema;
  const Settings& settings;
  const PlanMode mode;
  Plan plan;
  std::vector<SlotFacts> facts;  ///< By slot.
  /// How many expressions read a property of a slot.
  std::map<std::pair<Slot, std::string>, unsigned> property_reads;

 private:
  std::vector<std::optional<Effects>> subquery_effects_;
};

/// Calls `visit` on each expression of the clause, and of the clauses within it. `Clause` may be const.
template <class Clause, class Visit>
void for_each_expression(Clause& clause, const Visit& visit) {
  const auto offer = [&](auto& expr) {
    if (expr) visit(expr);
  };
  if (auto* match = std::get_if<logical::Match>(&clause)) {
    logical::for_each_expression(*match, offer);
  } else if (auto* optional = std::get_if<logical::Optional>(&clause)) {
    for (auto& inner : optional->body) for_each_expression(inner, visit);
  } else if (auto* filter = std::get_if<logical::Filter>(&clause)) {
    offer(filter->predicate);
  } else if (auto* let = std::get_if<logical::Let>(&clause)) {
    offer(let->value);
  } else if (auto* loop = std::get_if<logical::For>(&clause)) {
    offer(loop->list);
  } else if (auto* aggregate = std::get_if<logical::Aggregate>(&clause)) {
    for (auto& key : aggregate->keys) offer(key.value);
    for (auto& call : aggregate->calls) offer(call.argument);
  } else if (auto* sort = std::get_if<logical::Sort>(&clause)) {
    for (auto& key : sort->keys) offer(key.value);
  }
}

void add_reads(const Expr& expr, SlotSet& slots);
/// Counts every node of a pattern as read, since it may be bound already.
void add_reads(const logical::Clause& clause, SlotSet& slots);
/// The slots that a clause other than an Aggregate may bind, again with every node of a pattern.
void add_bound(const logical::Clause& clause, SlotSet& slots);

/// The slot whose property `expr` reads, if it is just that.
std::optional<Slot> property_owner(const Expr& expr);
bool is_call(const Expr& expr, std::string_view name);

}  // namespace sheaf::planner
