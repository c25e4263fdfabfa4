#include "session/references.h"

#include <fmt/format.h>

#include <algorithm>

#include "graph/catalog_key.h"
#include "session/query_runner.h"

namespace sheaf {
namespace {

using Start = gql::ast::CatalogPath::Start;
using Kind = gql::ast::GraphExpr::Kind;

/// A value holds a path as a key does, with a `/` in front unless it starts from the session's schema.
std::vector<std::string> names_in_value(const StatementContext& context, const Value& value, Span span) {
  if (value.is_null()) throw Error(status::null_not_allowed, "a reference to the catalog cannot be null", span);
  if (value.type_id() != TypeId::String) {
    throw Error(status::invalid_value_type,
                fmt::format("expected a path such as '/sales/orders', found {}", value.type().to_string()), span);
  }
  const std::string_view path = value.as<std::string>();
  const bool absolute = path.starts_with('/');
  std::vector<std::string> names = names_in_key(absolute ? std::string_view() : context.session.schema);
  names.append_range(names_in_key(path.substr(absolute ? 1 : 0)));
  if (path.empty() || std::ranges::contains(names, std::string())) {
    throw Error(status::invalid_reference, fmt::format("'{}' is not a path in the catalog", path), span);
  }
  return names;
}

std::vector<std::string> start_of(const StatementContext& context, const gql::ast::CatalogPath& path) {
  if (path.start == Start::Root) return {};
  if (path.start == Start::SessionSchema) return names_in_key(context.session.schema);
  const auto found = std::ranges::find(context.parameters, path.parameter, &Parameter::name);
  if (found == context.parameters.end()) {
    throw Error(status::invalid_reference, fmt::format("unknown parameter '{}'", path.parameter), path.span,
                "pass its value with the statement");
  }
  return names_in_value(context, context.values()[found - context.parameters.begin()], path.span);
}

}  // namespace

std::string resolve(const StatementContext& context, const gql::ast::CatalogPath& path) {
  std::vector<std::string> names = start_of(context, path);
  if (path.up > names.size()) throw Error(status::invalid_reference, "nothing lies above the root", path.span);
  names.resize(names.size() - path.up);
  names.append_range(path.names);
  return catalog_key(names);
}

std::string resolve(StatementContext& context, const gql::ast::GraphExpr& graph) {
  switch (graph.kind) {
    case Kind::Current:
      return context.graph_name;
    case Kind::Home:
      return std::string(home_graph);
    case Kind::Path:
      return resolve(context, graph.path);
    case Kind::Value:
      return catalog_key(names_in_value(context, evaluate_standalone(context, graph.value), graph.span));
  }
  std::unreachable();
}

std::string resolve_existing(StatementContext& context, const gql::ast::GraphExpr& graph) {
  std::string key = resolve(context, graph);
  if (!context.virtual_definition(key)) about(graph, [&] { std::ignore = context.graph(key); });
  return key;
}

bool is_fixed(const gql::ast::GraphExpr& graph) {
  return graph.kind != Kind::Value && graph.path.start != Start::Parameter;
}

Value evaluate_standalone(StatementContext& context, const gql::ast::ExprPtr& expression) {
  gql::ast::Return result;
  result.items.push_back({.value = expression, .name = {.text = "value", .span = expression->span}});
  gql::Query query;
  query.clauses.emplace_back(std::move(result)).span = expression->span;
  return perform(context, std::move(query), {}).rows().at(0).at(0);
}

}  // namespace sheaf
