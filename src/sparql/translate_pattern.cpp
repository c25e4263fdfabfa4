#include <algorithm>
#include <utility>

#include "plan/context.h"
#include "sparql/translator.h"

namespace sheaf::sparql {
namespace {

using ast::Element;
using Kind = Element::Kind;
using rdf::Shape;

/// Whether it can change places with its neighbours, as the operands of a join can.
bool commutes(const Element& element) {
  return element.kind != Kind::Optional && element.kind != Kind::Minus && element.kind != Kind::Bind;
}

/// The variables that the group looks at where it may not have bound them itself.
ast::Names looked_at(const ast::Group& group, bool with_filters) {
  ast::Names certain;
  ast::Names found;
  const auto add_uncertain = [&](const ast::Names& names) {
    std::ranges::set_difference(names, certain, std::inserter(found, found.end()));
  };
  for (const Element& element : group.elements) {
    ast::add_certain(element, certain);
    if (commutes(element)) continue;
    ast::Names names;
    element.kind == Kind::Bind ? ast::add_mentioned(element.expression, names)
                               : ast::add_mentioned(element.groups[0], names);
    add_uncertain(names);
  }
  ast::Names names;
  for (const ast::Expression& filter : group.filters) ast::add_mentioned(filter, names);
  if (with_filters) add_uncertain(names);
  return found;
}

std::vector<TriplePattern> triples_among(std::span<const Element> elements) {
  std::vector<TriplePattern> triples;
  for (const Element& element : elements) {
    if (element.kind == Kind::Triple) triples.push_back(element.triple);
  }
  return triples;
}

/// Whether joining with it is a test of one variable against a few terms, which a scan can make on raw keys.
bool is_membership(const ast::Values& values) {
  constexpr std::size_t most_terms = 256;
  if (values.variables.size() != 1 || values.rows.size() > most_terms) return false;
  std::set<std::string_view> seen{""};
  return std::ranges::all_of(values.rows, [&](const auto& row) { return seen.insert(row[0]).second; });
}

/// The operands of a join that are likely to be small come first.
int rank_of(const Element& element) {
  switch (element.kind) {
    case Kind::Values:
      return element.values.rows.size() > 1 && is_membership(element.values) ? 4 : 0;
    case Kind::Select:
      return 1;
    case Kind::Closure:
      return element.triple.subject.variable.empty() || element.triple.object.variable.empty() ? 2 : 5;
    default:
      return element.kind == Kind::Triple ? 3 : 5;
  }
}

/// The terms of one variable of a VALUES, as values of one type.
struct ValuesColumn {
  rdf::Term header;  ///< Empty if they differ.
  List values;
  bool nullable = false;

