// CALL, set operations and subqueries.

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "exec/procedure.h"
#include "gql/assignment.h"
#include "gql/composer.h"
#include "plan/context.h"
#include "vector/builder.h"

namespace sheaf::gql {
namespace {

using SubqueryKind = logical::Subquery::Kind;

template <class Named>
std::vector<std::string> names_in(const Named& items) {
  std::vector<std::string> names;
  for (const auto& item : items) names.push_back(item.name);
  return names;
}

Scope all_fixed(Scope scope) {
  for (Variable& variable : scope) variable.is_fixed = true;
  return scope;
}

/// Whether the clauses match nothing and call nothing.
bool is_light(std::span<const ast::Clause> clauses) {
  const auto is_plain = [](const ast::Clause& clause) {
    return std::holds_alternative<ast::Filter>(clause) || std::holds_alternative<ast::Let>(clause) ||
           std::holds_alternative<ast::OrderAndPage>(clause) || std::holds_alternative<ast::Return>(clause) ||
           std::holds_alternative<ast::Write>(clause) || std::holds_alternative<ast::Finish>(clause);
  };
  return std::ranges::all_of(clauses, is_plain) &&
         std::ranges::all_of(Mentions(clauses).expressions, [](const ast::Expr* expr) { return expr->body.empty(); });
}

SubqueryKind kind_of(const ast::Expr& subquery) {
  if (subquery.kind == ast::ExprKind::Exists) return SubqueryKind::Exists;
  if (subquery.name.text == "count") return SubqueryKind::Count;
  return subquery.name.text == "value" ? SubqueryKind::First : SubqueryKind::List;
}

/// Whether a body without this last clause has as many rows, or for EXISTS has any just as often.
bool is_idle_ending(const logical::Clause& clause, SubqueryKind kind) {
  if (std::holds_alternative<logical::Let>(clause) || std::holds_alternative<logical::Sort>(clause)) return true;
  if (kind != SubqueryKind::Exists) return false;
  if (const auto* aggregate = std::get_if<logical::Aggregate>(&clause)) return !aggregate->keys.empty();
  const auto* page = std::get_if<logical::Page>(&clause);
  return page != nullptr && !page->offset && page->limit->kind == ExprKind::Constant &&
         page->limit->value.as<std::int64_t>() > 0;
}

logical::SetOperation::Kind kind_of(const ast::Composite& composite) {
  using enum logical::SetOperation::Kind;
  switch (composite.kind) {
    case ast::Composite::Kind::Union:
      return Union;
    case ast::Composite::Kind::Except:
      return Except;
    case ast::Composite::Kind::Intersect:
      return Intersect;
    case ast::Composite::Kind::Otherwise:
      return Otherwise;
  }
  std::unreachable();
}

/// Puts an arm's columns in the order of the first arm's.
Scope in_order_of(const Scope& first, const Scope& columns, Span span) {
  Scope ordered;
  for (const Variable& wanted : first) {
    const auto found = std::ranges::find(columns, wanted.name, &Variable::name);
    if (found != columns.end()) ordered.push_back(*found);
  }
  if (ordered.size() == first.size() && ordered.size() == columns.size()) return ordered;
  throw Error(status::semantic_error,
              fmt::format("this query returns the columns ({}), and the first one ({})",
                          fmt::join(names_in(columns), ", "), fmt::join(names_in(first), ", ")),
              span, "combined queries need the same column names; give them with AS");
}

}  // namespace

void refuse_returned_twice(const std::string& name, Span span) {
  throw Error(status::semantic_error, fmt::format("the CALL returns '{}', which is already defined", name), span,
              "outer variables stay without being returned; give any other column a new name with AS")
      .about("variable", name);
}

Composer::Outside Composer::enter(Scope inner) {
  Outside outside{.grouping = std::exchange(binder().grouping_, nullptr),
                  .graph = graph_,
                  .working_graph = working_graph_,
                  .fixed_tables = fixed_tables_};
  for (const Variable& variable : inner) {
    if (variable.value->kind != ExprKind::Column) continue;
    outside.tables.emplace_back(variable.value->index, binder().tables_[variable.value->index]);
  }
  outside.scope = std::exchange(scope(), std::move(inner));
  ++depth_;
  return outside;
}

void Composer::leave(Outside outside) {
  --depth_;
  become(outside.graph);
  working_graph_ = std::move(outside.working_graph);
  scope() = std::move(outside.scope);
  binder().grouping_ = outside.grouping;
  fixed_tables_ = std::move(outside.fixed_tables);
  for (auto& [slot, tables] : outside.tables) binder().tables_[slot] = std::move(tables);
}

Scope Composer::imports_of(const ast::Call& call) {
  if (!call.scope) return all_fixed(scope());
  Scope imports;
  for (const ast::Name& name : *call.scope) {
    binder().bind_variable(name);
    if (std::ranges::contains(imports, name.text, &Variable::name)) {
      throw Error(status::semantic_error, fmt::format("variable '{}' is listed twice", name.text), name.span);
    }
    imports.push_back(*binder().find_variable(name.text));
  }
  return all_fixed(std::move(imports));
}

void Composer::bind_call(const ast::Call& call, Rest rest, logical::Clauses& out) {
  const Span span = rest.front().span;
  Outside outside = enter(imports_of(call));
  fixed_tables_ = outside.tables;
  logical::Call bound{.optional = call.optional};
  std::optional<Scope> columns = bind_sequence(call.body, call.body.size(), bound.body);
  // A body that only reads and gives no table leaves every row as it is.
  if (!columns) return leave(std::move(outside));

  // If its columns cannot leave the body's graph, the outer variables come over to it.
  const auto uses_of = [&](const Variable& column) { return field_uses(rest.subspan(1), column.name); };
  const logical::GraphIndex graph = graph_;
  const bool comes_back = graph == outside.graph || std::ranges::all_of(*columns, [&](const Variable& column) {
                            return is_portable(column.value->type, uses_of(column));
                          });
  for (Variable& column : *columns) {
    const ExprPtr value = comes_back && graph != outside.graph ? portable(column, uses_of(column), span) : column.value;
    column.value = binder().new_column_for(column.name, *value, span);
    bound.body.emplace_back(logical::Let{column.value->index, value});
  }
  leave(std::move(outside));
  out.emplace_back(std::move(bound));
  if (!comes_back) turn_to(graph, rest.subspan(1), out);
  for (Variable& column : *columns) {
    if (binder().find_variable(column.name) != nullptr) refuse_returned_twice(column.name, span);
    scope().push_back(std::move(column));
  }
}

void Composer::bind_named_call(const ast::NamedCall& call, Rest rest, logical::Clauses& out) {
  const Span span = rest.front().span;
  const Procedure& procedure = graphs_.callee(call);
  yielded_ = call.yields.empty() ? procedure.results.size() : call.yields.size();
  const auto required = std::ranges::count_if(procedure.parameters, [](const auto& given) { return !given.otherwise; });
  if (call.arguments.size() > procedure.parameters.size() || std::ssize(call.arguments) < required) {
    throw Error(status::semantic_error, fmt::format("wrong number of arguments for {}()", procedure.name), span,
                "it is " + procedure.signature());
  }
  logical::Invoke invoke{.procedure = &procedure};
  bool is_per_row = procedure.is_random;
  for (std::size_t i = 0; i < procedure.parameters.size(); ++i) {
    const Procedure::Parameter& parameter = procedure.parameters[i];
    const bool given = i < call.arguments.size();
    const ExprPtr value = given ? binder().bind_value(*call.arguments[i]) : make_literal(*parameter.otherwise);
    invoke.arguments.push_back(
        make_assignment(binder().readable(value, span), parameter.type, given ? call.arguments[i]->span : span));
    is_per_row |= !slots_read(*value).empty();
  }
  std::vector<ExprPtr> results;
  for (const Field& result : procedure.results) {
    invoke.results.push_back(results.emplace_back(binder().new_column(result.name, result.type, span))->index);
    if (call.yields.empty()) binder().declare({result.name, span}, results.back());
  }
  for (const auto& [column, variable] : call.yields) {
    const auto found = std::ranges::find(procedure.results, column.text, &Field::name);
    if (found == procedure.results.end()) {
      throw Error(status::invalid_reference, fmt::format("{}() has no column '{}'", procedure.name, column.text),
                  column.span, "it is " + procedure.signature());
    }
    if (binder().find_variable(variable.text) != nullptr) {
      throw Error(status::semantic_error, fmt::format("variable '{}' is already defined", variable.text), variable.span,
                  fmt::format("to join on it, write YIELD {} AS other FILTER other = {}", column.text, variable.text))
          .about("variable", variable.text);
    }
    binder().declare(variable, results[found - procedure.results.begin()]);
  }
  // Within a Call it runs once, and all threads can then share its rows. That is not worth keeping them for light work.
  const bool is_first = out.empty() && depth_ == 0 && !binder().query_.input;
  if (!call.optional && (is_per_row || (is_first && is_light(rest.subspan(1))))) {
    out.emplace_back(std::move(invoke));
  } else {
    out.emplace_back(logical::Call{.body = {std::move(invoke)}, .optional = call.optional});
  }
}

void Composer::bind_composite(const ast::Composite& composite, Rest rest, logical::Clauses& out) {
  struct Arm {
    Scope columns;
    logical::GraphIndex graph;
  };
  const Span span = rest.front().span;
  logical::SetOperation operation{.kind = kind_of(composite), .all = composite.all, .graph = graph_};
  std::vector<Arm> arms;
  bool has_elements = false;
  for (const ast::Clauses& clauses : composite.arms) {
    Outside outside = enter(scope());
    const Scope columns = *bind_sequence(clauses, clauses.size(), operation.arms.emplace_back().body, true);
    arms.push_back({in_order_of(arms.empty() ? columns : arms[0].columns, columns, clauses.back().span), graph_});
    if (!has_elements &&
        std::ranges::any_of(columns, [](const Variable& one) { return holds_element(one.value->type); })) {
      has_elements = true;
      operation.graph = graph_;
    }
    outside.working_graph = working_graph_;
    leave(std::move(outside));
  }

  for (std::size_t arm = 0; arm < arms.size(); ++arm) {
    for (Variable& column : arms[arm].columns) {
      if (arms[arm].graph == operation.graph) continue;
      column.value = portable(column, {.whole = true}, composite.arms[arm].back().span);
    }
  }
  start_from({});
  if (operation.graph != graph_ && rest.size() > 1) pack(rest.subspan(1), out);
  become(operation.graph);

  for (std::size_t i = 0; i < arms[0].columns.size(); ++i) {
    Type type = arms[0].columns[i].value->type;
    for (const Arm& arm : arms) {
      if (arm.columns[i].value->type != type) type = common_type(type, arm.columns[i].value->type);
    }
    std::set<TableId> tables;
    for (std::size_t arm = 0; arm < arms.size(); ++arm) {
      const ExprPtr& value = arms[arm].columns[i].value;
      if (arms[arm].graph == graph_) tables.insert_range(binder().tables_of(*value));
      operation.arms[arm].values.push_back(make_widened(value, type));
    }
    const std::string& name = arms[0].columns[i].name;
    scope().push_back({name, binder().new_column(name, type, span, TableSet(tables.begin(), tables.end()))});
    operation.columns.push_back(scope().back().value->index);
  }
  out.emplace_back(std::move(operation));
}

ExprPtr Composer::result_of(const ast::Expr& subquery, const std::optional<Scope>& columns) {
  const bool is_table = subquery.name.text == "table";
  if (!columns || (!is_table && columns->size() != 1)) {
    throw Error(status::semantic_error,
                is_table ? "the query of a binding table must end with RETURN" : "this subquery must return one column",
                subquery.span, columns ? "return a record such as {a: x, b: y} to give several values" : "");
  }
  if (!is_table) return columns->front().value;
  std::vector<ExprPtr> values;
  for (const Variable& column : *columns) values.push_back(column.value);
  return make_record(names_in(*columns), std::move(values), subquery.span);
}

ExprPtr Composer::bind_subquery(const ast::Expr& subquery) {
  for (const ast::Clause& clause : subquery.body) refuse_write(clause, "an expression");
  if (std::holds_alternative<ast::Finish>(subquery.body.back())) {
    throw Error(status::semantic_error, "FINISH gives a subquery no table", subquery.body.back().span,
                "end it with RETURN");
  }
  const std::size_t outer_slots = binder().query_.slots.size();
  Outside outside = enter(all_fixed(scope()));
  fixed_tables_ = outside.tables;
  logical::Subquery body{{}, kind_of(subquery)};
  const std::optional<Scope> columns = bind_sequence(subquery.body, subquery.body.size(), body);

  auto expr = std::make_shared<Expr>(Expr{.kind = ExprKind::Exists, .name = subquery.name.text, .span = subquery.span});
  if (body.kind == SubqueryKind::Exists || body.kind == SubqueryKind::Count) {
    while (!body.empty() && is_idle_ending(body.back(), body.kind)) body.pop_back();
    expr->type = body.kind == SubqueryKind::Exists ? TypeId::Bool : TypeId::Int64;
  } else {
    Variable result{columns && columns->size() == 1 ? columns->front().name : "row", result_of(subquery, columns)};
    if (graph_ != outside.graph) result.value = portable(result, {.whole = true}, subquery.span);
    body.result = binder().new_column_for(result.name, *result.value, subquery.span)->index;
    body.emplace_back(logical::Let{body.result, result.value});
    expr->type = body.kind == SubqueryKind::First ? result.value->type : Type::list(result.value->type);
  }
  leave(std::move(outside));

  logical::Query& query = binder().query_;
  planner::SlotSet read;
  for (const logical::Clause& clause : body) planner::add_reads(clause, read);
  for (const Slot slot : read) {
    if (slot < outer_slots)
      expr->arguments.push_back(make_column(slot, query.slots[slot].type, query.slots[slot].name));
  }
  expr->index = static_cast<std::uint32_t>(query.subqueries.size());
  query.subqueries.push_back(std::move(body));
  return expr;
}

}  // namespace sheaf::gql
