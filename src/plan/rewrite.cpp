#include "plan/rewrite.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "expr/slot_reads.h"
#include "plan/frame.h"
#include "plan/path_lengths.h"
#include "plan/split_join.h"
#include "virtual/virtual_graph.h"

namespace sheaf::planner {
namespace {

using logical::Clause;
using logical::Clauses;

/// `n.id = 1 OR n.id = 2` as `n.id IN [1, 2]`, which a key or an index can answer.
ExprPtr as_membership(const ExprPtr& predicate) {
  if (predicate->kind != ExprKind::Or || !is_call(*predicate->arguments[0], "=")) return predicate;
  const ExprPtr& property = predicate->arguments[0]->arguments[0];
  if (!property_owner(*property) || property->type.is_nested()) return predicate;
  std::vector<ExprPtr> values;
  for (const ExprPtr& test : predicate->arguments) {
    if (!is_call(*test, "=") || !same_expr(*test->arguments[0], *property)) return predicate;
    const ExprPtr& value = values.emplace_back(test->arguments[1]);
    if ((value->kind != ExprKind::Constant && value->kind != ExprKind::Parameter) || value->type != property->type)
      return predicate;
  }
  return make_call("in", {property, make_call("list", std::move(values))});
}

/// What the rewriting of earlier clauses, of any list, has seen.
struct Seen {
  SlotSet bound;
  boost::container::flat_set<std::uint32_t> subqueries;
};

/// Rebuilds one list of clauses, a clause at a time.
class Rewriter {
 public:
  /// `one_row`: the clauses start from one row, in which all slots are constants.
  Rewriter(Context& context, Seen& seen, bool one_row)
      : context_(&context), seen_(seen), one_row_(one_row), ordered_(!one_row) {}

  Clauses rewrite(Clauses clauses) {
    add_all(std::move(clauses));
    return std::move(out_);
  }

  void rewrite_subqueries(const Expr& expr) {
    walk(expr, [&](const Expr& part) {
      if (part.kind != ExprKind::Exists || !seen_.subqueries.insert(part.index).second) return;
      for (const Slot slot : slots_read(part)) seen_.bound.insert(slot);
      Clauses body = rewrite_body(std::move(context_->query.subqueries[part.index]));
      static_cast<Clauses&>(context_->query.subqueries[part.index]) = std::move(body);
    });
  }

 private:
  void add_all(Clauses clauses) {
    for (Clause& clause : clauses) {
      if (const auto* match = std::get_if<logical::Match>(&clause)) {
        record_facts(*match);
        add_bound(clause, seen_.bound);
      }
      if (!std::holds_alternative<logical::SetOperation>(clause)) {
        for_each_own_expression(clause, [&](const ExprPtr& expr) { rewrite_subqueries(*expr); });
      }
      std::visit([&](auto& held) { add(std::move(held)); }, clause);
    }
  }

  [[nodiscard]] bool has_one_row() const {
    return one_row_ && std::ranges::all_of(out_, [](const Clause& clause) {
             return std::holds_alternative<logical::Define>(clause) || std::holds_alternative<logical::Use>(clause);
           });
  }

  /// The slots that a body, before it is rewritten, takes from outside.
  [[nodiscard]] SlotSet imports_of(const Clauses& body) const {
    SlotSet read;
    for (const Clause& clause : body) add_reads(clause, read);
    SlotSet imports;
    for (const Slot slot : read) {
      if (seen_.bound.contains(slot)) imports.insert(slot);
    }
    return imports;
  }

