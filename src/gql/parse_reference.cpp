#include "gql/parse_reference.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "gql/grammar.h"
#include "gql/limits.h"

namespace sheaf::gql {
namespace {

using Start = ast::CatalogPath::Start;
using Kind = ast::GraphExpr::Kind;

bool touches_previous(const Cursor& in) { return in.since(0).end == in.offset(); }
bool accept_solidus(Cursor& in) { return touches_previous(in) && in.accept("/"); }

void go_up(ast::CatalogPath& path) {
  if (path.names.empty()) {
    ++path.up;
  } else {
    path.names.pop_back();
  }
}

void parse_names(Cursor& in, ast::CatalogPath& path, std::string_view what) {
  do {
    if (in.accept("..")) {
      go_up(path);
    } else {
      path.names.push_back(in.name(what).text);
    }
    limits::depth.check(path.up + path.names.size(), in.peek().span());
  } while (accept_solidus(in));
}

ast::CatalogPath parse_path(Cursor& in, std::string_view what, bool may_be_root) {
  const std::size_t begin = in.offset();
  ast::CatalogPath path = in.catalog.scope.schema;
  bool has_names = true;
  if (in.accept("/")) {
    path = {.start = Start::Root};
    has_names = !may_be_root || (touches_previous(in) && in.at_name());
  } else if (in.peek().kind == TokenKind::Parameter) {
    path = {.start = Start::Parameter, .parameter = in.parameter().text};
    has_names = accept_solidus(in);
  } else if (in.accept("HOME_SCHEMA")) {
    path = {.start = Start::Root};
    has_names = accept_solidus(in) || !may_be_root;
  } else if (in.accept_any({"CURRENT_SCHEMA", "."})) {
    has_names = accept_solidus(in) || !may_be_root;
  }
  if (has_names) parse_names(in, path, what);
  if (touches_previous(in) && in.at(".")) {
    throw Error(status::invalid_reference, "no object in the catalog holds others", in.since(begin),
                "write a path with slashes, as in /sales/orders");
  }
  path.span = in.since(begin);
  return path;
}

const ast::GraphExpr* find_graph_variable(const Cursor& in) {
  if (in.peek().kind != TokenKind::Word) return nullptr;
  for (const auto& [name, graph] : in.catalog.scope.graph_variables | std::views::reverse) {
    if (name == in.peek().text) return &graph;
  }
  return nullptr;
}

bool at_predefined_graph(const Cursor& in) {
  return in.at_any({"CURRENT_GRAPH", "CURRENT_PROPERTY_GRAPH", "HOME_GRAPH", "HOME_PROPERTY_GRAPH"});
}

/// GRAPH is not reserved, so before most words it is a variable.
bool accept_graph_keyword(Cursor& in) {
  if (in.accept("PROPERTY GRAPH")) return true;
  if (!in.at("GRAPH")) return false;
  const bool at_path = (in.at("/", 1) && in.peek(1).span().end == in.peek(2).offset && in.at_name(2) &&
                        in.peek().span().end != in.peek(1).offset) ||
                       in.at("..", 1) || in.peek(1).kind == TokenKind::Parameter;
  const bool at_name =
      in.at_variable(1) &&
      (in.peek(2).ends_statement() ||
       in.at_any({"AS", "=", "<>", ",", ")", "]", "}", "IS", "/", "RETURN", "LET", "MATCH", "FOR", "FILTER"}, 2));
  const bool continues =
      in.at_any({"ASC", "ASCENDING", "DESC", "DESCENDING", "END", "COMMIT", "ROLLBACK", "OFFSET", "SKIP", "SET",
                 "REMOVE", "DELETE", "LIKE", "CONTAINS", "NEXT", "OTHERWISE", "EXCEPT", "INTERSECT"},
                1);
  return (at_path || (at_name && !continues)) && in.accept("GRAPH");
}

}  // namespace

CatalogScope::CatalogScope(Cursor& in) : in_(in), outer_(in.catalog.scope) {
  if (!in.accept("AT")) return;
  in.catalog.scope.schema = parse_schema_reference(in);
  in.catalog.schemas.push_back(in.catalog.scope.schema);
}

ast::CatalogPath parse_schema_reference(Cursor& in) { return parse_path(in, "a schema such as /sales", true); }

ast::CatalogPath parse_object_reference(Cursor& in, std::string_view what) { return parse_path(in, what, false); }

ast::GraphExpr parse_graph_expression(Cursor& in) {
  const Cursor::Nested nested(in);
  const std::size_t begin = in.offset();
  ast::GraphExpr graph;
  if (accept_current_graph(in)) {
    graph = in.catalog.scope.graph;
  } else if (in.accept_any({"HOME_GRAPH", "HOME_PROPERTY_GRAPH"})) {
    graph.kind = Kind::Home;
  } else if (const ast::GraphExpr* variable = find_graph_variable(in); variable != nullptr && !in.at("/", 1)) {
    graph = *variable;
    in.next();
  } else if (in.at_any({"(", "VALUE {", "CASE", "CAST ("}) || in.peek().kind == TokenKind::SingleQuoted ||
             in.accept("VARIABLE")) {
    graph.kind = Kind::Value;
    graph.value = parse_primary(in);
  } else {
    if (in.peek().kind == TokenKind::Word && !in.at_variable()) in.fail("a graph's name");
    graph.kind = Kind::Path;
    graph.path = parse_object_reference(in, "a graph's name");
  }
  graph.span = in.since(begin);
  return graph;
}

ast::GraphExpr parse_working_graph(Cursor& in) {
  ast::GraphExpr graph = parse_graph_expression(in);
  in.catalog.scope.graph = graph;
  return graph;
}

ast::GraphExpr parse_graph_initializer(Cursor& in) {
  if (in.accept_any({"::", "TYPED"}) || !in.at("=")) {
    const bool open = in.accept("ANY");
    if (!accept_graph(in))
      in.fail(open ? "GRAPH" : "'=' or ANY GRAPH", open ? "" : "to query a graph, write USE g MATCH ...");
    if (!open) in.refuse_unbuilt("{", "a closed graph type for a graph variable or parameter");
    in.accept("NOT NULL");
  }
  in.expect("=");
  return parse_graph_expression(in);
}

bool accept_graph_variable(Cursor& in) {
  if (!accept_graph(in)) return false;
  ast::Name name = in.variable("a name for the graph");
  ast::GraphExpr graph = parse_graph_initializer(in);
  auto& variables = in.catalog.scope.graph_variables;
  limits::graph_variables.check(variables.size() + 1, name.span);
  variables.emplace_back(std::move(name.text), std::move(graph));
  return true;
}

ast::ExprPtr accept_reference_value(Cursor& in) {
  if (in.peek().kind != TokenKind::Word) return nullptr;
  const std::size_t begin = in.offset();
  ast::ReferenceValue reference;
  if (in.accept("CURRENT_SCHEMA")) {
    reference.schema = in.catalog.scope.schema;
  } else if (in.accept("HOME_SCHEMA")) {
    reference.schema.start = Start::Root;
  } else if (at_predefined_graph(in) || find_graph_variable(in) != nullptr || accept_graph_keyword(in)) {
    reference.graph = parse_graph_expression(in);
  } else {
    return nullptr;
  }
  const auto value = make_node(in, ast::ExprKind::Parameter, begin);
  reference.schema.span = value->span;
  limits::items.check(in.catalog.values.size() + 1, value->span);
  reference.parameter = fmt::format("(reference at {})", begin);
  value->name = {.text = reference.parameter, .span = value->span};
  in.catalog.values.push_back(std::move(reference));
  return value;
}

bool at_end_of_query(const Cursor& in) {
  if (in.at_end() || in.at_any({";", "COMMIT", "ROLLBACK", "SESSION", "NEXT DROP"})) return true;
  return in.at("NEXT CREATE") && in.at_name(2) && !in.at("=", 3);
}

}  // namespace sheaf::gql
