#include <fmt/format.h>

#include <utility>

#include "gql/grammar.h"
#include "gql/limits.h"
#include "gql/literal.h"
#include "gql/parse_call.h"
#include "gql/parse_query.h"
#include "gql/pattern_grammar.h"

namespace sheaf::gql {
namespace {

using ast::PathTerm;
using Kind = PathTerm::Kind;

bool at_number(const Cursor& in) { return in.peek().kind == TokenKind::Number; }

std::uint64_t parse_bound(Cursor& in) {
  if (!at_number(in)) in.fail("a whole number");
  const Token& token = in.next();
  const Value number = read_number(token, false);
  if (number.type_id() != TypeId::Int64) {
    throw Error(status::syntax_error, "this must be a whole number of at most 63 bits", token.span());
  }
  return static_cast<std::uint64_t>(number.as<std::int64_t>());
}

[[noreturn]] void refuse_cypher_range(Cursor& in, std::size_t filler_begin) {
  const std::string_view filler = in.offset() == filler_begin ? "" : in.text(in.since(filler_begin));
  const std::size_t begin = in.next().offset;
  const std::string_view low = at_number(in) ? in.next().text : "";
  const bool range = in.accept("..");
  const std::string_view high = range && at_number(in) ? in.next().text : "";
  std::string quantifier = range ? fmt::format("{{{},{}}}", low.empty() ? "1" : low, high) : fmt::format("{{{}}}", low);
  if (low.empty() && high.empty()) quantifier = "+";
  throw Error(status::syntax_error, "'*' inside an edge pattern is not GQL", in.since(begin),
              fmt::format("write the quantifier after the edge, as in -[{}]->{}", filler, quantifier));
}

void parse_filler(Cursor& in, PathTerm& element) {
  const std::size_t begin = in.offset();
  const bool is_edge = element.kind == Kind::Edge;
  const bool at_keyword =
      is_edge && in.at_any({"COST", "DIRECTION"}) && !in.at_any({"]", ":", "IS", "{", "WHERE", "COST"}, 1);
  if (in.at_name() && !in.at_any({"IS", "WHERE"}) && !at_keyword) element.variable = in.variable("a variable");
  if (in.accept_any({":", "IS"})) element.labels = parse_label_expression(in);
  if (in.at(":")) in.fail("the end of the labels", "join labels with &, as in (n:A&B)");
  if (is_edge && in.at("*")) refuse_cypher_range(in, begin);
  if (in.at("{")) element.properties = parse_fields(in);
  if (is_edge && in.accept("DIRECTION")) element.heading = parse_operand(in);
  if (element.heading && element.properties.empty() && in.at("{")) element.properties = parse_fields(in);
  if (in.accept("WHERE")) element.where = parse_expression(in);
  if (is_edge && in.accept("COST")) element.cost = parse_expression(in);
}

PathTerm parse_node(Cursor& in) {
  const std::size_t begin = in.offset();
  PathTerm node{.kind = Kind::Node};
  in.expect("(");
  parse_filler(in, node);
  in.expect(")");
  node.span = in.since(begin);
  return node;
}

bool at_edge(const Cursor& in, std::size_t ahead = 0) {
  return in.at_any({"-", "~"}, ahead) || in.at_arrow("<-", ahead) || in.at_arrow("<~", ahead);
}

void give_direction(PathTerm& term, ast::EdgeDirection direction) {
  if (term.kind == Kind::Edge && term.direction == ast::EdgeDirection{}) term.direction = direction;
  for (PathTerm& part : term.parts) give_direction(part, direction);
}

/// An edge pattern, or a simplified path pattern.
PathTerm parse_edge(Cursor& in) {
  const std::size_t begin = in.offset();
  PathTerm edge{.kind = Kind::Edge};
  const bool left = in.accept("<");
  const std::string_view line = in.next().text;
  if (in.at("-") && in.offset() == in.since(begin).end) {
    throw Error(status::syntax_error, "'--' starts a comment in GQL, not an edge", Span{begin, in.peek().span().end},
                "write (a)->(b), (a)<-(b) or (a)-(b)");
  }
  if (in.accept("/")) {
    edge = parse_simplified_contents(in);
    in.expect("/");
    in.expect(line);
  } else if (in.accept("[")) {
    parse_filler(in, edge);
    in.expect("]");
    in.expect(line);
  }
  const bool tilde = line == "~";
  const bool right = !(left && tilde) && in.accept(">");
  const bool any = !tilde && !left && !right;
  if (edge.heading && !any) {
    throw Error(status::syntax_error, "an edge with a DIRECTION takes no arrow", in.since(begin),
                "write -[e DIRECTION x]-");
  }
  give_direction(edge, {.left = left || any, .undirected = tilde || any, .right = right || any});
  edge.span = in.since(begin);
  return edge;
}

/// A word such as TRAIL is a prefix only before more of the pattern; in `(trail)` or `(walk:Route)` it is a variable.
bool at_sub_path(const Cursor& in) {
  const bool at_mode =
      in.at_any({"WALK", "TRAIL", "SIMPLE", "ACYCLIC"}, 1) && (in.at_any({"(", "PATH", "PATHS"}, 2) || at_edge(in, 2));
  return in.at("( (") || at_edge(in, 1) || at_mode || (in.at_variable(1) && in.at("=", 2));
}

std::optional<PathMode> parse_mode(Cursor& in) {
  if (in.accept("WALK")) return PathMode::Walk;
  if (in.accept("TRAIL")) return PathMode::Trail;
  if (in.accept("SIMPLE")) return PathMode::Simple;
  if (in.accept("ACYCLIC")) return PathMode::Acyclic;
  return std::nullopt;
}

ast::ExprPtr parse_count(Cursor& in) {
  const std::size_t begin = in.offset();
  const bool negative = in.at("-") && in.peek(1).kind == TokenKind::Number && in.accept("-");
  if (at_number(in)) {
    const auto count = static_cast<std::int64_t>(parse_bound(in));
    return make_literal_node(in, negative ? -count : count, begin);
  }
  if (in.peek().kind != TokenKind::Parameter) return nullptr;
  ast::Name name = in.parameter();
  const auto parameter = make_node(in, ast::ExprKind::Parameter, begin);
  parameter->name = std::move(name);
  return parameter;
}

struct Prefix {
  PathSelector selector = PathSelector::All;
  ast::ExprPtr count;
  std::optional<PathMode> mode;
};

std::optional<Prefix> parse_prefix(Cursor& in) {
  const std::size_t begin = in.offset();
  if (in.at("ALL CHEAPEST")) in.fail("a selector", "write ANY CHEAPEST, or CHEAPEST and a number of paths");
  Prefix prefix;
  bool may_group = false;
  if (in.accept("ALL SHORTEST")) {
    prefix.selector = PathSelector::ShortestGroups;
  } else if (in.accept("ANY SHORTEST")) {
    prefix.selector = PathSelector::Shortest;
  } else if (in.accept("ANY CHEAPEST")) {
    prefix.selector = PathSelector::Cheapest;
  } else if (in.at_any({"ANY", "SHORTEST", "CHEAPEST"})) {
    may_group = in.at("SHORTEST");
    prefix.selector = may_group ? PathSelector::Shortest : PathSelector::Cheapest;
    if (in.at("ANY")) prefix.selector = PathSelector::Any;
    in.next();
    prefix.count = parse_count(in);
  } else {
    in.accept("ALL");
  }
  prefix.mode = parse_mode(in);
  if (in.offset() == begin) return std::nullopt;
  in.accept_any({"PATHS", "PATH"});
  if (may_group && in.accept_any({"GROUPS", "GROUP"})) {
    prefix.selector = PathSelector::ShortestGroups;
    if (in.at_any({"WALK", "TRAIL", "SIMPLE", "ACYCLIC"})) in.fail("a pattern", "write SHORTEST 3 TRAIL GROUPS");
  }
  if (in.at_variable() && in.at("=", 1))
    in.fail("a pattern", "the variable comes first, as in p = ANY SHORTEST (a)->+(b)");
  return prefix;
}

std::optional<ast::Name> parse_path_variable(Cursor& in) {
  if (!in.at_variable() || !in.at("=", 1)) return std::nullopt;
  ast::Name name = in.variable("a path variable");
  in.next();
  return name;
}

PathTerm parse_path_expression(Cursor& in);

PathTerm parse_sub_path(Cursor& in) {
  const std::size_t begin = in.offset();
  in.expect("(");
  std::optional<ast::Name> variable = parse_path_variable(in);
  const std::optional<PathMode> mode = parse_mode(in);
  if (mode) in.accept_any({"PATHS", "PATH"});
  PathTerm sequence = parse_path_expression(in);
  sequence.variable = std::move(variable);
  sequence.mode = mode;
  if (in.accept("WHERE")) sequence.where = parse_expression(in);
  in.expect(")");
  sequence.span = in.since(begin);
  return sequence;
}

PathTerm parse_sequence(Cursor& in) {
  if (in.at_any({"SHORTESTPATH (", "ALLSHORTESTPATHS ("})) {
    in.fail("a pattern", fmt::format("write p = {} SHORTEST (a)-[]->+(b)", in.at("SHORTESTPATH") ? "ANY" : "ALL"));
  }
  if (!in.at("(") && !at_edge(in)) in.fail("a pattern such as (a)-[e]->(b)");
  const std::size_t begin = in.offset();
  PathTerm sequence;
  while (in.at("(") || at_edge(in)) {
    limits::items.check(sequence.parts.size() + 1, in.peek().span());
    if (at_edge(in)) {
      sequence.parts.push_back(parse_quantifier(in, parse_edge(in)));
    } else {
      sequence.parts.push_back(parse_quantifier(in, at_sub_path(in) ? parse_sub_path(in) : parse_node(in)));
    }
  }
  sequence.span = in.since(begin);
  return sequence;
}

PathTerm parse_path_expression(Cursor& in) {
  return parse_choice(in, [&] { return parse_sequence(in); });
}

ast::Match::Mode parse_match_mode(Cursor& in) {
  if (in.at("=", 1) || !in.at_any({"DIFFERENT", "REPEATABLE"})) return ast::Match::Mode::Unstated;
  const bool different = in.at("DIFFERENT");
  in.next();
  if (different && !in.accept_any({"EDGES", "EDGE", "RELATIONSHIPS", "RELATIONSHIP"})) in.fail("EDGES");
  if (!different && !in.accept_any({"ELEMENTS", "ELEMENT"})) in.fail("ELEMENTS");
  in.accept("BINDINGS");
  return different ? ast::Match::Mode::DifferentEdges : ast::Match::Mode::RepeatableElements;
}

void apply(const Prefix& prefix, ast::PathPattern& path) {
  path.selector = prefix.selector;
  path.count = prefix.count;
  if (!prefix.mode) return;
  if (path.term.mode) path.term = {.span = path.term.span, .parts = {path.term}};
  path.term.mode = prefix.mode;
}

void parse_keep(Cursor& in, ast::Match& match) {
  const std::size_t begin = in.offset();
  if (!in.accept("KEEP")) return;
  const std::optional<Prefix> prefix = parse_prefix(in);
  if (!prefix) in.fail("a selector or a path mode");
  for (ast::PathPattern& path : match.paths) {
    if (path.selector != PathSelector::All) {
      throw Error(status::syntax_error, "KEEP cannot follow a path pattern that has a selector", in.since(begin));
    }
    apply(*prefix, path);
  }
}

}  // namespace

PathTerm parse_quantifier(Cursor& in, PathTerm term) {
  const std::size_t begin = in.offset();
  PathTerm repeat{.kind = Kind::Repeat};
  if (in.accept("?")) {
    repeat.kind = Kind::Optional;
    repeat.max = 1;
  } else if (in.accept("+")) {
    repeat.min = 1;
  } else if (in.accept("{")) {
    if (!in.at(",")) repeat.max = repeat.min = parse_bound(in);
    if (in.accept(",")) repeat.max = in.at("}") ? std::nullopt : std::optional(parse_bound(in));
    in.expect("}");
  } else if (!in.accept("*")) {
    return term;
  }
  repeat.span = in.since(term.span.begin);
  if (repeat.max && *repeat.max < repeat.min) {
    throw Error(status::syntax_error, "a quantifier's upper bound is below its lower bound", in.since(begin));
  }
  if (ast::length_range(term).min == 0) {
    throw Error(status::syntax_error, "a quantified pattern must have an edge in every match", repeat.span);
  }
  repeat.parts.push_back(std::move(term));
  return repeat;
}

PathTerm parse_choice(Cursor& in, const std::function<PathTerm()>& parse_operand) {
  constexpr std::uint32_t levels = 2;
  const Cursor::Nested nested(in, levels);
  const std::size_t begin = in.offset();
  PathTerm first = parse_operand();
  if (!in.at("|")) return first;
  PathTerm choice{.kind = in.at_arrow("|+|") ? Kind::Alternation : Kind::Union};
  choice.parts.push_back(std::move(first));
  while (in.at("|")) {
    if (in.at_arrow("|+|") != (choice.kind == Kind::Alternation)) {
      in.fail("the same operator as before", "to mix | and |+|, use parentheses");
    }
    if (!in.accept_arrow("|+|")) in.next();
    limits::items.check(choice.parts.size() + 1, in.peek().span());
    choice.parts.push_back(parse_operand());
  }
  PathTerm sequence;
  sequence.span = choice.span = in.since(begin);
  sequence.parts.push_back(std::move(choice));
  return sequence;
}

ast::Match parse_graph_pattern(Cursor& in) {
  ast::Match match{.mode = parse_match_mode(in)};
  do {
    limits::items.check(match.paths.size() + 1, in.peek().span());
    std::optional<ast::Name> variable = parse_path_variable(in);
    const std::optional<Prefix> prefix = parse_prefix(in);
    ast::PathPattern& path = match.paths.emplace_back();
    path.term = parse_path_expression(in);
    path.term.variable = std::move(variable);
    if (prefix) apply(*prefix, path);
  } while (!at_next_graph_match(in) && in.accept(","));
  parse_keep(in, match);
  if (in.accept("WHERE")) match.where = parse_expression(in);
  if (in.accept("YIELD")) {
    std::vector<ast::Name>& names = match.yield.emplace();
    if (in.accept("NO BINDINGS")) return match;
    do {
      limits::items.check(names.size() + 1, in.peek().span());
      names.push_back(in.variable("a variable of the pattern"));
    } while (in.accept(","));
  }
  return match;
}

}  // namespace sheaf::gql