  /// A body that starts by counting rows takes that count from a subquery, which needs no pipeline of its own.
  Clauses rewrite_body(Clauses body) {
    const SlotSet imports = imports_of(body);
    body = Rewriter(*context_, seen_, true).rewrite(std::move(body));
    const auto end = std::ranges::find_if_not(body, [](const Clause& clause) { return is_streaming(clause); });
    const auto* aggregate = end == body.end() ? nullptr : std::get_if<logical::Aggregate>(&*end);
    if (aggregate == nullptr || !aggregate->keys.empty() || aggregate->calls.size() != 1 ||
        aggregate->calls[0].kind != AggregateKind::CountRows || !context_->allows(Switch::FoldCounts)) {
      return body;
    }
    const Slot slot = aggregate->calls[0].slot;
    *end = logical::Let{slot, count_of({std::move_iterator(body.begin()), std::move_iterator(end)}, imports)};
    body.erase(body.begin(), end);
    return body;
  }

  /// `body` has been rewritten.
  ExprPtr count_of(Clauses body, const SlotSet& imports) {
    auto& subqueries = context_->query.subqueries;
    auto count = std::make_shared<Expr>(Expr{.kind = ExprKind::Exists,
                                             .type = TypeId::Int64,
                                             .name = "count",
                                             .index = static_cast<std::uint32_t>(subqueries.size())});
    for (const Slot slot : imports) count->arguments.push_back(context_->column(slot));
    seen_.subqueries.insert(count->index);
    subqueries.push_back({std::move(body), logical::Subquery::Kind::Count});
    return count;
  }

  void record_facts(const logical::Match& match) {
    const auto record = [&](const auto& element) {
      if (seen_.bound.insert(element.slot).second) context_->facts[element.slot] = {element.tables, true};
    };
    std::ranges::for_each(match.nodes, record);
    std::ranges::for_each(match.edges, record);
    for (const Slot slot : logical::bound_slots(match)) seen_.bound.insert(slot);
  }

  void add(logical::Match match) {
    const std::vector<ExprPtr> predicates = std::exchange(match.predicates, {});
    ordered_ = false;
    if (!merge_with_last(match)) out_.emplace_back(std::move(match));
    for (const ExprPtr& predicate : predicates) add(logical::Filter{predicate});
  }

  bool merge_with_last(const logical::Match& match) {
    auto* last = out_.empty() ? nullptr : std::get_if<logical::Match>(&out_.back());
    return last != nullptr && context_->allows(Switch::MergeClauses) && logical::merge(*last, match, context_->schema);
  }

  void add(const logical::Filter& filter) {
    const ExprPtr predicate = context_->allows(Switch::KeyLookup) ? as_membership(filter.predicate) : filter.predicate;
    if (predicate->kind == ExprKind::And) {
      for (const ExprPtr& conjunct : predicate->arguments) add(logical::Filter{conjunct});
    } else if (logical::Match* match = match_to_take(*predicate)) {
      match->predicates.push_back(predicate);
    } else {
      out_.emplace_back(filter);
    }
  }

  /// The latest Match, if the predicate can move back into it.
  logical::Match* match_to_take(const Expr& predicate) {
    const Effects effects = context_->effects(predicate);
    if (!context_->allows(Switch::PushFilters) || effects.random || (effects.fallible && context_->mode.cautious)) {
      return nullptr;
    }
    for (Clause& clause : out_ | std::views::reverse) {
      if (auto* match = std::get_if<logical::Match>(&clause)) {
        context_->plan.speculative |= effects.fallible;
        return match;
      }
      const bool passes = is_streaming(clause) || std::holds_alternative<logical::Sort>(clause) ||
                          std::holds_alternative<logical::Invoke>(clause) ||
                          std::holds_alternative<logical::Define>(clause);
      if (!passes || context_->effects(clause).random) break;
      SlotSet made;
      add_bound(clause, made);
      // A body cannot change the nodes that were bound before it.
      if (const auto inherited = inherited_.find(&clause - out_.data()); inherited != inherited_.end()) {
        for (const Slot slot : inherited->second) made.erase(slot);
      }
      if (reads_any(predicate, made)) break;
    }
    return nullptr;
  }

  void add(logical::Optional optional) {
    ordered_ = false;
    add(logical::Call{.body = std::move(optional.body), .optional = true});
  }

