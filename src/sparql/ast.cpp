#include "sparql/ast.h"

#include <algorithm>

namespace sheaf::sparql::ast {
namespace {

using Kind = Element::Kind;

void list_variable(const PatternTerm& term, std::vector<std::string>& out) {
  if (!term.variable.empty()) out.push_back(term.variable);
}

void add_certain_of_select(const Select& select, Names& out) {
  const Names inner = certain_in(select.where);
  const auto is_computed_key = [&](const std::string& name) {
    return std::ranges::any_of(select.keys, [&](const Item& key) { return key.is_computed && key.variable == name; });
  };
  for (const Item& item : select.items) {
    if (!item.is_computed && inner.contains(item.variable) && !is_computed_key(item.variable))
      out.insert(item.variable);
  }
}

}  // namespace

void list_in_scope(const Element& element, std::vector<std::string>& out) {
  if (element.kind == Kind::Minus) return;
  for (const PatternTerm* term :
       {&element.term, &element.triple.subject, &element.triple.predicate, &element.triple.object}) {
    list_variable(*term, out);
  }
  out.append_range(element.values.variables);
  for (const Group& group : element.groups) {
    for (const Element& inner : group.elements) list_in_scope(inner, out);
  }
  if (!element.select) return;
  for (const Item& item : element.select->items) out.push_back(item.variable);
}

std::vector<std::string> in_scope(const Group& group) {
  std::vector<std::string> names;
  for (const Element& element : group.elements) list_in_scope(element, names);
  Names seen;
  std::erase_if(names, [&](const std::string& name) { return !seen.insert(name).second; });
  return names;
}

void add_certain(const Element& element, Names& out) {
  if (element.kind == Kind::Triple || element.kind == Kind::Closure) {
    std::vector<std::string> names;
    list_in_scope(element, names);
    out.insert_range(names);
  } else if (element.kind == Kind::Union || element.kind == Kind::Graph) {
    Names common = certain_in(element.groups[0]);
    for (std::size_t i = 1; i < element.groups.size(); ++i) {
      const Names own = certain_in(element.groups[i]);
      std::erase_if(common, [&](const std::string& name) { return !own.contains(name); });
    }
    out.merge(common);
    if (!element.term.variable.empty()) out.insert(element.term.variable);
  } else if (element.kind == Kind::Values) {
    for (std::size_t i = 0; i < element.values.variables.size(); ++i) {
      if (std::ranges::none_of(element.values.rows, [&](const auto& row) { return row[i].empty(); }))
        out.insert(element.values.variables[i]);
    }
  } else if (element.kind == Kind::Select) {
    add_certain_of_select(*element.select, out);
  }
}

Names certain_in(const Group& group) {
  Names names;
  for (const Element& element : group.elements) add_certain(element, names);
  return names;
}

void add_mentioned(const Group& group, Names& out) {
  for (const Expression& filter : group.filters) add_mentioned(filter, out);
  for (const Element& element : group.elements) {
    for (const Group& inner : element.groups) add_mentioned(inner, out);
    add_mentioned(element.expression, out);
    std::vector<std::string> names;
    element.groups.empty() ? list_in_scope(element, names) : list_variable(element.term, names);
    out.insert_range(names);
  }
}

void add_mentioned(const Expression& expression, Names& out) {
  if (expression.kind == Expression::Kind::Variable) out.insert(expression.name);
  if (expression.pattern) add_mentioned(*expression.pattern, out);
  for (const Expression& argument : expression.arguments) add_mentioned(argument, out);
}

}  // namespace sheaf::sparql::ast
