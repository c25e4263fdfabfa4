#include "gql/query_binder.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/check.h"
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

[[noreturn]] void refuse_in_exists(Span span) {
  throw_unsupported("aggregation, DISTINCT, ORDER BY, OFFSET, LIMIT and FINISH inside EXISTS", span,
                    "use OPTIONAL MATCH, then RETURN ... NEXT");
}

/// Collects the slots that the body of an EXISTS reads.
void add_reads(const logical::Clauses& clauses, Span span, std::vector<Slot>& slots) {
  const auto add = [&](const ExprPtr& expr) { std::ranges::copy(slots_read(*expr), std::back_inserter(slots)); };
  for (const logical::Clause& clause : clauses) {
    std::visit(
        Overloaded{[&](const logical::Match& match) {
                     for (const logical::PatternNode& node : match.nodes) slots.push_back(node.slot);
                     logical::for_each_expression(match, add);
                   },
                   [&](const logical::Optional& optional) { add_reads(optional.body, span, slots); },
                   [&](const logical::Filter& filter) { add(filter.predicate); },
                   [&](const logical::Let& let) { add(let.value); }, [&](const logical::For& loop) { add(loop.list); },
                   [&](const auto&) { refuse_in_exists(span); }},
        clause);
  }
}

/// Whether the clause, which a RETURN made, can change whether there are any rows.
bool decides_existence(const logical::Clause& clause) {
  const auto* aggregate = std::get_if<logical::Aggregate>(&clause);
  return std::holds_alternative<logical::Page>(clause) || (aggregate != nullptr && aggregate->keys.empty());
}

}  // namespace

Stage QueryBinder::bind_stage(std::span<const ast::Clause> clauses, const IsNeeded& is_needed) {
  for (const ast::Clause& clause : clauses | std::views::take(clauses.size() - 1)) bind_clause(clause, query_.clauses);
  if (const auto* write = std::get_if<ast::Write>(&clauses.back())) {
    return bind_write(*write, clauses.back().span, is_needed);
  }
  if (const auto* result = std::get_if<ast::Return>(&clauses.back())) {
    for (const auto& [name, value, is_group, is_fixed] : bind_return(*result, clauses.back().span, query_.clauses)) {
      const TableSet tables = tables_of(*value);
      const ExprPtr checked = readable(value, clauses.back().span);
      query_.outputs.push_back({name, make_loaded(checked, value->type.is_element() ? &tables : nullptr, schema_)});
    }
  }
  return {.query = std::move(query_), .write = {}, .carried = {}};
}

ExprPtr QueryBinder::bind_standalone(const ast::Expr& expr) {
  Scope outer = std::exchange(scope_, {});
  ExprPtr value = bind_value(expr);
  scope_ = std::move(outer);
  walk(*value, [&](const Expr& part) {
    if (part.kind == ExprKind::Exists) throw_unsupported("EXISTS in this place", expr.span);
  });
  return value;
}

