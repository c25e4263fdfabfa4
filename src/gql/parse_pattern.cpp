#include <algorithm>
#include <optional>
#include <utility>

#include "gql/grammar.h"
#include "gql/limits.h"

namespace sheaf::gql {
namespace {

using ast::LabelExpr;

LabelExpr parse_label_factor(Cursor& in) {
  const Cursor::Nested nested(in);
  LabelExpr factor;
  if (in.accept("!")) {
    factor.kind = LabelExpr::Kind::Not;
    factor.operands.push_back(parse_label_factor(in));
  } else if (in.accept("(")) {
    factor = parse_label_expression(in);
    in.expect(")");
  } else if (!in.accept("%")) {
    factor.kind = LabelExpr::Kind::Label;
    factor.label = in.name("a label");
  }
  return factor;
}

LabelExpr parse_label_chain(Cursor& in, LabelExpr::Kind kind) {
  const bool disjunction = kind == LabelExpr::Kind::Or;
  LabelExpr chain;
  chain.kind = kind;
  do {
    chain.operands.push_back(disjunction ? parse_label_chain(in, LabelExpr::Kind::And) : parse_label_factor(in));
  } while (in.accept(disjunction ? "|" : "&"));
  if (chain.operands.size() == 1) return std::move(chain.operands.front());
  return chain;
}

void parse_filler(Cursor& in, ast::ElementPattern& element) {
  if (in.at_name() && !in.at_any({"IS", "WHERE"})) element.variable = in.variable("a variable");
  if (in.accept_any({":", "IS"})) element.labels = parse_label_expression(in);
  if (in.at(":")) in.fail("the end of the labels", "join labels with &, as in (n:A&B)");
  if (in.at("*")) {
    throw Error(status::syntax_error, "'*' inside an edge pattern is not GQL", in.peek().span(),
                "GQL writes a quantifier after the edge, as in -[:KNOWS]->{1,3}, which is not supported yet");
  }
  if (in.at("{")) element.properties = parse_fields(in);
  if (in.accept("WHERE")) element.where = parse_expression(in);
  in.refuse_unbuilt("COST", "edge costs");
}

ast::ElementPattern parse_node(Cursor& in) {
  const std::size_t begin = in.offset();
  ast::ElementPattern node;
  in.expect("(");
  parse_filler(in, node);
  in.expect(")");
  node.span = in.since(begin);
  return node;
}

bool at_edge(const Cursor& in, std::size_t ahead = 0) {
  return in.at_any({"-", "~"}, ahead) || in.at_arrow("<-", ahead) || in.at_arrow("<~", ahead);
}

ast::EdgePattern parse_edge(Cursor& in) {
  const std::size_t begin = in.offset();
  ast::EdgePattern edge;
  const bool left = in.accept("<");
  const std::string_view line = in.next().text;
  if (in.at("-") && in.offset() == in.since(begin).end) {
    throw Error(status::syntax_error, "'--' starts a comment in GQL, not an edge", Span{begin, in.peek().span().end},
                "write (a)->(b), (a)<-(b) or (a)-(b)");
  }
  in.refuse_unbuilt("/", "simplified path patterns");
  if (in.accept("[")) {
    parse_filler(in, edge);
    in.expect("]");
    in.expect(line);
  }
  const bool tilde = line == "~";
  const bool right = !(left && tilde) && in.accept(">");
  const bool any = !tilde && !left && !right;
  edge.direction = {.left = left || any, .undirected = tilde || any, .right = right || any};
  edge.span = in.since(begin);
  return edge;
}

/// A word such as TRAIL is a prefix only before more of the pattern; in `(trail)` or `(walk:Route)` it is a variable.
bool at_path_mode(const Cursor& in, std::size_t ahead = 0) {
  return in.at_any({"WALK", "TRAIL", "SIMPLE", "ACYCLIC"}, ahead) &&
         (in.at_any({"(", "PATH", "PATHS"}, ahead + 1) || at_edge(in, ahead + 1));
}

ast::PathMode parse_path_prefix(Cursor& in) {
  if (in.at_variable() && in.at("=", 1)) throw_unsupported("path variables", in.peek().span());
  if (in.at_any({"ANY", "SHORTEST", "ALL SHORTEST", "ALL CHEAPEST", "CHEAPEST"})) {
    throw_unsupported("path selectors", in.peek().span());
  }
  ast::PathMode mode = ast::PathMode::Walk;
  bool has_prefix = in.accept("ALL");
  if (at_path_mode(in)) {
    if (in.at("TRAIL")) mode = ast::PathMode::Trail;
    if (in.at("SIMPLE")) mode = ast::PathMode::Simple;
    if (in.at("ACYCLIC")) mode = ast::PathMode::Acyclic;
    in.next();
    has_prefix = true;
  }
  if (has_prefix) in.accept_any({"PATHS", "PATH"});
  return mode;
}

bool at_sub_path(const Cursor& in) {
  return in.at("( (") || at_edge(in, 1) || at_path_mode(in, 1) || (in.at_variable(1) && in.at("=", 2));
}

/// Appends a path pattern to `path`, starting at its last step.
void parse_path(Cursor& in, ast::PathPattern& path, bool parenthesized) {
  const Cursor::Nested nested(in);
  ast::SubPath whole;
  whole.first = path.edges.size();
  whole.mode = parse_path_prefix(in);
  if (!in.at("(") && !at_edge(in)) in.fail("a pattern such as (a)-[e]->(b)");
  bool dangling = false;
  while (in.at("(") || at_edge(in)) {
    const std::size_t begin = in.offset();
    dangling = at_edge(in);
    if (dangling) {
      path.edges.push_back(parse_edge(in));
      path.steps.emplace_back();
      limits::pattern_edges.check(path.edges.size(), in.since(begin));
    } else if (at_sub_path(in)) {
      in.next();
      parse_path(in, path, true);
      in.expect(")");
    } else {
      path.steps.back().push_back(parse_node(in));
    }
    if (in.at_any({"*", "+", "?", "{"})) throw_unsupported("quantified patterns", in.peek().span());
  }
  if (dangling && !parenthesized) in.fail("a node pattern after the edge", "any node is ()");
  in.refuse_unbuilt("|", "alternation of path patterns");
  if (parenthesized && in.accept("WHERE")) whole.where = parse_expression(in);
  whole.last = path.edges.size();
  if (whole.mode != ast::PathMode::Walk || whole.where) path.sub_paths.push_back(std::move(whole));
}

}  // namespace

LabelExpr parse_label_expression(Cursor& in) { return parse_label_chain(in, LabelExpr::Kind::Or); }

std::vector<std::string> parse_label_set(Cursor& in) {
  std::vector<std::string> labels;
  do {
    limits::items.check(labels.size() + 1, in.peek().span());
    labels.push_back(in.name("a label").text);
  } while (in.accept("&"));
  std::ranges::sort(labels);
  labels.erase(std::ranges::unique(labels).begin(), labels.end());
  return labels;
}

ast::Match parse_graph_pattern(Cursor& in) {
  ast::Match match;
  if (in.accept("DIFFERENT")) {
    match.different_edges = true;
    if (!in.accept_any({"EDGES", "EDGE", "RELATIONSHIPS", "RELATIONSHIP"})) in.fail("EDGES");
    in.accept("BINDINGS");
  } else if (in.accept("REPEATABLE")) {
    if (!in.accept_any({"ELEMENTS", "ELEMENT"})) in.fail("ELEMENTS");
    in.accept("BINDINGS");
  }
  do {
    limits::items.check(match.paths.size() + 1, in.peek().span());
    ast::PathPattern& path = match.paths.emplace_back();
    path.steps.emplace_back();
    parse_path(in, path, false);
  } while (in.accept(","));
  in.refuse_unbuilt("KEEP", "KEEP");
  if (in.accept("WHERE")) match.where = parse_expression(in);
  in.refuse_unbuilt("YIELD", "YIELD after a pattern");
  return match;
}

}  // namespace sheaf::gql
