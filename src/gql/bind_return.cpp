#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <iterator>
#include <set>
#include <utility>

#include "gql/aggregate_scope.h"
#include "gql/limits.h"
#include "gql/query_binder.h"

namespace sheaf::gql {
namespace {

/// Whether it holds a subquery, or reads a variable of the working table.
bool reads_row(const ast::Expr& root, const Scope& scope) {
  std::vector<const ast::Expr*> pending{&root};
  std::set<const ast::Expr*> seen;  // Nested simple CASEs would multiply the visits to their operands.
  while (!pending.empty()) {
    const ast::Expr* expr = pending.back();
    pending.pop_back();
    if (expr->shared && !seen.insert(expr).second) continue;
    if (!expr->body.empty()) return true;
    if (expr->kind == ast::ExprKind::Variable) {
      const auto variable = std::ranges::find_last(scope, expr->name.text, &Variable::name);
      if (!variable.empty() && !variable.front().is_fixed) return true;
    }
    for (const ast::ExprPtr& argument : expr->arguments) pending.push_back(argument.get());
  }
  return false;
}

/// Whether evaluating it in two places, or later, gives the same value at no great cost.
bool is_repeatable(const Expr& expr) {
  bool has_subquery = false;
  walk(expr, [&](const Expr& part) { has_subquery |= part.kind == ExprKind::Exists; });
  return !has_subquery && is_deterministic(expr);
}

/// A value on its way to becoming a column of the result, or a key to group by.
struct Term {
  std::string name;
  ExprPtr value;
  Span span;
};

}  // namespace

/// One Aggregate clause in the making, for grouping or for DISTINCT.
class Grouping {
 public:
  Grouping(QueryBinder& binder, bool distinct) : binder_(binder), inputs_(binder.scope_.size()), distinct_(distinct) {
    for (const Variable& variable : binder.scope_) {
      if (variable.is_fixed) kept_.insert_range(slots_read(*variable.value));
    }
  }

  /// How many variables come before the aliases in the scope.
  [[nodiscard]] std::size_t inputs() const { return inputs_; }

  /// Groups by the terms, and changes each to read the result.
  void add_keys(std::span<Term* const> keys) {
    std::set<Slot> elements;
    for (const Term* key : keys) {
      if (is_element_column(*key->value)) elements.insert(key->value->index);
    }
    std::vector<Term*> dependent;
    for (Term* key : keys) {
      // What follows from nodes and edges that are keys splits no group, and is cheaper to fetch once for each.
      const bool follows = !elements.empty() && !is_element_column(*key->value) && is_repeatable(*key->value) &&
                           std::ranges::includes(elements, slots_read(*key->value));
      if (follows) {
        dependent.push_back(key);
      } else {
        key->value = add_key(*key);
      }
    }
    for (Term* key : dependent) key->value = lift(key->value, key->span);
  }

  ExprPtr add_call(logical::AggregateCall call, const Type& type, Span span) {
    const auto same = std::ranges::find_if(aggregate_.calls, [&](const logical::AggregateCall& other) {
      return other.kind == call.kind && other.distinct == call.distinct &&
             (!call.argument || same_expr(*other.argument, *call.argument));
    });
    if (same != aggregate_.calls.end()) return column(same->slot);
    const std::string name = fmt::format("{}({}{})", aggregate_name(call.kind), call.distinct ? "DISTINCT " : "",
                                         call.argument ? to_string(*call.argument) : "*");
    const bool lists_elements = call.kind == AggregateKind::CollectList && call.argument->type.is_element();
    call.slot = binder_
                    .new_column(name, type, span,
                                lists_elements ? std::optional(binder_.tables_of(*call.argument)) : std::nullopt)
                    ->index;
    kept_.insert(call.slot);
    return column(aggregate_.calls.emplace_back(std::move(call)).slot);
  }

  /// Rewrites an expression over the input as one over the keys and aggregates.
  [[nodiscard]] ExprPtr lift(const ExprPtr& value, Span span) const {
    return rewrite(value, [&](const ExprPtr& part) -> ExprPtr {
      if (part->kind == ExprKind::Constant || is_kept(*part)) return part;
      if (ExprPtr key = find_key(*part)) return key;
      if (part->kind == ExprKind::Exists &&
          !std::ranges::all_of(part->arguments, [&](const ExprPtr& read) { return is_kept(*read); })) {
        return lift_subquery(part, span);
      }
      if (part->kind == ExprKind::Column) refuse_column(*part, span);
      return nullptr;
    });
  }

  /// Tells `lift` of a slot that is computed after the grouping.
  void keep(Slot slot) { kept_.insert(slot); }
  logical::Aggregate finish() { return std::move(aggregate_); }

 private:
  static bool is_element_column(const Expr& expr) { return expr.kind == ExprKind::Column && expr.type.is_element(); }
  [[nodiscard]] bool is_kept(const Expr& expr) const {
    return expr.kind == ExprKind::Column && kept_.contains(expr.index);
  }

  [[nodiscard]] ExprPtr column(Slot slot) const {
    const logical::SlotInfo& info = binder_.query_.slots[slot];
    return make_column(slot, info.type, info.name);
  }

