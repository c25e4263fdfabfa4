#include "plan/rewrite.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace sheaf::planner {
namespace {

using logical::Clause;
using logical::Clauses;

bool reads_any(const Expr& expr, const SlotSet& slots) {
  return std::ranges::any_of(slots_read(expr), [&](Slot slot) { return slots.contains(slot); });
}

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
  Rewriter(Context& context, Seen& seen) : context_(context), seen_(seen) {}

  Clauses rewrite(Clauses clauses) {
    for (Clause& clause : clauses) {
      if (const auto* match = std::get_if<logical::Match>(&clause)) record_facts(*match);
      if (!std::holds_alternative<logical::Optional>(clause)) {
        for_each_expression(clause, [&](const ExprPtr& expr) { rewrite_subqueries(*expr); });
      }
      std::visit([&](auto& held) { add(std::move(held)); }, clause);
    }
    return std::move(out_);
  }

  void rewrite_subqueries(const Expr& expr) {
    walk(expr, [&](const Expr& part) {
      if (part.kind != ExprKind::Exists || !seen_.subqueries.insert(part.index).second) return;
      Clauses& body = context_.query.subqueries[part.index];
      body = Rewriter(context_, seen_).rewrite(std::move(body));
    });
  }

 private:
  void record_facts(const logical::Match& match) {
    const auto record = [&](const auto& element) {
      if (seen_.bound.insert(element.slot).second) context_.facts[element.slot] = {element.tables, true};
    };
    std::ranges::for_each(match.nodes, record);
    std::ranges::for_each(match.edges, record);
  }

  void add(logical::Match match) {
    const std::vector<ExprPtr> predicates = std::exchange(match.predicates, {});
    if (!merge_with_last(match)) out_.emplace_back(std::move(match));
    for (const ExprPtr& predicate : predicates) add(logical::Filter{predicate});
  }

  bool merge_with_last(const logical::Match& match) {
    auto* last = out_.empty() ? nullptr : std::get_if<logical::Match>(&out_.back());
    return last != nullptr && context_.allows(Switch::MergeClauses) && logical::merge(*last, match, context_.schema);
  }

  void add(const logical::Filter& filter) {
    const ExprPtr predicate = context_.allows(Switch::KeyLookup) ? as_membership(filter.predicate) : filter.predicate;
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
    const Effects effects = context_.effects(predicate);
    if (!context_.allows(Switch::PushFilters) || effects.random || (effects.fallible && context_.mode.cautious)) {
      return nullptr;
    }
    for (Clause& clause : out_ | std::views::reverse) {
      if (auto* match = std::get_if<logical::Match>(&clause)) {
        context_.plan.speculative |= effects.fallible;
        return match;
      }
      if (std::holds_alternative<logical::Aggregate>(clause) || std::holds_alternative<logical::Page>(clause) ||
          context_.effects(clause).random) {
        break;
      }
      SlotSet made;
      add_bound(clause, made);
      // An optional pattern cannot change the nodes that were bound before it.
      if (const auto inherited = inherited_.find(&clause - out_.data()); inherited != inherited_.end()) {
        for (const Slot slot : inherited->second) made.erase(slot);
      }
      if (reads_any(predicate, made)) break;
    }
    return nullptr;
  }

  void add(logical::Optional optional) {
    SlotSet made;
    for (const Clause& clause : optional.body) add_bound(clause, made);
    SlotSet& inherited = inherited_[static_cast<std::ptrdiff_t>(out_.size())];
    for (const Slot slot : made) {
      if (seen_.bound.contains(slot)) inherited.insert(slot);
    }
    optional.body = Rewriter(context_, seen_).rewrite(std::move(optional.body));
    for (const Slot slot : made) {
      if (!inherited.contains(slot)) context_.facts[slot].never_null = false;
    }
    out_.emplace_back(std::move(optional));
  }

  void add(logical::Let let) {
    record_facts(let);
    out_.emplace_back(std::move(let));
  }

  void record_facts(const logical::Let& let) {
    seen_.bound.insert(let.slot);
    if (let.value->kind == ExprKind::Column) context_.facts[let.slot] = context_.facts[let.value->index];
  }

  void add(logical::For loop) {
    seen_.bound.insert(loop.element);
    if (loop.list->type.id() != TypeId::List) {
      loop.list = make_cast(loop.list, Type::list(context_.query.slots[loop.element].type), loop.list->span);
    }
    out_.emplace_back(std::move(loop));
  }

