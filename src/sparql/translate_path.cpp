// A path with `?`, `*` or `+` joins each pair of terms once, however many walks lead from one to the other. That is a
// path link that wants any one path, over a graph whose nodes are terms.

#include <algorithm>

#include "sparql/translator.h"

namespace sheaf::sparql {
namespace {

using ast::Path;
using Kind = Path::Kind;
using logical::PathTerm;

bool may_be_empty(const Path& path) {
  if (path.kind == Kind::Step) return false;
  if (path.kind == Kind::ZeroOrOne || path.kind == Kind::ZeroOrMore) return true;
  return path.kind == Kind::Alternative ? std::ranges::any_of(path.parts, may_be_empty)
                                        : std::ranges::all_of(path.parts, may_be_empty);
}

/// A path that is never empty, and that gives the same under a `*`.
Path without_empty(const Path& path) {
  if (!may_be_empty(path)) return path;
  if (path.parts.size() == 1) return without_empty(path.parts[0]);
  Path choice{.kind = Kind::Alternative};
  for (const Path& part : path.parts) choice.parts.push_back(without_empty(part));
  return choice;
}

/// Makes the terms of a link, with the number of its step in place of the table of each edge.
struct LinkBuilder {
  std::function<Slot()> new_edge;
  std::vector<PathStep> steps;

  PathTerm sequence_of(const Path& path) {
    PathTerm sequence;
    append(path, sequence);
    return sequence;
  }

  void append(const Path& path, PathTerm& sequence) {
    if (path.kind == Kind::Step) {
      sequence.parts.push_back({.kind = PathTerm::Kind::Edge,
                                .slot = new_edge(),
                                .tables = {number_of(path.step)},
                                .forward = !path.backward,
                                .backward = path.backward});
    } else if (path.kind == Kind::Sequence) {
      for (const Path& part : path.parts) append(part, sequence);
    } else if (path.kind == Kind::Alternative) {
      PathTerm choice{.kind = PathTerm::Kind::Alternation};
      for (const Path& part : path.parts) choice.parts.push_back(sequence_of(part));
      sequence.parts.push_back(std::move(choice));
    } else if (path.kind == Kind::ZeroOrOne && may_be_empty(path.parts[0])) {
      append(path.parts[0], sequence);
    } else {
      PathTerm repeat{.kind = PathTerm::Kind::Repeat, .min = may_be_empty(path) ? 0U : 1U};
      if (path.kind == Kind::ZeroOrOne) repeat.max = 1;
      repeat.parts.push_back(sequence_of(without_empty(path.parts[0])));
      sequence.parts.push_back(std::move(repeat));
    }
  }

  TableId number_of(const PathStep& step) {
    auto known = std::ranges::find_if(steps, [&](const PathStep& other) {
      return other.negated == step.negated && other.predicates == step.predicates;
    });
    if (known == steps.end()) known = steps.insert(known, step);
    return static_cast<TableId>(known - steps.begin());
  }
};

}  // namespace

void Translator::join_closure(const ast::Element& element, Solutions& rows) {
  const PatternTerm& subject = element.triple.subject;
  const PatternTerm& object = element.triple.object;
  LinkBuilder builder{.new_edge = [&] { return new_column("", TypeId::Edge)->index; }};
  logical::PathLink link{.term = builder.sequence_of(element.path), .selector = PathSelector::Any};

  std::vector<rdf::Term> constants;
  for (const PatternTerm* end : {&subject, &object}) {
    if (end->variable.empty() && !std::ranges::contains(constants, end->constant)) constants.push_back(end->constant);
  }
  const bool can_stay = may_be_empty(element.path);
  const bool all_terms = can_stay && constants.empty();
  if (!can_stay) constants.clear();
  const PathTables tables = unfolder_.path_tables(builder.steps, graph_, constants, all_terms);
  logical::for_each_term(link.term, [&](PathTerm& term) {
    if (term.kind == PathTerm::Kind::Edge) term.tables = {tables.edges[term.tables[0]]};
  });

  logical::Match match;
  const auto require = [&](const PatternTerm& term, const rdf::Shape& shape) {
    if (ExprPtr test = unify(term, shape, rows.scope)) match.predicates.push_back(std::move(test));
  };
  const auto add_end = [&](const PatternTerm& end) {
    const Slot node = new_column(ast::is_visible(end.variable) ? end.variable : "", TypeId::Node)->index;
    match.nodes.push_back({node, {tables.nodes}});
    const bool is_known = end.variable.empty() || rows.scope.contains(end.variable);
    // A node is keyed by its term and its graph, so an end whose term is known can be looked up.
    if (graph_ && !graph_->variable.empty() && (is_known || match.nodes.size() == 1))
      require(*graph_, unfolder_.graph_of(tables, node));
    require(end, unfolder_.term_of(tables, node));
    return node;
  };
  link.source = add_end(subject);
  link.destination = !subject.variable.empty() && subject.variable == object.variable ? link.source : add_end(object);
  match.links.push_back(std::move(link));
  rows.clauses.emplace_back(std::move(match));
}

}  // namespace sheaf::sparql