ExprPtr QueryBinder::new_column(std::string name, const Type& type, Span span, std::optional<TableSet> tables) {
  limits::slots.check(query_.slots.size() + 1, span);
  std::size_t parts = 0;
  check_type_size(type, 1, parts, span);
  const auto slot = static_cast<Slot>(query_.slots.size());
  query_.slots.push_back({name, type});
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

TableSet QueryBinder::tables_of(const Expr& element) const {
  if (element.kind == ExprKind::Call && element.name == existing_call) return tables_of(*element.arguments[0]);
  return element.kind == ExprKind::Column ? tables_[element.index] : all_tables_of(element.type, schema_);
}

const Variable* QueryBinder::find_variable(std::string_view name) const {
  const auto found = std::ranges::find(scope_ | std::views::reverse, name, &Variable::name);
  return found == scope_.rend() ? nullptr : &*found;
}

void QueryBinder::declare(const ast::Name& name, ExprPtr value) {
  if (find_variable(name.text) != nullptr) {
    throw Error(status::semantic_error, fmt::format("variable '{}' is already defined", name.text), name.span,
                "choose another name");
  }
  scope_.push_back({name.text, std::move(value)});
}

void QueryBinder::bind_clause(const ast::Clause& clause, logical::Clauses& out) {
  std::visit(
      Overloaded{
          [&](const ast::Match& match) { bind_match(match, out); },
          [&](const ast::Optional& optional) { bind_optional(optional, clause.span, out); },
          [&](const ast::Filter& filter) { out.emplace_back(logical::Filter{bind_condition(*filter.predicate)}); },
          [&](const ast::Let& let) {
            declare(let.variable, materialize(let.variable.text, bind_value(*let.value), clause.span, out));
          },
          [&](const ast::For& loop) { bind_for(loop, out); },
          [&](const ast::OrderAndPage& order) { add_order_and_page(bind_sort_keys(order), order, out); },
          [&](const ast::Return& result) {
            scope_ = bind_return(result, clause.span, out);
            for (auto& [name, value, is_group, is_fixed] : scope_) value = materialize(name, value, clause.span, out);
          },
          [&](const ast::Finish&) {
            // Reading has no effects, so nothing before FINISH matters to what comes after.
            scope_.clear();
            out.clear();
            query_.input.reset();
          },
          [&](const ast::Write&) { refuse_write(clause, "EXISTS"); },
          [&](const auto&) { throw_unsupported("this clause", clause.span); },
      },
      clause);
}

void QueryBinder::bind_optional(const ast::Optional& optional, Span span, logical::Clauses& out) {
  const std::vector<TableSet> outer_tables = tables_;
  const std::size_t outer_variables = scope_.size();
  logical::Optional bound;
  for (const ast::Clause& clause : optional.body) bind_clause(clause, bound.body);
  // A new name for an outer node, as in `(a)(b)`, needs a slot of its own to be null in.
  for (auto& [name, value, is_group, is_fixed] : scope_ | std::views::drop(outer_variables)) {
    if (value->index >= outer_tables.size()) continue;
    const ExprPtr column = new_column_for(name, *value, span);
    bound.body.emplace_back(logical::Let{column->index, std::exchange(value, column)});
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
  declare(loop.variable,
          new_column(loop.variable.text, type.id() == TypeId::List ? type.element() : type, loop.variable.span));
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
  if (subquery.kind != ast::ExprKind::Exists) throw_unsupported("this subquery", subquery.span);
  return bind_exists(subquery);
}

ExprPtr QueryBinder::bind_exists(const ast::Expr& exists) {
  const std::vector<TableSet> outer_tables = tables_;
  Scope outer_scope = scope_;
  Grouping* const outer_grouping = std::exchange(grouping_, nullptr);

  logical::Clauses body;
  for (const ast::Clause& clause : exists.body) {
    if (std::holds_alternative<ast::Finish>(clause)) refuse_in_exists(clause.span);
    const auto* result = std::get_if<ast::Return>(&clause);
    if (result == nullptr || &clause != &exists.body.back()) {
      bind_clause(clause, body);
      // NEXT drops only the subquery's own variables.
      if (result != nullptr) scope_.insert(scope_.begin(), outer_scope.begin(), outer_scope.end());
      continue;
    }
    logical::Clauses dropped;
    bind_return(*result, clause.span, dropped);
    if (std::ranges::any_of(dropped, decides_existence)) refuse_in_exists(clause.span);
  }

  grouping_ = outer_grouping;
  scope_ = std::move(outer_scope);
  std::ranges::copy(outer_tables, tables_.begin());

  std::vector<Slot> slots;
  add_reads(body, exists.span, slots);
  std::ranges::sort(slots);
  slots.erase(std::ranges::unique(slots).begin(), slots.end());

  auto expr = std::make_shared<Expr>();
  expr->kind = ExprKind::Exists;
  expr->type = TypeId::Bool;
  expr->index = static_cast<std::uint32_t>(query_.subqueries.size());
  expr->span = exists.span;
  for (const Slot slot : slots) {
    if (slot >= outer_tables.size()) break;
    expr->arguments.push_back(make_column(slot, query_.slots[slot].type, query_.slots[slot].name));
  }
  query_.subqueries.push_back({std::move(body)});
  return expr;
}

}  // namespace sheaf::gql
