#include "sparql/translate.h"

#include <algorithm>
#include <array>

#include "sparql/kernels.h"
#include "sparql/translator.h"

namespace sheaf::sparql {
namespace {

using ast::Element;
using rdf::Shape;

const std::array<std::string, 3>& triple_variables() {
  static const std::array<std::string, 3> names{"subject", "predicate", "object"};
  return names;
}

bool has_exists(const ast::Expression& expression) {
  return expression.pattern || std::ranges::any_of(expression.arguments, has_exists);
}

/// Whether its solutions over a part of the graph are solutions over all of it.
bool is_monotone(const ast::Group& group) {
  return std::ranges::none_of(group.filters, has_exists) &&
         std::ranges::all_of(group.elements, [](const Element& element) {
           using enum Element::Kind;
           return element.kind != Optional && element.kind != Minus && element.kind != Select &&
                  element.kind != Closure && !has_exists(element.expression) &&
                  std::ranges::all_of(element.groups, is_monotone);
         });
}

bool has_aggregates(const ast::Select& select) {
  return select.aggregates || std::ranges::any_of(select.where.elements, [](const Element& element) {
           return element.select && has_aggregates(*element.select);
         });
}

std::vector<std::string> projected_by(const ast::Select& select) {
  std::vector<std::string> names;
  for (const ast::Item& item : select.items) names.push_back(item.variable);
  return names;
}

/// Whether the projection keeps all that the order depends on.
bool can_sort_last(const ast::Select& select) {
  ast::Names read;
  const std::function<bool(const ast::Expression&)> is_plain = [&](const ast::Expression& value) {
    return value.kind != ast::Expression::Kind::Aggregate && std::ranges::all_of(value.arguments, is_plain);
  };
  for (const ast::OrderKey& key : select.order) {
    if (!is_plain(key.value)) return false;
    ast::add_mentioned(key.value, read);
  }
  for (const ast::Item& item : select.items) read.erase(item.variable);
  return read.empty();
}

ExprPtr starts_with(const ExprPtr& term, const rdf::Term& header) {
  return make_call("starts_with", {term, make_literal(header)});
}

}  // namespace

UnfoldOptions unfold_options(const ast::Query& query) {
  const ast::Select& select = query.select;
  return {.dataset = query.dataset,
          .aggregates = has_aggregates(select),
          .may_read_part = query.form == ast::Form::Select && select.limit && select.order.empty() &&
                           !select.aggregates && is_monotone(select.where) &&
                           std::ranges::none_of(select.items, has_exists, &ast::Item::value)};
}

void translate(const ast::Query& query, Unfolder& unfolder, logical::Query& out, const TranslateOptions& options) {
  Translator(query, unfolder, out, options).run();
}

void Translator::run() {
  Solutions rows;
  select(source_.select, rows);
  if (source_.form == ast::Form::Select) {
    output(projected_by(source_.select), rows);
  } else if (source_.form == ast::Form::Ask) {
    const ExprPtr count = new_column("count(*)", TypeId::Int64);
    rows.clauses.emplace_back(logical::Page{.limit = make_literal(1)});
    rows.clauses.emplace_back(logical::Aggregate{.calls = {{.slot = count->index}}});
    query_.outputs.push_back({"boolean", make_call(">", {count, make_literal(0)})});
  } else {
    if (source_.form == ast::Form::Construct) construct(rows);
    if (source_.form == ast::Form::Describe) rows = describe(std::move(rows));
    keep_distinct(triple_variables(), {}, rows);
    output(triple_variables(), rows);
  }
  query_.clauses = std::move(rows.clauses);
}

ExprPtr Translator::new_column(std::string name, const Type& type) {
  query_.slots.push_back({.name = name, .type = type.with_not_null(false)});
  return make_column(static_cast<Slot>(query_.slots.size() - 1), query_.slots.back().type, std::move(name));
}

ExprPtr Translator::let(std::string name, ExprPtr value, Solutions& rows) {
  ExprPtr column = new_column(std::move(name), value->type);
  rows.clauses.emplace_back(logical::Let{column->index, std::move(value)});
  return column;
}

ExprPtr Translator::for_each(std::string name, ExprPtr list, Solutions& rows) {
  ExprPtr element = new_column(std::move(name), list->type.element());
  rows.clauses.emplace_back(logical::For{.list = std::move(list), .element = element->index});
  return element;
}

void Translator::select(const ast::Select& select, Solutions& rows) {
  join(select.where, rows);
  if (select.aggregates) group(select, rows);
  filter(select.having, rows);
  if (select.values) join(*select.values, rows);
  solution_label_ = nullptr;
  for (const ast::Item& item : select.items) {
    if (item.is_computed) rows.scope[item.variable] = settle(item.value, rows);
  }
  if (select.distinct && !can_sort_last(select)) {
    keep_distinct(projected_by(select), select.order, rows);
  } else {
    if (select.distinct) keep_distinct(projected_by(select), {}, rows);
    sort(select, rows);
  }
  logical::Page page;
  if (select.offset.value_or(0) != 0) page.offset = make_literal(*select.offset);
  if (select.limit) page.limit = make_literal(*select.limit);
  if (page.offset || page.limit) rows.clauses.emplace_back(std::move(page));
}

void Translator::sort(const ast::Select& select, Solutions& rows) {
  logical::Sort sort;
  solution_label_ = nullptr;
  for (const auto& [expression, descending] : select.order) {
    ExprPtr key = order_key(settle(expression, rows).shape);
    if (key->kind != ExprKind::Constant) sort.keys.push_back({std::move(key), descending, !descending});
  }
  if (!sort.keys.empty()) rows.clauses.emplace_back(std::move(sort));
}

/// Each solution comes where the first of its copies would in `order`.
void Translator::keep_distinct(std::span<const std::string> variables, std::span<const ast::OrderKey> order,
                               Solutions& rows) {
  logical::Aggregate aggregate;
  Scope kept = constants_;
  for (const std::string& name : variables) {
    const Binding binding = rows.binding(name);
    if (!is_unbound(binding)) kept[name] = add_key(name, binding, binding.shape.identified(), aggregate);
  }
  require_key(aggregate);
  logical::Sort sort;
  if (!order.empty()) {
    std::vector<ExprPtr> terms;
    std::vector<bool> descending;
    for (const ast::OrderKey& key : order) {
      terms.push_back(settle(key.value, rows).shape.term());
      descending.push_back(key.descending);
    }
    sort.keys.push_back({new_column("place", TypeId::Bytes)});
    aggregate.calls.push_back({.slot = sort.keys[0].value->index,
                               .kind = AggregateKind::Min,
                               .argument = make_sort_key(std::move(terms), std::move(descending))});
  }
  rows.clauses.emplace_back(std::move(aggregate));
  if (!order.empty()) rows.clauses.emplace_back(std::move(sort));
  rows.scope = std::move(kept);
}

void Translator::construct(Solutions& rows) {
  solution_label_ = nullptr;
  std::map<std::string, ExprPtr> minted;
  const auto term_of = [&](const PatternTerm& term) {
    if (term.variable.empty()) return make_literal(term.constant);
    ExprPtr& value = minted[term.variable];
    if (value) return value;
    if (ast::is_visible(term.variable))
      return value = let(term.variable, rows.binding(term.variable).shape.term(), rows);
    const ExprPtr prefix = make_literal(rdf::blank(std::to_string(minted.size()) + '-'));
    return value = let("", make_call("||", {prefix, solution_label(rows)}), rows);
  };
  const auto& names = triple_variables();
  std::vector<ExprPtr> triples;
  for (const auto& [subject, predicate, object] : source_.constructed) {
    triples.push_back(
        make_record({names.begin(), names.end()}, {term_of(subject), term_of(predicate), term_of(object)}));
  }
  rows.scope.clear();
  if (triples.empty()) return rows.filter(make_literal(false));

  const ExprPtr triple = for_each("triple", make_call("list", std::move(triples)), rows);
  const ExprPtr subject = make_field(triple, names[0]);
  const ExprPtr predicate = make_field(triple, names[1]);
  const ExprPtr object = make_field(triple, names[2]);
  rows.filter(make_form(
      ExprKind::And, {make_form(ExprKind::Or, {starts_with(subject, rdf::iri()), starts_with(subject, rdf::blank())}),
                      starts_with(predicate, rdf::iri()), Shape::dynamic(object).is_bound()}));
  rows.scope = {{names[0], {Shape::dynamic(subject)}},
                {names[1], {Shape::dynamic(predicate)}},
                {names[2], {Shape::dynamic(object)}}};
}

Solutions Translator::describe(Solutions selected) {
  const auto& names = triple_variables();
  const TriplePattern anything{{names[0]}, {names[1]}, {names[2]}};
  std::vector<Solutions> arms;
  std::vector<Binding> found;
  for (const PatternTerm& resource : source_.described) {
    if (resource.variable.empty()) {
      arms.push_back({.scope = {{names[0], constant_binding(resource.constant)}}});
    } else if (const Binding binding = selected.binding(resource.variable); !is_unbound(binding)) {
      found.push_back(binding);
    }
  }
  if (found.size() > 1) {
    std::vector<ExprPtr> terms;
    for (const Binding& binding : found) terms.push_back(binding.shape.term());
    found = {term_binding(for_each("resource", make_call("list", std::move(terms)), selected))};
  }
  if (!found.empty()) {
    selected.filter(bound_test(found[0]));
    selected.scope = {{names[0], {found[0].shape}}};
    keep_distinct(std::span(names).first(1), {}, selected);
    arms.push_back(std::move(selected));
  }
  for (Solutions& arm : arms) unfolder_.match({&anything, 1}, std::nullopt, arm.scope, arm.clauses);
  if (arms.size() == 1) return std::move(arms[0]);
  Solutions all;
  arms.empty() ? all.filter(make_literal(false)) : unite(std::move(arms), all);
  return all;
}

void Translator::output(std::span<const std::string> variables, const Solutions& rows) {
  for (const std::string& name : variables) {
    const Binding binding = rows.binding(name);
    ExprPtr value = make_null(TypeId::String);
    if (options_.as_terms) {
      value = binding.shape.term();
    } else if (source_.form != ast::Form::Select && name != variables.back() && binding.shape.is_dynamic()) {
      value = make_row_call("resource", TypeId::String, binding.shape.values, [](RowCall& row) {
        const rdf::TermView term(row.text(0));
        term.is_blank() ? row.give_text("_:" + std::string(term.text())) : row.give_text(term.text());
      });
    } else if (!is_unbound(binding)) {
      value = shown(binding.shape);
    }
    query_.outputs.push_back({name, std::move(value)});
  }
}

}  // namespace sheaf::sparql
