#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "gql/aggregate_scope.h"
#include "gql/expression_binders.h"
#include "vector/builder.h"

namespace sheaf::gql {
namespace {

using Kind = ast::ExprKind;

ExprPtr as_list(const ExprPtr& value, Span span) {
  const TypeId id = value->type.id();
  if (id == TypeId::List) return value;
  if (id == TypeId::Any || id == TypeId::Null) return make_cast(value, Type::list(id), span);
  throw Error(status::invalid_value_type, fmt::format("expected a list, found {}", value->type.to_string()), span);
}

/// The second argument, which must be a lambda of at least `least` variables and at most two.
const ast::Expr& lambda_of(const ast::Expr& call, std::size_t most_arguments, std::size_t least,
                           std::string_view wanted) {
  const auto& arguments = call.arguments;
  require_arguments(call,
                    arguments.size() >= 2 && arguments.size() <= most_arguments && arguments[1]->kind == Kind::Lambda &&
                        arguments[1]->fields.size() >= least && arguments[1]->fields.size() <= 2,
                    wanted);
  return *arguments[1];
}

ast::Clause clause_at(Span span, auto body) {
  ast::Clause clause(std::move(body));
  clause.span = span;
  return clause;
}

/// `kind { clauses RETURN result }`.
ast::ExprPtr make_subquery(const ast::Expr& original, std::string_view kind, ast::Clauses clauses,
                           ast::ExprPtr result) {
  ast::Return last;
  last.items.push_back({std::move(result), {"value", original.span}});
  clauses.push_back(clause_at(original.span, std::move(last)));
  auto subquery = derive_node(original, Kind::Subquery, kind, {});
  subquery->body = std::move(clauses);
  return subquery;
}

}  // namespace

ExprPtr LambdaBinder::bind_call(const ast::Expr& call) {
  const std::string& name = call.name.text;
  if (name == "list_reduce") return bind_reduce(call);
  const auto* found = std::ranges::find(list_form_names, name);
  if (found == list_form_names.end()) return nullptr;
  return bind_list_form(static_cast<ListForm>(found - list_form_names.begin()), call);
}

ExprPtr LambdaBinder::bind_let(const ast::Expr& let) {
  refuse_aggregate_of_local(let, binder_.scope_);
  const ExprPtr value = binder_.bind_value(*let.arguments[0]);
  const ast::Expr& body = *let.arguments[1];
  if (value->kind == ExprKind::Column || value->kind == ExprKind::Constant || value->kind == ExprKind::Parameter) {
    binder_.scope_.push_back({let.name.text, value});
    ExprPtr result = binder_.bind_value(body);
    binder_.scope_.pop_back();
    return result;
  }
  const Lambda lambda = bind_body(body, {binder_.new_column_for(let.name.text, *value, let.span)}, false);
  if (!has_dependent_subquery(lambda)) return make_let(value, lambda, let.span);
  const ast::Let define{.variable = let.name, .value = let.arguments[0]};
  return binder_.bind_value(*make_subquery(let, "value", {clause_at(let.span, define)}, let.arguments[1]));
}

ExprPtr LambdaBinder::share(const ExprPtr& value, Span span, const UseValue& use) {
  if (value->kind == ExprKind::Column || value->kind == ExprKind::Constant || value->kind == ExprKind::Parameter) {
    return use(value);
  }
  const ExprPtr variable = binder_.new_column_for("it", *value, span);
  return make_let(value, {{variable}, use(variable)}, span);
}

ExprPtr LambdaBinder::over_elements(ListForm form, const ExprPtr& list, Span span, const UseValue& body) {
  const ExprPtr typed = as_list(list, span);
  const ExprPtr variable = element_variable("each", *typed, span);
  return make_list_form(form, typed, {{variable}, body(variable)}, span);
}

ExprPtr LambdaBinder::over_group(const Variable& group, const ast::Expr& body) {
  const Lambda lambda = bind_body(body, {element_variable(group.name, *group.value, body.span)}, false);
  if (same_expr(*lambda.body, *lambda.variables[0])) return group.value;
  return make_list_form(ListForm::Transform, group.value, lambda, body.span);
}

ExprPtr LambdaBinder::bind_list_form(ListForm form, const ast::Expr& call) {
  const ast::Expr& written = lambda_of(call, 2, 1, "a list and a lambda, such as x -> x > 0");
  refuse_aggregate_of_local(written, binder_.scope_);
  const ExprPtr list = as_list(binder_.bind_value(*call.arguments[0]), call.arguments[0]->span);
  std::vector<ExprPtr> variables{element_variable(written.fields[0], *list, call.span)};
  if (written.fields.size() == 2) variables.push_back(binder_.new_column(written.fields[1], TypeId::Int64, call.span));
  const Lambda lambda = bind_body(*written.arguments[0], std::move(variables), form != ListForm::Transform);
  if (has_dependent_subquery(lambda)) return bind_through_query(form, call, list);
  return make_list_form(form, list, lambda, call.span);
}

/// Only the planner can run a subquery for each element, so the elements become the rows of a query.
ExprPtr LambdaBinder::bind_through_query(ListForm form, const ast::Expr& call, const ExprPtr& list) {
  const ast::Expr& written = *call.arguments[1];
  ast::For loop{.variable = {written.fields[0], written.span}, .list = call.arguments[0], .first_position = 1};
  if (written.fields.size() == 2) loop.position = ast::Name{written.fields[1], written.span};
  ast::Clauses clauses{clause_at(call.span, std::move(loop))};
  ast::ExprPtr result = written.arguments[0];
  if (form == ListForm::Filter) {
    clauses.push_back(clause_at(call.span, ast::Filter{result}));
    result = derive_node(written, Kind::Variable, written.fields[0], {});
  }
  ExprPtr values = binder_.bind_value(*make_subquery(call, "collect", std::move(clauses), result));
  if (form != ListForm::Transform && form != ListForm::Filter) {
    values =
        over_elements(form, values, call.span, [&](const ExprPtr& truth) { return make_condition(truth, call.span); });
  }
  return make_form(ExprKind::Case, {make_call("is_null", {list}), make_null(values->type), values}, call.span);
}

ExprPtr LambdaBinder::bind_reduce(const ast::Expr& call) {
  const ast::Expr& written =
      lambda_of(call, 3, 2, "a list, a lambda such as (total, x) -> total + x, and an initial value");
  refuse_aggregate_of_local(written, binder_.scope_);
  const ExprPtr list = as_list(binder_.bind_value(*call.arguments[0]), call.arguments[0]->span);
  if (call.arguments.size() == 3) return bind_fold(list, binder_.bind_value(*call.arguments[2]), written, call.span);
  return share(list, call.span, [&](const ExprPtr& whole) {
    return bind_fold(make_call("tail", {whole}), make_call("head", {whole}), written, call.span);
  });
}

/// Widens the type of the result so far until the body's results fit it.
ExprPtr LambdaBinder::bind_fold(const ExprPtr& list, ExprPtr initial, const ast::Expr& lambda, Span span) {
  const ExprPtr element = element_variable(lambda.fields[1], *list, span);
  Type type = initial->type.with_not_null(false);
  for (int round = 0;; ++round) {
    const Lambda step =
        bind_body(*lambda.arguments[0], {binder_.new_column(lambda.fields[0], type, span), element}, false);
    const Type& given = step.body->type;
    const Type wider = common_type(type, given);
    if (wider == type || type.id() == TypeId::Any) return make_reduce(list, std::move(initial), step, span);
    if (round == 0) {
      // As in COALESCE, an integer literal beside floats is a float.
      const ExprPtr unified = make_form(ExprKind::Coalesce, {initial, make_null(given)}, span);
      if (unified->type.id() == TypeId::Float64) initial = unified;
      type = unified->type;
    } else {
      type = round < 3 ? wider : TypeId::Any;
    }
  }
}

ExprPtr LambdaBinder::element_variable(const std::string& name, const Expr& list, Span span) {
  const Type& type = list.type.element();
  return binder_.new_column(name, type, span,
                            type.is_element() ? std::optional(binder_.tables_of(list)) : std::nullopt);
}

Lambda LambdaBinder::bind_body(const ast::Expr& body, std::vector<ExprPtr> variables, bool is_condition) {
  const std::size_t outside = binder_.scope_.size();
  for (const ExprPtr& variable : variables) binder_.scope_.push_back({variable->name, variable});
  ExprPtr bound = is_condition ? binder_.bind_condition(body) : binder_.bind_value(body);
  binder_.scope_.resize(outside);
  return {std::move(variables), std::move(bound)};
}

}  // namespace sheaf::gql
