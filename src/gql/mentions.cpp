#include "gql/mentions.h"

#include <algorithm>

namespace sheaf::gql {
namespace {

bool is_property_of_variable(const ast::Expr& expr) {
  return expr.kind == ast::ExprKind::Property && expr.arguments[0]->kind == ast::ExprKind::Variable;
}

class Collector {
 public:
  explicit Collector(Mentions& found) : found_(found) {}

  template <class... Kinds>
  void add(const std::variant<Kinds...>& item) {
    std::visit([&](const auto& held) { add(held); }, item);
  }

 private:
  template <class Item>
  void add(const std::vector<Item>& items) {
    for (const Item& item : items) add(item);
  }
  template <class Item>
  void add(const std::optional<Item>& item) {
    if (item) add(*item);
  }
  template <class... Parts>
  void add_each(const Parts&... parts) {
    (add(parts), ...);
  }

  void add(const ast::Name& variable) {
    found_.names.insert(variable.text);
    found_.whole.insert(variable.text);
  }
  void add(const ast::ExprPtr& expr) {
    if (!expr || (expr->shared && !seen_.insert(expr.get()).second)) return;
    found_.expressions.push_back(expr.get());
    if (is_property_of_variable(*expr)) {
      found_.names.insert(expr->arguments[0]->name.text);
      return;
    }
    if (expr->kind == ast::ExprKind::Variable) add(expr->name);
    // The `*` of a subquery stands for its own variables.
    const bool all = found_.all;
    add_each(expr->arguments, expr->body);
    found_.all = all;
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
  void add(const ast::OrderAndPage& order) { add_each(order.keys, order.offset, order.limit); }
  void add(const ast::ReturnItem& item) { add(item.value); }
  void add(const ast::Return& result) {
    found_.all |= result.star;
    add_each(result.items, result.group_by, result.having, result.order);
  }
  void add(const ast::Finish& /*finish*/) {}
  void add(const ast::Undefine& /*end*/) {}
  void add(const ast::Use& /*use*/) {}
  void add(const ast::Call& call) {
    if (call.scope) {
      for (const ast::Name& name : *call.scope) found_.names.insert(name.text);
    }
    const bool all = found_.all;
    add(call.body);
    found_.all = all;
  }
  void add(const ast::YieldItem& item) { add(item.variable); }
  void add(const ast::NamedCall& call) { add_each(call.arguments, call.yields); }
  void add(const ast::Composite& composite) { add(composite.arms); }
  void add(const ast::InsertElement& element) { add_each(element.variable, element.properties); }
  void add(const ast::InsertPath& path) { add_each(path.nodes, path.edges); }
  void add(const ast::Insert& insert) { add(insert.paths); }
  void add(const ast::SetItem& item) { add_each(item.element, item.value); }
  void add(const ast::Set& set) { add(set.items); }
  void add(const ast::Delete& erase) { add(erase.items); }

  Mentions& found_;
  std::set<const ast::Expr*> seen_;  // Nested simple CASEs would multiply the visits to their operands.
};

bool is_result(const ast::Clause& clause) {
  return std::holds_alternative<ast::Return>(clause) || std::holds_alternative<ast::Finish>(clause) ||
         std::holds_alternative<ast::Composite>(clause);
}

}  // namespace

Mentions::Mentions(std::span<const ast::Clause> clauses) {
  Collector collector(*this);
  for (const ast::Clause& clause : clauses) collector.add(clause);
}

FieldUses field_uses(std::span<const ast::Clause> clauses, std::string_view variable, bool is_fixed) {
  if (const auto result = std::ranges::find_if(clauses, is_result); !is_fixed && result != clauses.end()) {
    clauses = {clauses.begin(), result + 1};
  }
  const Mentions mentions(clauses);
  FieldUses uses{.whole = (mentions.all && !is_fixed) || mentions.whole.contains(variable)};
  for (const ast::Expr* expr : mentions.expressions) {
    if (is_property_of_variable(*expr) && expr->arguments[0]->name.text == variable &&
        !std::ranges::contains(uses.fields, expr->name.text, &ast::Name::text)) {
      uses.fields.push_back(expr->name);
    }
  }
  return uses;
}

}  // namespace sheaf::gql