  ValuesColumn(const ast::Values& table, std::size_t column) {
    std::vector<Binding> cells;
    for (const auto& row : table.rows) cells.push_back(row[column].empty() ? unbound() : constant_binding(row[column]));
    nullable = std::ranges::any_of(cells, &Binding::nullable);
    align(cells);
    header = cells[0].shape.header;
    for (const Binding& cell : cells) {
      check(cell.shape.values[0]->kind == ExprKind::Constant, "a term of VALUES is not constant");
      values.push_back(cell.shape.values[0]->value);
    }
  }
};

/// Whether a body has bound the variable, or filled it in.
bool is_new(const Scope::value_type& inner, const Scope& outer) {
  const auto before = outer.find(inner.first);
  return before == outer.end() ||
         (before->second.nullable && !rdf::same_shape(before->second.shape, inner.second.shape));
}

}  // namespace

void Translator::join(const ast::Group& group, Solutions& rows, Filters filters) {
  Scope hidden;
  for (const std::string& name : rows.scope.empty() ? ast::Names() : looked_at(group, filters == Filters::Inside)) {
    if (!substituted_.contains(name)) hidden.insert(rows.scope.extract(name));
  }
  for (Elements rest = group.elements; !rest.empty();) {
    const auto count = static_cast<std::size_t>(std::ranges::find_if_not(rest, commutes) - rest.begin());
    count == 0 ? join(rest[0], rows) : join_in_any_order(rest.first(count), rows);
    rest = rest.subspan(std::max<std::size_t>(count, 1));
  }
  require_graph(rows);
  if (filters == Filters::Inside) filter(group.filters, rows);
  for (auto& [name, binding] : hidden) join(name, std::move(binding), rows);
  if (filters == Filters::AfterJoin) filter(group.filters, rows);
}

/// All triples are one operand. One that shares a variable with the rows goes before any that does not.
void Translator::join_in_any_order(Elements elements, Solutions& rows) {
  struct Operand {
    const Element* element;
    std::vector<std::string> variables;
  };
  std::vector<Operand> operands;
  for (const Element& element : elements) {
    auto own = std::ranges::find_if(operands, [&](const Operand& operand) {
      return element.kind == Kind::Triple && operand.element->kind == Kind::Triple;
    });
    if (own == operands.end()) own = operands.insert(own, {&element});
    ast::list_in_scope(element, own->variables);
  }
  std::ranges::stable_sort(operands, {}, [](const Operand& operand) { return rank_of(*operand.element); });
  while (!operands.empty()) {
    auto next = std::ranges::find_if(operands, [&](const Operand& operand) {
      return std::ranges::any_of(operand.variables, [&](const std::string& name) { return rows.scope.contains(name); });
    });
    if (next == operands.end()) next = operands.begin();
    if (next->element->kind == Kind::Triple) {
      unfolder_.match(triples_among(elements), graph_, rows.scope, rows.clauses);
      graph_is_matched_ = true;
    } else {
      join(*next->element, rows);
    }
    operands.erase(next);
  }
}

void Translator::join(const Element& element, Solutions& rows) {
  require_graph(rows);
  switch (element.kind) {
    case Kind::Triple:
      return unfolder_.match({&element.triple, 1}, graph_, rows.scope, rows.clauses);
    case Kind::Closure:
      return join_closure(element, rows);
    case Kind::Optional:
      return left_join(element.groups[0], rows);
    case Kind::Minus:
      return subtract(element.groups[0], rows);
    case Kind::Graph:
      return join_graph(element, rows);
    case Kind::Values:
      return join(element.values, rows);
    case Kind::Select:
      return join(*element.select, rows);
    case Kind::Bind:
      solution_label_ = nullptr;
      return join(element.term.variable, settle(element.expression, rows), rows);
    case Kind::Union:
      break;
  }
  if (element.groups.size() == 1) return join(element.groups[0], rows);
  std::vector<Solutions> arms;
  for (const ast::Group& group : element.groups) join(group, arms.emplace_back(rows.nested()));
  unite(std::move(arms), rows);
}

void Translator::join(const std::string& variable, Binding other, Solutions& rows) {
  if (is_unbound(other)) return;
  const auto [entry, is_first] = rows.scope.try_emplace(variable, other);
  if (is_first) return;
  Binding& own = entry->second;
  rows.filter(make_form(
      ExprKind::Or, {negation(bound_test(own)), negation(bound_test(other)), rdf::same_term(own.shape, other.shape)}));
  if (!own.nullable) return;
  own = other.nullable ? first_bound({own, std::move(other)}) : std::move(other);
  for (ExprPtr& value : own.shape.values) value = settle(value, rows);
}

void Translator::join(const ast::Values& values, Solutions& rows) {
  if (values.rows.empty()) return rows.filter(make_literal(false));
  if (is_membership(values) && !rows.binding(values.variables[0]).nullable) {
    const Shape shape = rows.binding(values.variables[0]).shape;
    std::vector<ExprPtr> tests;
    for (const auto& row : values.rows) tests.push_back(rdf::same_term(shape, constant_binding(row[0]).shape));
    return rows.filter(make_form(ExprKind::Or, std::move(tests)));
  }
  if (values.rows.size() == 1) {
    for (std::size_t i = 0; i < values.variables.size(); ++i) {
      if (!values.rows[0][i].empty()) join(values.variables[i], constant_binding(values.rows[0][i]), rows);
    }
    return;
  }

  std::vector<ValuesColumn> columns;
  for (std::size_t i = 0; i < values.variables.size(); ++i) columns.emplace_back(values, i);
  List records;
  for (std::size_t row = 0; row < values.rows.size(); ++row) {
    Record record;
    for (std::size_t i = 0; i < columns.size(); ++i) record.emplace_back(values.variables[i], columns[i].values[row]);
    records.push_back(columns.empty() ? Value(true) : Value(std::move(record)));
  }
  Solutions table;
  const ExprPtr record = for_each("values", make_literal(std::move(records)), table);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    ExprPtr field = make_field(record, values.variables[i]);
    if (field->type == TypeId::Null) continue;
    table.scope[values.variables[i]] = {Shape::of(columns[i].header, std::move(field)), columns[i].nullable};
  }
  // With a Page the list is a table of its own, which can be hashed, and is not spelled out again for each row.
  if (!rows.scope.empty()) table.clauses.emplace_back(logical::Page{.limit = make_literal(std::ssize(values.rows))});
  join_apart(std::move(table), values.variables, rows);
}

void Translator::join(const ast::Select& subquery, Solutions& rows) {
  Solutions inner;
  if (graph_ && !graph_->variable.empty()) inner.scope[graph_->variable] = {rows.binding(graph_->variable).shape};
  ast::Names outer_substituted = std::exchange(substituted_, {});
  Scope outer_constants = std::exchange(constants_, inner.scope);
  select(subquery, inner);
  substituted_ = std::move(outer_substituted);
  constants_ = std::move(outer_constants);
  std::vector<std::string> projected;
  for (const ast::Item& item : subquery.items) projected.push_back(item.variable);
  join_apart(std::move(inner), projected, rows);
}

void Translator::join_apart(Solutions other, std::span<const std::string> variables, Solutions& rows) {
  // A Call at the very start of a body would become a part of it, and so run again for every outer row.
  if (rows.clauses.empty() && !rows.scope.empty()) rows.clauses.emplace_back(logical::Filter{make_literal(true)});
  rows.clauses.emplace_back(logical::Call{.body = std::move(other.clauses)});
  for (const std::string& name : variables) join(name, other.binding(name), rows);
}