  /// Its body reads the slots of the input, so a subquery around it binds those again from the keys.
  [[nodiscard]] ExprPtr lift_subquery(const ExprPtr& subquery, Span span) const {
    auto lifted = std::make_shared<Expr>(*subquery);
    logical::Subquery body{{}, logical::Subquery::Kind::First, binder_.new_column("", subquery->type, span)->index};
    for (ExprPtr& argument : lifted->arguments) {
      if (is_kept(*argument)) continue;
      const Slot slot = argument->index;
      argument = lift(argument, span);
      body.emplace_back(logical::Let{slot, argument});
    }
    body.emplace_back(logical::Let{body.result, subquery});
    lifted->index = static_cast<std::uint32_t>(binder_.query_.subqueries.size());
    binder_.query_.subqueries.push_back(std::move(body));
    return lifted;
  }

  [[nodiscard]] ExprPtr find_key(const Expr& value) const {
    for (const logical::Let& key : aggregate_.keys) {
      if (same_expr(*key.value, value)) return column(key.slot);
    }
    return nullptr;
  }

  ExprPtr add_key(const Term& key) {
    if (ExprPtr found = find_key(*key.value)) return found;
    ExprPtr added = binder_.new_column_for(key.name, *key.value, key.span);
    aggregate_.keys.push_back({added->index, key.value});
    kept_.insert(added->index);
    return added;
  }

  [[noreturn]] void refuse_column(const Expr& column, Span span) const {
    if (distinct_) {
      throw Error(status::semantic_error, "with DISTINCT, ORDER BY can use only what is returned", span,
                  "return this too, or group and order by an aggregate such as min()");
    }
    throw Error(status::semantic_error,
                fmt::format("this uses '{}' outside an aggregate, and is not a grouping key", column.name), span,
                "group by it, or put it inside an aggregate such as min()");
  }

  QueryBinder& binder_;
  std::size_t inputs_;
  bool distinct_;
  logical::Aggregate aggregate_;
  std::set<Slot> kept_;
};

/// Binds one RETURN, whose steps run in this order: grouping, HAVING, DISTINCT, ORDER BY, OFFSET and LIMIT.
class ReturnBinder {
 public:
  ReturnBinder(QueryBinder& binder, const ast::Return& result, Span span)
      : binder_(binder), result_(result), span_(span) {}

  Scope bind(logical::Clauses& out) {
    const auto aggregates = [&](const ast::ReturnItem& item) {
      return has_vertical_aggregate(*item.value, binder_.scope_);
    };
    std::optional<Grouping> grouping;
    if (result_.group_by || result_.having || std::ranges::any_of(result_.items, aggregates))
      grouping.emplace(binder_, false);
    binder_.grouping_ = grouping ? &*grouping : nullptr;

    bind_items();
    if (grouping) group(*grouping);
    logical::Clauses shared = share_with_order();
    std::vector<logical::SortKey> keys = bind_order(grouping ? &*grouping : nullptr);
    binder_.grouping_ = nullptr;

    if (grouping) out.emplace_back(grouping->finish());
    std::ranges::move(shared, std::back_inserter(out));
    if (having_) out.emplace_back(logical::Filter{having_});
    if (result_.distinct) out.emplace_back(make_distinct(keys));
    binder_.add_order_and_page(std::move(keys), result_.order, out);
    return columns();
  }

 private:
  struct Item : Term {
    bool has_aggregate = false;
    bool varies = true;  ///< From row to row of the input.
  };

  void bind_items() {
    if (result_.star) bind_star();
    for (const auto& [value, name] : result_.items) {
      if (find_item(name.text) != nullptr) {
        throw Error(status::semantic_error, fmt::format("two columns are called '{}'", name.text), name.span,
                    "give one another name with AS");
      }
      ExprPtr bound = binder_.bind_value(*value);
      const bool varies = reads_row(*value, binder_.scope_) || !is_deterministic(*bound);
      items_.push_back(
          {{name.text, std::move(bound), value->span}, has_vertical_aggregate(*value, binder_.scope_), varies});
    }
    limits::items.check(items_.size(), span_);
  }

  /// With GROUP BY, only the variables that it names have one value in each group.
  void bind_star() {
    for (const Variable& variable : binder_.scope_) {
      const auto names_it = [&](const ast::ExprPtr& key) {
        return key->kind == ast::ExprKind::Variable && key->name.text == variable.name;
      };
      if (variable.is_fixed || (result_.group_by && std::ranges::none_of(*result_.group_by, names_it))) continue;
      items_.push_back({{variable.name, variable.value, span_}});
    }
    if (items_.empty() && result_.items.empty()) {
      throw Error(status::semantic_error, "RETURN * has no variable to return", span_);
    }
  }

  Item* find_item(const std::string& name) {
    const auto found = std::ranges::find(items_, name, &Item::name);
    return found == items_.end() ? nullptr : &*found;
  }

