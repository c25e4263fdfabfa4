#pragma once

#include <boost/container/flat_set.hpp>
#include <functional>
#include <map>
#include <memory>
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

struct Frame;

/// The state that all parts of the planning of one query share, and the graph that one part reads.
class Context {
  struct Shared;
  std::unique_ptr<Shared> owned_;
  Shared& shared_;

 public:
  Context(logical::Query logical_query, const GraphSchema& graph_schema, const Settings& session, PlanMode plan_mode);
  Context(Context& first, logical::GraphIndex index);
  ~Context();

  /// The same state with another graph.
  Context& on_graph(logical::GraphIndex index);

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

  logical::Query& query;
  const logical::GraphIndex graph;
  const GraphSchema& schema;
  const Settings& settings;
  const PlanMode mode;
  Plan& plan;
  std::vector<SlotFacts>& facts;  ///< By slot.
  /// How many expressions read a property of a slot.
  std::map<std::pair<Slot, std::string>, unsigned>& property_reads;
  /// The innermost frame that runs only once. A stream that starts from nothing belongs to it.
  Frame*& run_once;
};

/// Calls `visit` on each list of clauses directly within the clause, subqueries aside. `Clause` may be const.
template <class Clause, class Visit>
void for_each_body(Clause& clause, const Visit& visit) {
  if (auto* optional = std::get_if<logical::Optional>(&clause)) {
    visit(optional->body);
  } else if (auto* call = std::get_if<logical::Call>(&clause)) {
    visit(call->body);
  } else if (auto* operation = std::get_if<logical::SetOperation>(&clause)) {
    for (auto& arm : operation->arms) visit(arm.body);
  }
}

/// Calls `visit` on each expression of the clause, but not on those of the clauses within it.
template <class Clause, class Visit>
void for_each_own_expression(Clause& clause, const Visit& visit) {
  const auto offer = [&](auto& expr) {
    if (expr) visit(expr);
  };
  if (auto* match = std::get_if<logical::Match>(&clause)) {
    logical::for_each_expression(*match, offer);
  } else if (auto* filter = std::get_if<logical::Filter>(&clause)) {
    offer(filter->predicate);
  } else if (auto* let = std::get_if<logical::Let>(&clause)) {
    offer(let->value);
  } else if (auto* define = std::get_if<logical::Define>(&clause)) {
    offer(define->value);
  } else if (auto* loop = std::get_if<logical::For>(&clause)) {
    offer(loop->list);
  } else if (auto* aggregate = std::get_if<logical::Aggregate>(&clause)) {
    for (auto& key : aggregate->keys) offer(key.value);
    for (auto& call : aggregate->calls) offer(call.argument);
  } else if (auto* sort = std::get_if<logical::Sort>(&clause)) {
    for (auto& key : sort->keys) offer(key.value);
  } else if (auto* invoke = std::get_if<logical::Invoke>(&clause)) {
    for (auto& argument : invoke->arguments) offer(argument);
  } else if (auto* operation = std::get_if<logical::SetOperation>(&clause)) {
    for (auto& arm : operation->arms) {
      for (auto& value : arm.values) offer(value);
    }
  }
}

/// Calls `visit` on each expression of the clause, and of the clauses within it.
template <class Clause, class Visit>
void for_each_expression(Clause& clause, const Visit& visit) {
  for_each_body(clause, [&](auto& body) {
    for (auto& inner : body) for_each_expression(inner, visit);
  });
  for_each_own_expression(clause, visit);
}

void add_reads(const Expr& expr, SlotSet& slots);
/// Counts every node of a pattern as read, since it may be bound already.
void add_reads(const logical::Clause& clause, SlotSet& slots);
/// The slots that a clause may bind, again with every node of a pattern.
void add_bound(const logical::Clause& clause, SlotSet& slots);

/// The slot whose property `expr` reads, if it is just that.
std::optional<Slot> property_owner(const Expr& expr);
bool is_call(const Expr& expr, std::string_view name);

}  // namespace sheaf::planner