  void add(logical::Call call) {
    // A procedure stays in its Call, which runs it only once if it can.
    const bool invokes = call.body.size() == 1 && std::holds_alternative<logical::Invoke>(call.body[0]);
    if (!call.optional && !invokes && (has_one_row() || (!ordered_ && is_streaming(call.body)))) {
      const logical::GraphIndex graph = context_->graph;
      add_all(std::move(call.body));
      if (context_->graph != graph) add(logical::Use{graph});
      return;
    }

    const SlotSet& imports = inherited_[std::ssize(out_)] = imports_of(call.body);
    call.body = rewrite_body(std::move(call.body));
    if (call.optional) {
      SlotSet made;
      for (const Clause& clause : call.body) add_bound(clause, made);
      certain_.clear();
      for (const Slot slot : made) {
        if (!imports.contains(slot) && std::exchange(context_->facts[slot].never_null, false)) certain_.insert(slot);
      }
    }
    if (call.optional && !ordered_ && is_streaming(call.body)) {
      out_.emplace_back(logical::Optional{std::move(call.body)});
    } else {
      ordered_ |= !is_streaming(call.body);
      out_.emplace_back(std::move(call));
    }
  }

  void add(logical::Define define) {
    record_facts(logical::Let{define.slot, define.value});
    out_.emplace_back(std::move(define));
  }

  void add(logical::Invoke invoke) {
    seen_.bound.insert(invoke.results.begin(), invoke.results.end());
    ordered_ = true;
    out_.emplace_back(std::move(invoke));
  }

  void add(logical::Use use) {
    context_ = &context_->on_graph(use.graph);
    out_.emplace_back(use);
  }

  void add(logical::SetOperation operation) {
    const bool one_row = has_one_row();
    for (logical::SetOperation::Arm& arm : operation.arms) {
      Rewriter rewriter(*context_, seen_, one_row);
      arm.body = rewriter.rewrite(std::move(arm.body));
      for (const ExprPtr& value : arm.values) rewriter.rewrite_subqueries(*value);
    }
    context_ = &context_->on_graph(operation.graph);
    for (std::size_t column = 0; column < operation.columns.size(); ++column) record_facts(operation, column);
    ordered_ = true;
    out_.emplace_back(std::move(operation));
  }

  void record_facts(const logical::SetOperation& operation, std::size_t column) {
    seen_.bound.insert(operation.columns[column]);
    boost::container::flat_set<TableId> tables;
    bool never_null = true;
    for (const logical::SetOperation::Arm& arm : operation.arms) {
      const Expr& value = *arm.values[column];
      if (value.kind != ExprKind::Column) return;
      const SlotFacts& facts = context_->facts[value.index];
      tables.insert(facts.tables.begin(), facts.tables.end());
      never_null &= facts.never_null;
    }
    context_->facts[operation.columns[column]] = {{tables.begin(), tables.end()}, never_null};
  }

  void add(logical::Let let) {
    record_facts(let);
    out_.emplace_back(std::move(let));
  }

  void record_facts(const logical::Let& let) {
    seen_.bound.insert(let.slot);
    if (let.value->kind == ExprKind::Column) context_->facts[let.slot] = context_->facts[let.value->index];
  }

  void add(logical::For loop) {
    seen_.bound.insert(loop.element);
    if (loop.position) seen_.bound.insert(*loop.position);
    ordered_ = true;
    if (loop.list->type.id() != TypeId::List) {
      loop.list = make_cast(loop.list, Type::list(context_->query.slots[loop.element].type), loop.list->span);
    }
    out_.emplace_back(std::move(loop));
  }

