#include "plan/context.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <deque>

#include "exec/procedure.h"

namespace sheaf::planner {
namespace {

bool can_fail(AggregateKind kind) {
  return kind != AggregateKind::CountRows && kind != AggregateKind::Count && kind != AggregateKind::CollectList;
}

}  // namespace

Effects& Effects::operator|=(const Effects& other) {
  fallible |= other.fallible;
  random |= other.random;
  subquery |= other.subquery;
  return *this;
}

struct Context::Shared {
  logical::Query query;
  Plan plan;
  std::vector<SlotFacts> facts;
  std::map<std::pair<Slot, std::string>, unsigned> property_reads;
  Frame* run_once = nullptr;
  std::vector<std::optional<Effects>> subquery_effects;
  Context* first = nullptr;
  std::deque<Context> others;
};

Context::Context(logical::Query logical_query, const GraphSchema& graph_schema, const Settings& session,
                 PlanMode plan_mode)
    : owned_(std::make_unique<Shared>(std::move(logical_query))),
      shared_(*owned_),
      query(shared_.query),
      graph(0),
      schema(graph_schema),
      settings(session),
      mode(plan_mode),
      plan(shared_.plan),
      facts(shared_.facts),
      property_reads(shared_.property_reads),
      run_once(shared_.run_once) {
  shared_.first = this;
  for (logical::GraphIndex index = 1; index <= query.other_graphs.size(); ++index) {
    shared_.others.emplace_back(*this, index);
  }
  for (const logical::SlotInfo& slot : std::exchange(query.slots, {})) {
    on_graph(slot.graph).add_slot(slot.name, slot.type);
  }
}

Context::Context(Context& first, logical::GraphIndex index)
    : shared_(first.shared_),
      query(first.query),
      graph(index),
      schema(*query.other_graphs[index - 1]),
      settings(first.settings),
      mode(first.mode),
      plan(first.plan),
      facts(first.facts),
      property_reads(first.property_reads),
      run_once(first.run_once) {}

Context::~Context() = default;

Context& Context::on_graph(logical::GraphIndex index) {
  return index == 0 ? *shared_.first : shared_.others[index - 1];
}

Slot Context::add_slot(std::string name, const Type& type) {
  query.slots.push_back({.name = std::move(name), .type = type, .graph = graph});
  facts.push_back({.tables = type.is_element() ? schema.all_tables(type.id()) : TableSet()});
  return static_cast<Slot>(facts.size() - 1);
}

void Context::decline(std::string reason) {
  if (!std::ranges::contains(plan.declined, reason)) plan.declined.push_back(std::move(reason));
}

ExprPtr Context::column(Slot slot) const { return make_column(slot, query.slots[slot].type, name_of(slot)); }

std::string Context::name_of(Slot slot) const {
  const std::string& name = query.slots[slot].name;
  return name.empty() ? fmt::format("_{}", slot) : name;
}

std::string Context::names_of(std::span<const Slot> slots) const {
  std::vector<std::string> names;
  for (const Slot slot : slots) names.push_back(name_of(slot));
  return fmt::to_string(fmt::join(names, ", "));
}

Effects Context::effects(const Expr& expr) {
  Effects found{.fallible = is_fallible(expr), .random = !is_deterministic(expr)};
  walk(expr, [&](const Expr& part) {
    if (part.kind != ExprKind::Exists) return;
    shared_.subquery_effects.resize(query.subqueries.size());
    if (!shared_.subquery_effects[part.index]) {
      Effects body{.subquery = true};
      for (const logical::Clause& clause : query.subqueries[part.index]) body |= effects(clause);
      shared_.subquery_effects[part.index] = body;
    }
    found |= *shared_.subquery_effects[part.index];
  });
  return found;
}

Effects Context::effects(const logical::Clause& clause) {
  Effects found;
  for_each_own_expression(clause, [&](const ExprPtr& expr) { found |= effects(*expr); });
  for_each_body(clause, [&](const logical::Clauses& body) {
    for (const logical::Clause& inner : body) found |= effects(inner);
  });
  if (const auto* aggregate = std::get_if<logical::Aggregate>(&clause)) {
    found.fallible |= std::ranges::any_of(aggregate->calls, can_fail, &logical::AggregateCall::kind);
  }
  if (const auto* invoke = std::get_if<logical::Invoke>(&clause)) {
    found |= Effects{.fallible = true, .random = invoke->procedure->is_random};
  }
  return found;
}

void add_reads(const Expr& expr, SlotSet& slots) {
  for (const Slot slot : slots_read(expr)) slots.insert(slot);
}

void add_reads(const logical::Clause& clause, SlotSet& slots) {
  for_each_body(clause, [&](const logical::Clauses& body) {
    for (const logical::Clause& inner : body) add_reads(inner, slots);
  });
  for_each_own_expression(clause, [&](const ExprPtr& expr) { add_reads(*expr, slots); });
  if (const auto* match = std::get_if<logical::Match>(&clause)) {
    for (const logical::PatternNode& node : match->nodes) slots.insert(node.slot);
  }
}

void add_bound(const logical::Clause& clause, SlotSet& slots) {
  for_each_body(clause, [&](const logical::Clauses& body) {
    for (const logical::Clause& inner : body) add_bound(inner, slots);
  });
  const auto add_all = [&](const std::vector<Slot>& bound) { slots.insert(bound.begin(), bound.end()); };
  std::visit(
      Overloaded{[&](const logical::Match& match) { add_all(logical::bound_slots(match)); },
                 [&](const logical::Let& let) { slots.insert(let.slot); },
                 [&](const logical::Define& define) { slots.insert(define.slot); },
                 [&](const logical::For& loop) {
                   slots.insert(loop.element);
                   if (loop.position) slots.insert(*loop.position);
                 },
                 [&](const logical::Aggregate& aggregate) {
                   for (const logical::Let& key : aggregate.keys) slots.insert(key.slot);
                   for (const logical::AggregateCall& call : aggregate.calls) slots.insert(call.slot);
                 },
                 [&](const logical::Invoke& invoke) { add_all(invoke.results); },
                 [&](const logical::SetOperation& operation) { add_all(operation.columns); }, [](const auto&) {}},
      clause);
}

std::optional<Slot> property_owner(const Expr& expr) {
  if (expr.kind != ExprKind::Property) return std::nullopt;
  const Expr& element = *expr.arguments[0];
  return element.kind == ExprKind::Column && element.type.is_element() ? std::optional(element.index) : std::nullopt;
}

bool is_call(const Expr& expr, std::string_view name) { return expr.kind == ExprKind::Call && expr.name == name; }

}  // namespace sheaf::planner
