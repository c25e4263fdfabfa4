// How a query turns from one graph to another. An element is only a table and a row, and means nothing elsewhere.

#include <fmt/format.h>

#include <algorithm>

#include "gql/composer.h"
#include "graph/element_functions.h"
#include "vector/builder.h"

namespace sheaf::gql {
namespace {

Error crossing(std::string_view variable, std::optional<Span> span) {
  return {status::not_supported, fmt::format("'{}' holds nodes or edges of another graph", variable), span,
          "pass on their keys or other properties, and match again"};
}

/// `values` is flat, and all its rows, at any depth, have meaning.
bool has_element(const Vector& values) {
  if (values.type.is_element()) {
    for (Row row = 0; row < values.size; ++row) {
      if (!values.is_null(row)) return true;
    }
  }
  return std::ranges::any_of(values.children, [](const VectorPtr& child) { return has_element(*child); });
}

/// For a value whose type does not tell.
ExprPtr make_free_of_elements(const Variable& variable, Span span) {
  const KernelPtr kernel = make_kernel({.fallible = true}, [name = variable.name](const KernelCall& call) {
    VectorBuilder selected(call.arguments[0]->type);
    selected.append(call.arguments[0], call.rows);
    if (has_element(*selected.finish())) call.errors.add(call.rows[0], crossing(name, std::nullopt));
    return call.arguments[0];
  });
  return make_kernel_call(ExprKind::Call, "without_elements", variable.value->type, kernel, {variable.value}, span);
}

}  // namespace

logical::GraphIndex Composer::index_of(const std::string& graph) {
  const auto index = static_cast<logical::GraphIndex>(std::ranges::find(names_, graph) - names_.begin());
  if (index == names_.size()) {
    binders_.emplace_back(graphs_.schema_of(graph), parameters_, index);
    names_.push_back(graph);
  }
  return index;
}

void Composer::become(logical::GraphIndex graph) {
  if (graph == graph_) return;
  static_cast<BinderState&>(binders_[graph]) = std::move(static_cast<BinderState&>(binder()));
  graph_ = graph;
}

void Composer::bind_use(const ast::Use& use, Rest rest, logical::Clauses& out) {
  working_graph_ = graphs_.resolve(use.graph);
  const logical::GraphIndex graph = index_of(working_graph_);
  // With nothing to lose it turns at once, so that subqueries can give it elements.
  if (std::ranges::none_of(scope(), [](const Variable& variable) { return may_hold_elements(variable.value->type); })) {
    turn_to(graph, rest, out);
  }
}

void Composer::turn_to(logical::GraphIndex graph, Rest rest, logical::Clauses& out) {
  if (graph == graph_) return;
  pack(rest, out);
  become(graph);
  out.emplace_back(logical::Use{graph});
}

void Composer::pack(Rest rest, logical::Clauses& out) {
  for (Variable& variable : scope()) {
    if (!may_hold_elements(variable.value->type) || variable.value->kind == ExprKind::Constant ||
        variable.value->kind == ExprKind::Parameter) {
      continue;
    }
    const FieldUses uses = field_uses(rest, variable.name, variable.is_fixed);
    if (!uses.any()) continue;
    const Span span = rest.front().span;
    // The next stage gets the constants that this one got.
    if (variable.is_fixed && depth_ == 0 && field_uses(later_, variable.name, true).any())
      throw crossing(variable.name, span);
    const ExprPtr value = portable(variable, uses, span);
    variable.value = binder().new_column(variable.name, value->type, span);
    if (variable.is_fixed) {
      out.emplace_back(logical::Define{variable.value->index, value});
    } else {
      out.emplace_back(logical::Let{variable.value->index, value});
    }
  }
}

bool Composer::is_portable(const Type& type, const FieldUses& uses) {
  return !uses.any() || !holds_element(type) || (type.is_element() && !uses.whole);
}

ExprPtr Composer::portable(const Variable& variable, const FieldUses& uses, Span span) {
  const Type& type = variable.value->type;
  if (!uses.any() || !may_hold_elements(type)) return variable.value;
  if (!is_portable(type, uses)) throw crossing(variable.name, span);
  if (!type.is_element()) return make_free_of_elements(variable, span);
  std::vector<std::string> names;
  std::vector<ExprPtr> values;
  for (const ast::Name& field : uses.fields) {
    names.push_back(field.text);
    values.push_back(binder().bind_property(variable.value, field, field.span));
  }
  return make_record(std::move(names), std::move(values), span);
}

}  // namespace sheaf::gql