  void add(logical::Aggregate aggregate) {
    for (logical::AggregateCall& call : aggregate.calls) {
      seen_.bound.insert(call.slot);
      if (call.kind == AggregateKind::Count && !call.distinct && call.argument->kind == ExprKind::Column &&
          context_->facts[call.argument->index].never_null && context_->allows(Switch::FoldCounts)) {
        call = {.slot = call.slot};
      }
    }
    ordered_ = false;
    std::vector<logical::Let> afterwards;
    if (context_->allows(Switch::FoldCounts)) count_optional_matches(aggregate, afterwards);
    if (context_->allows(Switch::GroupByNode)) group_by_nodes(aggregate, afterwards);
    for (const logical::Let& key : aggregate.keys) record_facts(key);
    out_.emplace_back(std::move(aggregate));
    for (logical::Let& let : afterwards) add(std::move(let));
  }

  /// If all that is wanted of the Optional before it is how many rows that finds, sums a count for each outer row.
  void count_optional_matches(logical::Aggregate& aggregate, std::vector<logical::Let>& afterwards) {
    auto* optional = out_.empty() ? nullptr : std::get_if<logical::Optional>(&out_.back());
    if (optional == nullptr || context_->effects(out_.back()).random || context_->effects(aggregate).random) return;
    const auto imports = inherited_.find(std::ssize(out_) - 1);
    SlotSet made;
    add_bound(out_.back(), made);
    for (const Slot slot : imports->second) made.erase(slot);
    const auto counts_matches = [&](const logical::AggregateCall& call) {
      return call.kind == AggregateKind::Count && !call.distinct && call.argument->kind == ExprKind::Column &&
             certain_.contains(call.argument->index);
    };
    const auto suits = [&](const logical::AggregateCall& call) {
      if (call.kind == AggregateKind::CountRows || counts_matches(call)) return true;
      return (call.distinct || call.kind == AggregateKind::Min || call.kind == AggregateKind::Max) &&
             !reads_any(*call.argument, made);
    };
    if (std::ranges::none_of(aggregate.calls, counts_matches) || !std::ranges::all_of(aggregate.calls, suits) ||
        std::ranges::any_of(aggregate.keys, [&](const logical::Let& key) { return reads_any(*key.value, made); })) {
      return;
    }

    const ExprPtr matches = context_->column(context_->add_slot("matches", TypeId::Int64));
    ExprPtr count = count_of(std::move(optional->body), imports->second);
    out_.back() = logical::Let{matches->index, std::move(count)};
    inherited_.erase(imports);
    const ExprPtr zero = make_literal(std::int64_t{0});
    const ExprPtr rows =
        make_form(ExprKind::Case, {make_call("=", {matches, zero}), make_literal(std::int64_t{1}), matches});
    for (logical::AggregateCall& call : aggregate.calls) {
      if (call.kind != AggregateKind::CountRows && !counts_matches(call)) continue;
      const Slot sum = context_->add_slot(context_->name_of(call.slot), TypeId::Int64);
      afterwards.push_back({call.slot, make_form(ExprKind::Coalesce, {context_->column(sum), zero})});
      call = {.slot = sum, .kind = AggregateKind::Sum, .argument = call.argument ? matches : rows};
    }
  }

  /// Keys that include a node's own key group as the node does. They become values that are computed for each group.
  void group_by_nodes(logical::Aggregate& aggregate, std::vector<logical::Let>& afterwards) {
    SlotSet owners;
    for (const logical::Let& key : aggregate.keys) {
      const auto owner = property_owner(*key.value);
      if (owner && context_->query.slots[*owner].type.id() == TypeId::Node) owners.insert(*owner);
    }
    for (const Slot node : owners) {
      if (!identifies(aggregate.keys, node)) continue;
      const Slot grouped = context_->add_slot(context_->name_of(node), TypeId::Node);
      const ExprPtr column = context_->column(grouped);
      std::erase_if(aggregate.keys, [&](const logical::Let& key) {
        if (slots_read(*key.value) != std::vector{node} || !context_->effects(*key.value).none()) return false;
        afterwards.push_back({key.slot, sheaf::rewrite(key.value, [&](const ExprPtr& part) {
                                return part->kind == ExprKind::Column ? column : nullptr;
                              })});
        return true;
      });
      aggregate.keys.push_back({grouped, context_->column(node)});
    }
  }

