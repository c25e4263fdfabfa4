// Path patterns written as regular expressions over edge labels, as in `-/ A (B | <C)+ /->`.

#include <algorithm>
#include <utility>

#include "gql/limits.h"
#include "gql/pattern_grammar.h"

namespace sheaf::gql {
namespace {

using ast::LabelExpr;
using ast::PathTerm;
using Kind = PathTerm::Kind;

/// The labels of a term that is one edge, or a union of such, with no direction of its own.
LabelExpr labels_of(const PathTerm& term) {
  if (term.kind == Kind::Edge && term.labels && term.direction == ast::EdgeDirection{}) return *term.labels;
  if (term.kind == Kind::Sequence && term.parts.size() == 1) return labels_of(term.parts[0]);
  if (term.kind != Kind::Union) {
    throw Error(status::syntax_error, "! and & apply to labels, not to paths or directions", term.span);
  }
  LabelExpr any;
  any.kind = LabelExpr::Kind::Or;
  for (const PathTerm& part : term.parts) any.operands.push_back(labels_of(part));
  return any;
}

PathTerm edge_with(LabelExpr::Kind kind, std::vector<LabelExpr> operands, Span span) {
  PathTerm edge{.kind = Kind::Edge, .span = span};
  LabelExpr& labels = edge.labels.emplace();
  labels.kind = kind;
  labels.operands = std::move(operands);
  return edge;
}

PathTerm parse_secondary(Cursor& in) {
  const std::size_t begin = in.offset();
  const bool negated = in.accept("!");
  PathTerm term{.kind = Kind::Edge};
  if (in.accept("(")) {
    term = parse_simplified_contents(in);
    in.expect(")");
  } else {
    LabelExpr& labels = term.labels.emplace();
    labels.kind = LabelExpr::Kind::Label;
    labels.label = in.name("a label");
  }
  term.span = in.since(begin);
  return negated ? edge_with(LabelExpr::Kind::Not, {labels_of(term)}, term.span) : term;
}

void override_direction(PathTerm& term, ast::EdgeDirection direction) {
  if (term.direction != ast::EdgeDirection{}) {
    throw Error(status::syntax_error, "this edge is given a direction twice", term.span);
  }
  if (term.kind == Kind::Edge) term.direction = direction;
  for (PathTerm& part : term.parts) override_direction(part, direction);
}

PathTerm parse_factor(Cursor& in) {
  const bool any = in.accept("-");
  const bool left = !any && in.accept("<");
  const bool tilde = !any && in.accept("~");
  PathTerm term = parse_secondary(in);
  const bool right = !any && !(left && tilde) && in.accept(">");
  if (any || left || tilde || right) {
    override_direction(term, {.left = left || any, .undirected = tilde || any, .right = right || any});
  }
  return parse_quantifier(in, std::move(term));
}

PathTerm parse_conjunction(Cursor& in) {
  const std::size_t begin = in.offset();
  PathTerm first = parse_factor(in);
  if (!in.at("&")) return first;
  std::vector<LabelExpr> operands{labels_of(first)};
  while (in.accept("&")) operands.push_back(labels_of(parse_factor(in)));
  return edge_with(LabelExpr::Kind::And, std::move(operands), in.since(begin));
}

}  // namespace

PathTerm parse_simplified_contents(Cursor& in) {
  return parse_choice(in, [&] {
    const std::size_t begin = in.offset();
    PathTerm sequence;
    do {
      limits::items.check(sequence.parts.size() + 1, in.peek().span());
      sequence.parts.push_back(parse_conjunction(in));
    } while (in.at_name() || in.at_any({"(", "!", "<", "~", "-"}));
    sequence.span = in.since(begin);
    return sequence;
  });
}

}  // namespace sheaf::gql
