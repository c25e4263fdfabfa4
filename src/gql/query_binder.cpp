#include "gql/query_binder.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/check.h"
#include "gql/assignment.h"
#include "gql/composer.h"
#include "gql/cursor.h"
#include "gql/limits.h"
#include "graph/element_functions.h"

namespace sheaf::gql {
namespace {

/// Each LET can wrap or double the type before it, so the limits on one expression do not bound a type.
void check_type_size(const Type& type, std::size_t depth, std::size_t& parts, Span span) {
  limits::depth.check(depth, span);
  limits::type_parts.check(++parts, span);
  if (type.id() == TypeId::List) check_type_size(type.element(), depth + 1, parts, span);
  if (type.id() != TypeId::Record) return;
  for (const Field& field : type.fields()) check_type_size(field.type, depth + 1, parts, span);
}

TableSet all_tables_of(const Type& type, const GraphSchema& schema) {
  const Type& element = type.id() == TypeId::List ? type.element() : type;
  return element.is_element() ? schema.all_tables(element.id()) : TableSet{};
}

}  // namespace

ExprPtr QueryBinder::bind_standalone(const ast::Expr& expr) {
  Scope outer = scope_;
  std::erase_if(
      scope_, [](const Variable& variable) { return !variable.is_fixed || variable.value->kind == ExprKind::Column; });
  Composer* const composer = std::exchange(composer_, nullptr);
  Grouping* const grouping = std::exchange(grouping_, nullptr);
  ExprPtr value = bind_value(expr);
  grouping_ = grouping;
  composer_ = composer;
  scope_ = std::move(outer);
  return value;
}

ExprPtr QueryBinder::new_column(std::string name, const Type& type, Span span, std::optional<TableSet> tables) {
  limits::slots.check(query_.slots.size() + 1, span);
  std::size_t parts = 0;
  check_type_size(type, 1, parts, span);
  const auto slot = static_cast<Slot>(query_.slots.size());
  query_.slots.push_back({name, type, graph_});
  if (!tables) tables = all_tables_of(type, schema_);
  tables_.push_back(std::move(*tables));
  return make_column(slot, type, std::move(name));
}

ExprPtr QueryBinder::new_column_for(std::string name, const Expr& value, Span span) {
  return new_column(std::move(name), value.type, span, tables_of(value));
}

ExprPtr QueryBinder::materialize(const std::string& name, const ExprPtr& value, Span span, logical::Clauses& out) {
  if (value->kind == ExprKind::Column) return value;
  ExprPtr column = new_column_for(name, *value, span);
  out.emplace_back(logical::Let{column->index, value});
  return column;
}

ExprPtr QueryBinder::row_column(const std::string& name, const ExprPtr& value, Span span, logical::Clauses& out) {
  const bool is_constant = std::ranges::any_of(scope_, [&](const Variable& variable) {
    return variable.is_fixed && value->kind == ExprKind::Column &&
           std::ranges::contains(slots_read(*variable.value), value->index);
  });
  if (!is_constant) return materialize(name, value, span, out);
  ExprPtr column = new_column_for(name, *value, span);
  out.emplace_back(logical::Let{column->index, value});
  return column;
}

TableSet QueryBinder::tables_of(const Expr& element) const {
  if (element.kind == ExprKind::Call && element.name == existing_call) return tables_of(*element.arguments[0]);
  return element.kind == ExprKind::Column ? tables_[element.index] : all_tables_of(element.type, schema_);
}

const Variable* QueryBinder::find_variable(std::string_view name) const {
  const auto found = std::ranges::find(scope_ | std::views::reverse, name, &Variable::name);
  return found == scope_.rend() ? nullptr : &*found;
}

void QueryBinder::require_new(const ast::Name& name) const {
  if (find_variable(name.text) == nullptr) return;
  throw Error(status::semantic_error, fmt::format("variable '{}' is already defined", name.text), name.span,
              "choose another name")
      .about("variable", name.text);
}

void QueryBinder::declare(const ast::Name& name, ExprPtr value) {
  require_new(name);
  scope_.push_back({name.text, std::move(value)});
}

void QueryBinder::bind_clause(const ast::Clause& clause, logical::Clauses& out) {
  if (const auto* match = std::get_if<ast::Match>(&clause)) {
    bind_match(*match, out);
  } else if (const auto* optional = std::get_if<ast::Optional>(&clause)) {
    bind_optional(*optional, clause.span, out);
  } else if (const auto* filter = std::get_if<ast::Filter>(&clause)) {
    out.emplace_back(logical::Filter{bind_condition(*filter->predicate)});
  } else if (const auto* let = std::get_if<ast::Let>(&clause)) {
    ExprPtr value = bind_value(*let->value);
    if (let->type) value = make_assignment(std::move(value), *let->type, let->value->span);
    declare(let->variable, row_column(let->variable.text, value, clause.span, out));
  } else if (const auto* loop = std::get_if<ast::For>(&clause)) {
    bind_for(*loop, out);
  } else {
    const auto& order = std::get<ast::OrderAndPage>(clause);
    add_order_and_page(bind_sort_keys(order), order, out);
  }
}

void QueryBinder::bind_optional(const ast::Optional& optional, Span span, logical::Clauses& out) {
  const std::vector<TableSet> outer_tables = tables_;
  const std::size_t outer_variables = scope_.size();
  logical::Optional bound;
  for (const ast::Clause& clause : optional.body) bind_clause(clause, bound.body);
  // A new name for an outer node, as in `(a)(b)`, needs a slot of its own to be null in.
  for (Variable& variable : scope_ | std::views::drop(outer_variables)) {
    if (variable.value->index >= outer_tables.size()) continue;
    const ExprPtr column = new_column_for(variable.name, *variable.value, span);
    bound.body.emplace_back(logical::Let{column->index, std::exchange(variable.value, column)});
  }
  std::ranges::copy(outer_tables, tables_.begin());
  out.emplace_back(std::move(bound));
}

void QueryBinder::bind_for(const ast::For& loop, logical::Clauses& out) {
  logical::For bound;
  bound.list = loop.table ? loop.table : bind_value(*loop.list);
  const Type& type = bound.list->type;
  if (type.id() != TypeId::List && type.id() != TypeId::Any && type.id() != TypeId::Null) {
    throw Error(status::invalid_value_type, fmt::format("FOR needs a list, not {}", type.to_string()), loop.list->span);
  }
  const Type& element = type.id() == TypeId::List ? type.element() : type;
  declare(loop.variable, new_column(loop.variable.text, element, loop.variable.span,
                                    element.is_element() ? std::optional(tables_of(*bound.list)) : std::nullopt));
  bound.element = scope_.back().value->index;
  if (loop.position) {
    declare(*loop.position, new_column(loop.position->text, TypeId::Int64, loop.position->span));
    bound.position = scope_.back().value->index;
    bound.first_position = loop.first_position;
  }
  out.emplace_back(std::move(bound));
}

std::vector<logical::SortKey> QueryBinder::bind_sort_keys(const ast::OrderAndPage& order) {
  std::vector<logical::SortKey> keys;
  for (const ast::SortKey& key : order.keys) {
    if (key.value->value.type_id() == TypeId::Int64) {
      throw Error(status::semantic_error, "ORDER BY takes no column numbers", key.value->span,
                  "write the column's alias or its expression");
    }
    keys.push_back({bind_value(*key.value), key.descending, key.nulls_first});
  }
  return keys;
}

void QueryBinder::add_order_and_page(std::vector<logical::SortKey> keys, const ast::OrderAndPage& order,
                                     logical::Clauses& out) {
  if (!keys.empty()) out.emplace_back(logical::Sort{std::move(keys)});
  if (!order.offset && !order.limit) return;
  out.emplace_back(logical::Page{bind_row_count(order.offset, "OFFSET"), bind_row_count(order.limit, "LIMIT")});
}

ExprPtr QueryBinder::bind_row_count(const ast::ExprPtr& count, std::string_view keyword) {
  if (!count) return nullptr;
  ExprPtr value = bind_standalone(*count);
  if (value->type.id() != TypeId::Int64) {
    throw Error(status::invalid_value_type,
                fmt::format("{} needs an integer, not {}", keyword, value->type.to_string()), count->span);
  }
  if (value->kind == ExprKind::Constant && (value->value.is_null() || value->value.as<std::int64_t>() < 0)) {
    throw Error(status::negative_limit, fmt::format("{} cannot be {}", keyword, value->value.to_string()), count->span);
  }
  return value;
}

ExprPtr QueryBinder::bind_subquery(const ast::Expr& subquery) {
  if (composer_ == nullptr) throw_unsupported("a subquery in this place", subquery.span);
  return composer_->bind_subquery(subquery);
}

}  // namespace sheaf::gql