  bool identifies(const std::vector<logical::Let>& keys, Slot node) {
    const TableSet& tables = context_->facts[node].tables;
    const auto has_whole_key = [&](TableId id) {
      const NodeTable& table = context_->schema.nodes[id];
      return !table.key.empty() && std::ranges::all_of(table.key, [&](ColumnId column) {
        return std::ranges::any_of(keys, [&](const logical::Let& key) {
          return property_owner(*key.value) == node && key.value->name == table.columns[column].name;
        });
      });
    };
    if (!std::ranges::any_of(tables, has_whole_key)) return false;
    if (tables.size() > 1) {
      context_->decline(fmt::format("group_by_node: nodes {} of two tables may share a key", context_->name_of(node)));
      return false;
    }
    if (const auto* graph = virt::VirtualGraph::of(context_->schema)) graph->enforce_key(tables[0]);
    return true;
  }

  void add(logical::Sort sort) {
    ordered_ = true;
    add_before_unread_values(std::move(sort));
  }

  void add(logical::Page page) {
    auto* operation = out_.empty() ? nullptr : std::get_if<logical::SetOperation>(&out_.back());
    if (operation != nullptr && operation->kind == logical::SetOperation::Kind::Union && operation->all &&
        !page.offset && context_->allows(Switch::Threshold)) {
      for (logical::SetOperation::Arm& arm : operation->arms) arm.body.emplace_back(page);
    }
    add_before_unread_values(std::move(page));
  }

  void add_before_unread_values(Clause clause) {
    SlotSet read;
    add_reads(clause, read);
    Clauses early;
    Clauses late;
    while (context_->allows(Switch::LateValues) && !out_.empty()) {
      const auto* let = std::get_if<logical::Let>(&out_.back());
      if (let == nullptr) break;
      const bool stays = read.contains(let->slot) || !context_->effects(*let->value).none();
      if (stays) add_reads(*let->value, read);
      (stays ? early : late).push_back(std::move(out_.back()));
      out_.pop_back();
    }
    std::ranges::move(early | std::views::reverse, std::back_inserter(out_));
    out_.push_back(std::move(clause));
    std::ranges::move(late | std::views::reverse, std::back_inserter(out_));
  }

  Context* context_;
  Seen& seen_;
  Clauses out_;
  bool one_row_;
  bool ordered_;                                 // The rows may be in an order that a Call must keep.
  std::map<std::ptrdiff_t, SlotSet> inherited_;  // The imports of an Optional or a Call, by its position in `out_`.
  SlotSet certain_;  // The slots that are null only where the latest optional body found nothing.
};

}  // namespace

void rewrite_query(Context& context) {
  use_path_lengths(context);
  logical::Query& query = context.query;
  Seen seen;
  const auto record = [&](const logical::InputColumn& column) {
    seen.bound.insert(column.slot);
    context.facts[column.slot].tables = column.tables;
  };
  if (query.input) std::ranges::for_each(query.input->columns, record);
  std::ranges::for_each(query.constants, record);
  Rewriter rewriter(context, seen, !query.input);
  query.clauses = rewriter.rewrite(std::move(query.clauses));
  for (const logical::Output& output : query.outputs) rewriter.rewrite_subqueries(*output.value);

  const auto count_reads = [&](const ExprPtr& expr) {
    walk(*expr, [&](const Expr& part) {
      if (const auto owner = property_owner(part)) ++context.property_reads[{*owner, part.name}];
    });
  };
  for (const Clause& clause : query.clauses) for_each_expression(clause, count_reads);
  for (const logical::Output& output : query.outputs) count_reads(output.value);
  split_join_on_or(context);
}

}  // namespace sheaf::planner