  void add(logical::Aggregate aggregate) {
    for (logical::AggregateCall& call : aggregate.calls) {
      seen_.bound.insert(call.slot);
      if (call.kind == AggregateKind::Count && !call.distinct && call.argument->kind == ExprKind::Column &&
          context_.facts[call.argument->index].never_null && context_.allows(Switch::FoldCounts)) {
        call = {.slot = call.slot};
      }
    }
    std::vector<logical::Let> afterwards;
    if (context_.allows(Switch::GroupByNode)) group_by_nodes(aggregate, afterwards);
    for (const logical::Let& key : aggregate.keys) record_facts(key);
    out_.emplace_back(std::move(aggregate));
    for (logical::Let& let : afterwards) add(std::move(let));
  }

  /// Keys that include a node's own key group as the node does. They become values that are computed for each group.
  void group_by_nodes(logical::Aggregate& aggregate, std::vector<logical::Let>& afterwards) {
    SlotSet owners;
    for (const logical::Let& key : aggregate.keys) {
      const auto owner = property_owner(*key.value);
      if (owner && context_.query.slots[*owner].type.id() == TypeId::Node) owners.insert(*owner);
    }
    for (const Slot node : owners) {
      if (!identifies(aggregate.keys, node)) continue;
      const Slot grouped = context_.add_slot(context_.name_of(node), TypeId::Node);
      const ExprPtr column = context_.column(grouped);
      std::erase_if(aggregate.keys, [&](const logical::Let& key) {
        if (slots_read(*key.value) != std::vector{node} || !context_.effects(*key.value).none()) return false;
        afterwards.push_back({key.slot, sheaf::rewrite(key.value, [&](const ExprPtr& part) {
                                return part->kind == ExprKind::Column ? column : nullptr;
                              })});
        return true;
      });
      aggregate.keys.push_back({grouped, context_.column(node)});
    }
  }

  bool identifies(const std::vector<logical::Let>& keys, Slot node) {
    const TableSet& tables = context_.facts[node].tables;
    const auto has_whole_key = [&](TableId id) {
      const NodeTable& table = context_.schema.nodes[id];
      return !table.key.empty() && std::ranges::all_of(table.key, [&](ColumnId column) {
        return std::ranges::any_of(keys, [&](const logical::Let& key) {
          return property_owner(*key.value) == node && key.value->name == table.columns[column].name;
        });
      });
    };
    if (!std::ranges::any_of(tables, has_whole_key)) return false;
    if (tables.size() > 1) {
      context_.decline(fmt::format("group_by_node: nodes {} of two tables may share a key", context_.name_of(node)));
    }
    return tables.size() == 1;
  }

  void add(Clause clause) { out_.push_back(std::move(clause)); }
  void add(logical::Sort sort) { add_before_unread_values(std::move(sort)); }
  void add(logical::Page page) { add_before_unread_values(std::move(page)); }

  void add_before_unread_values(Clause clause) {
    SlotSet read;
    add_reads(clause, read);
    Clauses early;
    Clauses late;
    while (context_.allows(Switch::LateValues) && !out_.empty()) {
      const auto* let = std::get_if<logical::Let>(&out_.back());
      if (let == nullptr) break;
      const bool stays = read.contains(let->slot) || !context_.effects(*let->value).none();
      if (stays) add_reads(*let->value, read);
      (stays ? early : late).push_back(std::move(out_.back()));
      out_.pop_back();
    }
    std::ranges::move(early | std::views::reverse, std::back_inserter(out_));
    out_.push_back(std::move(clause));
    std::ranges::move(late | std::views::reverse, std::back_inserter(out_));
  }

  Context& context_;
  Seen& seen_;
  Clauses out_;
  std::map<std::ptrdiff_t, SlotSet> inherited_;  // By the position of an Optional in `out_`.
};

}  // namespace

void rewrite_query(Context& context) {
  logical::Query& query = context.query;
  Seen seen;
  if (query.input) {
    for (const auto& [slot, tables] : query.input->columns) {
      seen.bound.insert(slot);
      context.facts[slot].tables = tables;
    }
  }
  Rewriter rewriter(context, seen);
  query.clauses = rewriter.rewrite(std::move(query.clauses));
  for (const logical::Output& output : query.outputs) rewriter.rewrite_subqueries(*output.value);

  const auto count_reads = [&](const ExprPtr& expr) {
    walk(*expr, [&](const Expr& part) {
      if (const auto owner = property_owner(part)) ++context.property_reads[{*owner, part.name}];
    });
  };
  for (const Clause& clause : query.clauses) for_each_expression(clause, count_reads);
  for (const logical::Output& output : query.outputs) count_reads(output.value);
}

}  // namespace sheaf::planner
