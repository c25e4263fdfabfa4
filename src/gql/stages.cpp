#include "gql/stages.h"

#include <set>
#include <utility>

#include "base/check.h"
#include "gql/query_binder.h"

namespace sheaf::gql {
namespace {

/// The variables that a clause names, whether to read or to declare them.
class Mentions {
 public:
  explicit Mentions(const ast::Clause& clause) { add(clause); }

  std::set<std::string_view> names;
  bool all = false;
  std::set<std::string_view> whole;          ///< Those that are named other than as the owner of a property.
  std::vector<const ast::Expr*> properties;  ///< Of variables.

 private:
  template <class Item>
  void add(const std::vector<Item>& items) {
    for (const Item& item : items) add(item);
  }
  template <class Item>
  void add(const std::optional<Item>& item) {
    if (item) add(*item);
  }
  template <class... Kinds>
  void add(const std::variant<Kinds...>& item) {
    std::visit([&](const auto& held) { add(held); }, item);
  }
  template <class... Parts>
  void add_each(const Parts&... parts) {
    (add(parts), ...);
  }

  void add(const ast::Name& variable) {
    names.insert(variable.text);
    whole.insert(variable.text);
  }
  void add(const ast::ExprPtr& expr) {
    if (!expr || (expr->shared && !seen_.insert(expr.get()).second)) return;
    if (expr->kind == ast::ExprKind::Property && expr->arguments[0]->kind == ast::ExprKind::Variable) {
      names.insert(expr->arguments[0]->name.text);
      properties.push_back(expr.get());
      return;
    }
    if (expr->kind == ast::ExprKind::Variable) add(expr->name);
    add_each(expr->arguments, expr->body);
  }
  void add(const ast::PropertyTest& property) { add(property.value); }
  void add(const ast::Match& match) {
    ast::for_each_part(
        match, [&](const ast::Name& variable) { add(variable); }, [&](const ast::ExprPtr& value) { add(value); });
  }
  void add(const ast::Optional& optional) { add(optional.body); }
  void add(const ast::Filter& filter) { add(filter.predicate); }
  void add(const ast::Let& let) { add_each(let.variable, let.value); }
  void add(const ast::For& loop) { add_each(loop.variable, loop.list, loop.position); }
  void add(const ast::SortKey& key) { add(key.value); }
  void add(const ast::OrderAndPage& order) { add(order.keys); }
  void add(const ast::ReturnItem& item) { add(item.value); }
  void add(const ast::Return& result) {
    all |= result.star;
    add_each(result.items, result.group_by, result.order);
  }
  void add(const ast::Finish& /*finish*/) {}
  void add(const ast::Undefine& /*end*/) {}
  void add(const ast::Use& /*use*/) {}
  void add(const ast::Call& call) { add_each(call.scope, call.body); }
  void add(const ast::NamedCall& call) { add(call.arguments); }
  void add(const ast::Composite& composite) { add(composite.arms); }
  void add(const ast::InsertElement& element) { add_each(element.variable, element.properties); }
  void add(const ast::InsertPath& path) { add_each(path.nodes, path.edges); }
  void add(const ast::Insert& insert) { add(insert.paths); }
  void add(const ast::SetItem& item) { add_each(item.element, item.value); }
  void add(const ast::Set& set) { add(set.items); }
  void add(const ast::Delete& erase) { add(erase.items); }

  std::set<const ast::Expr*> seen_;  // Nested simple CASEs would multiply the visits to their operands.
};

}  // namespace

FieldUses field_uses(std::span<const ast::Clause> clauses, std::string_view variable) {
  FieldUses uses;
  for (const ast::Clause& clause : clauses) {
    const Mentions mentions(clause);
    uses.whole = uses.whole || mentions.all || mentions.whole.contains(variable);
    for (const ast::Expr* property : mentions.properties) {
      if (property->arguments[0]->name.text == variable) uses.fields.push_back(property->name);
    }
  }
  return uses;
}

StagedQuery::StagedQuery(ast::Clauses clauses) : clauses_(std::move(clauses)) {
  for (std::size_t end = 1; end <= clauses_.size(); ++end) {
    const ast::Clause& clause = clauses_[end - 1];
    if (!ends_.empty()) {
      const Mentions mentions(clause);
      for (const std::string_view name : mentions.names) needed_until_[std::string(name)] = end;
      if (mentions.all) all_needed_until_ = end;
    }
    const bool idle = !ends_.empty() && ends_.back() == end - 1 && std::holds_alternative<ast::Finish>(clause);
    if (std::holds_alternative<ast::Write>(clause) || (end == clauses_.size() && !idle)) ends_.push_back(end);
  }
}

Stage StagedQuery::bind(std::size_t stage, std::span<const Carried> inputs, const GraphSchema& schema,
                        std::span<const ParameterInfo> parameters) const {
  const std::size_t begin = stage == 0 ? 0 : ends_[stage - 1];
  const std::size_t end = ends_[stage];
  QueryBinder binder(schema, parameters);
  if (stage != 0) binder.declare_inputs(inputs);
  return binder.bind_stage(std::span(clauses_).subspan(begin, end - begin), [&](std::string_view name) {
    const auto found = needed_until_.find(name);
    return all_needed_until_ > end || (found != needed_until_.end() && found->second > end);
  });
}

}  // namespace sheaf::gql