/// Within the group the graph has a variable of its own, since SPARQL binds the named one only afterwards.
void Translator::join_graph(const Element& element, Solutions& rows) {
  const std::string& named = element.term.variable;
  PatternTerm own = element.term;
  const bool is_given = !named.empty() && !rows.binding(named).nullable;
  if (!named.empty()) own.variable = "graph:" + named;
  while (rows.scope.contains(own.variable)) own.variable += ':';
  if (is_given) rows.scope[own.variable] = rows.binding(named);
  const ActiveGraph outer = std::exchange(graph_, own);
  graph_is_matched_ = false;
  join(element.groups[0], rows);
  graph_ = outer;
  if (named.empty()) return;
  Binding graph = std::move(rows.scope.extract(own.variable).mapped());
  if (!is_given) join(named, std::move(graph), rows);
}

void Translator::require_graph(Solutions& rows) {
  if (!std::exchange(graph_is_matched_, true)) unfolder_.match_graph(*graph_, rows.scope, rows.clauses);
}

void Translator::unite(std::vector<Solutions> arms, Solutions& rows) {
  ast::Names names;
  logical::SetOperation operation{.all = true};
  for (Solutions& arm : arms) {
    for (const auto& entry : arm.scope) {
      if (is_new(entry, rows.scope)) names.insert(entry.first);
    }
    operation.arms.push_back({.body = std::move(arm.clauses)});
  }
  for (const std::string& name : names) {
    std::vector<Binding> each;
    for (const Solutions& arm : arms) each.push_back(arm.binding(name));
    align(each);
    Binding& united = rows.scope[name] = {each[0].shape, std::ranges::any_of(each, &Binding::nullable)};
    for (std::size_t i = 0; i < united.shape.values.size(); ++i) {
      united.shape.values[i] = new_column(name, united.shape.values[i]->type);
      operation.columns.push_back(united.shape.values[i]->index);
      for (std::size_t arm = 0; arm < arms.size(); ++arm)
        operation.arms[arm].values.push_back(each[arm].shape.values[i]);
    }
  }
  logical::Call call;
  call.body.emplace_back(std::move(operation));
  rows.clauses.emplace_back(std::move(call));
}

void Translator::left_join(const ast::Group& group, Solutions& rows) {
  const std::vector<TriplePattern> triples = triples_among(group.elements);
  if (group.filters.empty() && group.elements.empty()) return;
  if (group.filters.empty() && triples.size() == group.elements.size() &&
      unfolder_.match_optional_in_place(triples, graph_, rows.scope)) {
    return;
  }
  Solutions body = rows.nested();
  join(group, body, Filters::AfterJoin);
  Scope found;
  for (const auto& entry : body.scope) {
    if (!is_new(entry, rows.scope)) continue;
    Binding& binding = found[entry.first] = {with_values(entry.second.shape), true};
    for (ExprPtr& value : binding.shape.values) value = let(entry.first, value, body);
  }
  rows.clauses.emplace_back(logical::Optional{std::move(body.clauses)});
  for (auto& [name, binding] : found) {
    Binding either = first_bound({rows.binding(name), std::move(binding)});
    for (ExprPtr& value : either.shape.values) value = settle(value, rows);
    rows.scope[name] = std::move(either);
  }
}

void Translator::subtract(const ast::Group& group, Solutions& rows) {
  std::vector<std::string> shared = ast::in_scope(group);
  std::erase_if(shared, [&](const std::string& name) { return !rows.scope.contains(name); });
  if (shared.empty()) return;
  const ast::Names certain = ast::certain_in(group);
  const auto build = [&](Solutions& body) {
    for (const std::string& name : shared) {
      if (!certain.contains(name)) body.scope.erase(name);
    }
    join(group, body);
    std::vector<ExprPtr> overlaps;
    for (const std::string& name : shared) {
      overlaps.push_back(make_form(ExprKind::And, {bound_test(rows.binding(name)), bound_test(body.binding(name))}));
      if (!certain.contains(name)) join(name, rows.binding(name), body);
    }
    body.filter(make_form(ExprKind::Or, std::move(overlaps)));
  };
  rows.filter(negation(exists(rows, build)));
}

ExprPtr Translator::exists(const Solutions& rows, const std::function<void(Solutions&)>& build) {
  const std::size_t outer_slots = query_.slots.size();
  const ExprPtr outer_label = solution_label_;
  Solutions body = rows.nested();
  build(body);
  solution_label_ = outer_label;
  if (body.clauses.empty()) return make_literal(true);

  planner::SlotSet read;
  for (const logical::Clause& clause : body.clauses) planner::add_reads(clause, read);
  Expr test{.kind = ExprKind::Exists,
            .type = TypeId::Bool,
            .name = "exists",
            .index = static_cast<std::uint32_t>(query_.subqueries.size())};
  for (const Slot slot : read) {
    if (slot < outer_slots)
      test.arguments.push_back(make_column(slot, query_.slots[slot].type, query_.slots[slot].name));
  }
  query_.subqueries.push_back({std::move(body.clauses)});
  return std::make_shared<Expr>(std::move(test));
}

}  // namespace sheaf::sparql
