#include <fmt/format.h>

#include "function/aggregate.h"
#include "gql/aggregate_scope.h"
#include "gql/expression_binders.h"

namespace sheaf::gql {
namespace {

using Kind = ast::ExprKind;

ast::ExprPtr literal_at(const ast::Expr& call, Value value) {
  auto literal = derive_node(call, Kind::Literal, {}, {});
  literal->value = std::move(value);
  return literal;
}

/// The call of an accumulator, with one argument or none, that `call` is or is made from.
ast::ExprPtr basic_call(const ast::Expr& call, AggregateKind kind) {
  const std::string& name = call.name.text;
  const bool is_pair = kind == AggregateKind::ArgMin || kind == AggregateKind::ArgMax;
  const std::size_t count = call.arguments.size();
  if ((is_pair && name != "any_value") || name.starts_with("percentile")) {
    require_arguments(call, count == 2, "two arguments");
  } else if (name == "string_agg") {
    require_arguments(call, count == 1 || count == 2, "a value and a separator");
  } else {
    require_arguments(call, count == 1 || (name == "count" && count == 0), "one argument");
  }

  auto basic = derive_node(call, Kind::Call, aggregate_name(kind), {});
  basic->distinct = call.distinct;
  if (count == 0) return basic;
  ast::ExprPtr argument = call.arguments[0];
  if (is_pair) {
    auto pair = derive_node(call, Kind::Record, {}, {argument, call.arguments.back()});
    pair->fields = {"value", "key"};
    argument = pair;
  } else if (name == "count_if") {
    argument = derive_node(call, Kind::Case, {}, {argument, literal_at(call, true), literal_at(call, {})});
  } else if (name == "bool_and" || name == "bool_or") {
    argument = derive_node(*argument, Kind::And, {}, {argument});
  }
  basic->arguments.push_back(std::move(argument));
  return basic;
}

}  // namespace

ExprPtr AggregateBinder::bind(const ast::Expr& call) {
  const std::string& name = call.name.text;
  const ast::ExprPtr basic = basic_call(call, *find_aggregate(name));
  const std::vector<Variable> groups = group_variables_of(call, binder_.scope_);
  if (groups.empty() && binder_.grouping_ == nullptr) {
    throw Error(status::semantic_error, fmt::format("the aggregate {}() cannot stand here", name), call.span,
                "an aggregate goes in RETURN, outside any other; to use its value, add NEXT and more clauses");
  }
  ExprPtr result = groups.empty() ? binder_.bind_aggregate(*basic) : bind_horizontal(*basic, groups);
  if (name == "median") return make_call("list_percentile_cont", {std::move(result), make_literal(0.5)}, call.span);
  if (name != "string_agg" && !name.starts_with("percentile")) return result;
  ExprPtr second = call.arguments.size() == 2 ? binder_.bind_value(*call.arguments[1]) : make_literal(",");
  return make_call("list_" + name, {std::move(result), std::move(second)}, call.span);
}

ExprPtr AggregateBinder::bind_horizontal(const ast::Expr& basic, const std::vector<Variable>& groups) {
  if (groups.size() > 1) {
    throw Error(status::semantic_error,
                fmt::format("an aggregate can go along one group variable, not both '{}' and '{}'", groups[0].name,
                            groups[1].name),
                basic.span, "give each an aggregate of its own");
  }
  ExprPtr values = LambdaBinder(binder_).over_group(groups[0], *basic.arguments[0]);
  if (basic.distinct) values = make_call("list_distinct", {std::move(values)}, basic.span);
  const std::string& name = basic.name.text;
  return make_call(name == "collect_list" ? "list_compact" : "list_" + name, {std::move(values)}, basic.span);
}

}  // namespace sheaf::gql
