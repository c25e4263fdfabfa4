#include "procedure/step_pattern.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "plan/context.h"

namespace sheaf::procedure {
namespace {

bool is_frontier(const ExprPtr& condition) {
  const Read* read = as_read(*condition);
  return read != nullptr && read->kind == ReadKind::Membership && condition->arguments[0]->kind == ExprKind::Column;
}

bool has_subquery(const ExprPtr& condition) {
  bool found = false;
  walk(*condition, [&](const Expr& part) { found = found || part.kind == ExprKind::Exists; });
  return found;
}

bool is_key(const Expr& property, const logical::Match& match, const GraphSchema& schema) {
  const std::optional<Slot> owner = planner::property_owner(property);
  const auto node = std::ranges::find_if(match.nodes, [&](const auto& each) { return each.slot == owner; });
  return node != match.nodes.end() && std::ranges::any_of(node->tables, [&](TableId id) {
           const NodeTable& table = schema.nodes[id];
           return table.key.size() == 1 && table.columns[table.key[0]].name == property.name;
         });
}

bool has_key(const logical::Match& match, const GraphSchema& schema) {
  return std::ranges::any_of(match.predicates, [&](const ExprPtr& test) {
    if (!planner::is_call(*test, "=")) return false;
    const Expr& left = *test->arguments[0];
    const Expr& right = *test->arguments[1];
    return (is_key(left, match, schema) && slots_read(right).empty()) ||
           (is_key(right, match, schema) && slots_read(left).empty());
  });
}

std::vector<StepArc> arcs_of(const logical::PatternEdge& edge, Slot first, const GraphSchema& schema) {
  std::vector<StepArc> arcs;
  for (const TableId id : edge.tables) {
    const EdgeTable& table = schema.edges[id];
    if (edge.either_way || table.undirected) {
      arcs.push_back({.table = id, .direction = Direction::Forward});
      arcs.push_back({.table = id, .direction = Direction::Backward, .skips_loops = table.source == table.destination});
    } else {
      arcs.push_back({.table = id, .direction = edge.source == first ? Direction::Forward : Direction::Backward});
    }
  }
  return arcs;
}

void add_reads(const Block& block, std::set<Slot>& slots) {
  for (const BlockStatement& statement : block) {
    if (statement.node) slots.insert_range(slots_read(*statement.node));
    for (const ExprPtr& value : statement.values) slots.insert_range(slots_read(*value));
    for (const Block& inner : statement.blocks) add_reads(inner, slots);
  }
}

}  // namespace

bool take_pattern(const logical::Clauses& clauses, const GraphSchema& schema, MatchStep& step) {
  const auto* match = clauses.empty() ? nullptr : std::get_if<logical::Match>(&clauses.front());
  if (match == nullptr || !match->links.empty() || match->edges.size() > 1 ||
      match->nodes.size() != match->edges.size() + 1) {
    return false;
  }
  if (!match->edges.empty() && match->edges[0].source == match->edges[0].destination) return false;
  std::vector<ExprPtr> conditions = match->predicates;
  for (const logical::Clause& clause : clauses | std::views::drop(1)) {
    const auto* filter = std::get_if<logical::Filter>(&clause);
    if (filter == nullptr) return false;
    conditions.push_back(filter->predicate);
  }
  if (std::ranges::any_of(conditions, has_subquery)) return false;
  if (std::ranges::none_of(conditions, is_frontier) && has_key(*match, schema)) return false;

  for (const logical::PatternNode& node : match->nodes) step.nodes.push_back({node.slot, node.tables});
  if (!match->edges.empty()) {
    step.edge = match->edges[0].slot;
    step.arcs = arcs_of(match->edges[0], match->nodes[0].slot, schema);
  }
  if (!conditions.empty()) step.condition = make_form(ExprKind::And, std::move(conditions));
  return true;
}

void add_outputs(logical::Query& query, Slot pattern_slots, MatchStep& step) {
  std::set<Slot> read;
  add_reads(step.per_path, read);
  for (const PerNode& block : step.per_node) read.insert(block.node);
  for (const SetUpdate& update : step.finally) read.insert(update.node);
  for (const Slot slot : read) {
    if (slot >= pattern_slots) break;
    const logical::SlotInfo& info = query.slots[slot];
    step.columns.push_back(slot);
    query.outputs.push_back({info.name, make_column(slot, info.type, info.name)});
  }
  if (!step.columns.empty()) return;
  // Rows without columns would be lost.
  step.columns.push_back(static_cast<Slot>(query.slots.size()));
  query.slots.push_back({.type = TypeId::Bool});
  query.outputs.push_back({"matched", make_literal(true)});
}

void start_from_set(logical::Clauses& clauses, const std::function<ExprPtr(SetId)>& members) {
  auto* match = clauses.empty() ? nullptr : std::get_if<logical::Match>(&clauses.front());
  if (match == nullptr) return;
  const auto found = std::ranges::find_if(match->predicates, [&](const ExprPtr& condition) {
    return is_frontier(condition) &&
           std::ranges::contains(match->nodes, condition->arguments[0]->index, &logical::PatternNode::slot);
  });
  if (found == match->predicates.end()) return;
  logical::For seed{.list = members(as_read(**found)->variable), .element = (*found)->arguments[0]->index};
  match->predicates.erase(found);
  clauses.emplace(clauses.begin(), std::move(seed));
}

void start_from_list(Work& work, const GraphSchema& schema) {
  logical::Clauses& clauses = work.query->clauses;
  const auto* loop = clauses.empty() ? nullptr : std::get_if<logical::For>(&clauses.front());
  if (loop == nullptr || loop->position) return;
  const auto read = std::ranges::find(work.lists, loop->list, &ListRead::expr);
  if (read == work.lists.end()) return;
  work.input = read->list;
  work.query->input.emplace().columns.push_back(
      {.slot = loop->element, .tables = read->is_set ? schema.all_tables(TypeId::Node) : TableSet()});
  clauses.erase(clauses.begin());
}

}  // namespace sheaf::procedure