  void group(Grouping& grouping) {
    std::deque<Term> unreturned;
    std::vector<Term*> keys;
    if (result_.group_by) {
      for (const ast::ExprPtr& element : *result_.group_by) {
        Term* key = find_grouped_item(*element);
        if (key == nullptr) key = &unreturned.emplace_back(bind_key(*element));
        if (!std::ranges::contains(keys, key)) keys.push_back(key);
      }
    } else {
      for (Item& item : items_) {
        if (!item.has_aggregate && item.varies) keys.push_back(&item);
      }
    }
    grouping.add_keys(keys);
    for (Item& item : items_) item.value = grouping.lift(item.value, item.span);
  }

  Item* find_grouped_item(const ast::Expr& element) {
    Item* item = element.kind == ast::ExprKind::Variable ? find_item(element.name.text) : nullptr;
    if (item == nullptr || !item->has_aggregate) return item;
    if (binder_.find_variable(item->name) != nullptr) return nullptr;
    throw Error(status::semantic_error, fmt::format("cannot group by '{}', which is an aggregate", item->name),
                element.span);
  }

  Term bind_key(const ast::Expr& element) {
    if (element.value.type_id() == TypeId::Int64) {
      throw Error(status::semantic_error, "GROUP BY takes no column numbers", element.span,
                  "write the column's alias or its expression");
    }
    Grouping* const grouping = std::exchange(binder_.grouping_, nullptr);
    ExprPtr value = binder_.bind_value(element);
    binder_.grouping_ = grouping;
    return {to_string(*value), std::move(value), element.span};
  }

  /// HAVING and ORDER BY evaluate an alias again, so one that could come out differently is computed once, before.
  logical::Clauses share_with_order() {
    logical::Clauses lets;
    if (result_.order.keys.empty() && !result_.having) return lets;
    for (Item& item : items_) {
      if (!is_repeatable(*item.value)) item.value = binder_.materialize(item.name, item.value, item.span, lets);
    }
    return lets;
  }

  std::vector<logical::SortKey> bind_order(Grouping* grouping) {
    const std::size_t inputs = binder_.scope_.size();
    for (const Item& item : items_) {
      binder_.scope_.push_back({item.name, item.value});
      if (grouping != nullptr && item.value->kind == ExprKind::Column) grouping->keep(item.value->index);
    }
    if (result_.having) having_ = grouping->lift(binder_.bind_condition(*result_.having), result_.having->span);
    std::vector<logical::SortKey> keys = binder_.bind_sort_keys(result_.order);
    binder_.scope_.resize(inputs);
    if (grouping != nullptr) lift_keys(*grouping, keys);
    return keys;
  }

  void lift_keys(const Grouping& grouping, std::vector<logical::SortKey>& keys) const {
    for (std::size_t i = 0; i < keys.size(); ++i) {
      keys[i].value = grouping.lift(keys[i].value, result_.order.keys[i].value->span);
    }
  }

  logical::Aggregate make_distinct(std::vector<logical::SortKey>& sort_keys) {
    Grouping distinct(binder_, true);
    std::vector<Term*> keys;
    for (Item& item : items_) keys.push_back(&item);
    distinct.add_keys(keys);
    lift_keys(distinct, sort_keys);
    return distinct.finish();
  }

  Scope columns() {
    Scope columns;
    for (Item& item : items_) columns.push_back({std::move(item.name), std::move(item.value)});
    return columns;
  }

  QueryBinder& binder_;
  const ast::Return& result_;
  Span span_;
  std::vector<Item> items_;
  ExprPtr having_;
};

Scope QueryBinder::bind_return(const ast::Return& result, Span span, logical::Clauses& out) {
  return ReturnBinder(*this, result, span).bind(out);
}

ExprPtr QueryBinder::bind_aggregate(const ast::Expr& call) {
  const std::string& name = call.name.text;
  if (grouping_ == nullptr) {
    throw Error(status::semantic_error, fmt::format("the aggregate {}() cannot stand here", name), call.span,
                "an aggregate goes in RETURN, outside any other; to use its value, add NEXT and more clauses");
  }
  logical::AggregateCall bound;
  if (name == "count" && call.arguments.empty()) return grouping_->add_call(bound, TypeId::Int64, call.span);
  if (call.arguments.size() != 1) {
    throw Error(status::semantic_error, fmt::format("{}() takes one argument", name), call.span);
  }
  bound.kind = *find_aggregate(name);
  bound.distinct = call.distinct;

  Grouping* const grouping = std::exchange(grouping_, nullptr);
  const Scope aliases(scope_.begin() + static_cast<std::ptrdiff_t>(grouping->inputs()), scope_.end());
  scope_.resize(grouping->inputs());
  bound.argument = bind_value(*call.arguments.front());
  scope_.insert(scope_.end(), aliases.begin(), aliases.end());
  grouping_ = grouping;

  Type type;
  try {
    type = aggregate_type(bound.kind, bound.argument->type);
  } catch (const Error& error) {
    throw Error(error.gqlstatus(), error.message(), call.span, error.hint());
  }
  return grouping->add_call(std::move(bound), type, call.span);
}

}  // namespace sheaf::gql
