#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "sparql/grammar.h"

namespace sheaf::sparql {
namespace {

using ast::Element;
using ast::Expression;
using ast::Path;
using rdf::TokenKind;

PatternTerm constant(std::string_view iri) { return {.constant = rdf::iri(iri)}; }
bool is_a(const rdf::Token& token) { return token.kind == TokenKind::Word && token.text == "a"; }

void invert(Path& path) {
  path.backward = !path.backward;
  if (path.kind == Path::Kind::Sequence) std::ranges::reverse(path.parts);
  for (Path& part : path.parts) invert(part);
}

std::size_t size_of(const Path& path) {
  std::size_t size = 1;
  for (const Path& part : path.parts) size += size_of(part);
  return size;
}

Path only_part_or_whole(Path path) { return path.parts.size() == 1 ? std::move(path.parts[0]) : std::move(path); }

Expression none_of(const std::string& variable, const std::vector<rdf::Term>& terms) {
  Expression test{.kind = Expression::Kind::Call, .name = "IN"};
  test.arguments.push_back({.kind = Expression::Kind::Variable, .name = variable});
  for (const rdf::Term& term : terms) test.arguments.push_back({.name = term});
  return {.kind = Expression::Kind::Call, .name = "!", .arguments = {std::move(test)}};
}

}  // namespace

ast::Group Parser::group() {
  const Nesting nesting(*this);
  require(most_patterns, ++patterns_);
  bool* const outer_aggregate = std::exchange(saw_aggregate_, nullptr);
  const std::size_t outer_pattern = std::exchange(basic_pattern_, ++basic_patterns_);
  ast::Group group;
  expect("{");
  if (token_.is_keyword("SELECT")) {
    group.elements.push_back({.kind = Element::Kind::Select, .select = std::make_shared<ast::Select>(select(false))});
  } else {
    for (bool needs_dot = false; !token_.is("}");) {
      if (other_than_triples(group)) {
        require(most_patterns, ++patterns_);
        accept(".");
        needs_dot = false;
      } else if (needs_dot) {
        expected("'.' or '}'");
      } else {
        triples({group.elements});
        needs_dot = !accept(".");
      }
    }
  }
  expect("}");
  saw_aggregate_ = outer_aggregate;
  basic_pattern_ = outer_pattern;
  return group;
}

bool Parser::other_than_triples(ast::Group& into) {
  if (accept_keyword("FILTER")) {
    into.filters.push_back(constraint());
    return true;
  }
  Element element;
  if (const Span span = token_.span; token_.is("{")) {
    element.kind = Element::Kind::Union;
    do element.groups.push_back(group());
    while (accept_keyword("UNION"));
  } else if (token_.is_keyword("OPTIONAL") || token_.is_keyword("MINUS")) {
    element.kind = take().is_keyword("MINUS") ? Element::Kind::Minus : Element::Kind::Optional;
    element.groups.push_back(group());
  } else if (token_.is_keyword("GRAPH") || token_.is_keyword("SERVICE")) {
    if (take().is_keyword("SERVICE")) {
      unsupported_.emplace(status::not_supported, "SERVICE is not supported", span);
      accept_keyword("SILENT");
    }
    element.kind = Element::Kind::Graph;
    element.term = variable_or_iri();
    element.groups.push_back(group());
  } else if (accept_keyword("BIND")) {
    element = bind(into);
  } else if (accept_keyword("VALUES")) {
    element = {.kind = Element::Kind::Values, .values = values()};
  } else {
    return false;
  }
  into.elements.push_back(std::move(element));
  basic_pattern_ = ++basic_patterns_;
  return true;
}

Element Parser::bind(const ast::Group& group) {
  expect("(");
  Element element{.kind = Element::Kind::Bind, .expression = expression()};
  expect_keyword("AS");
  const Span span = token_.span;
  element.term.variable = variable();
  expect(")");
  std::vector<std::string> earlier;
  for (const Element& before : group.elements) ast::list_in_scope(before, earlier);
  if (std::ranges::contains(earlier, element.term.variable)) {
    throw Error(status::semantic_error,
                fmt::format("?{} is already in use in this group, so BIND cannot bind it", element.term.variable), span,
                "choose another name");
  }
  return element;
}

ast::Values Parser::values() {
  ast::Values values;
  const bool has_lists = accept("(");
  while (has_lists ? !accept(")") : values.variables.empty()) {
    const Span span = token_.span;
    std::string name = variable();
    if (std::ranges::contains(values.variables, name)) {
      throw Error(status::semantic_error, fmt::format("VALUES names ?{} twice", name), span);
    }
    values.variables.push_back(std::move(name));
    require(most_items, values.variables.size());
  }
  expect("{");
  while (!accept("}")) {
    std::vector<rdf::Term>& row = values.rows.emplace_back();
    if (has_lists) expect("(");
    for (const std::string& name : values.variables) {
      if (at_iri() || at_literal()) {
        row.push_back(at_iri() ? rdf::iri(iri()) : literal());
      } else if (accept_keyword("UNDEF")) {
        row.emplace_back();
      } else {
        expected(fmt::format("an IRI, a literal or UNDEF for ?{}", name));
      }
    }
    if (has_lists) expect(")");
  }
  return values;
}

std::vector<Element> Parser::triples_template() {
  std::vector<Element> elements;
  expect("{");
  while (!token_.is("}")) {
    triples({elements, true});
    if (!accept(".")) break;
  }
  expect("}");
  return elements;
}

void Parser::triples(const Triples& into) {
  bool had_triples = false;
  const PatternTerm subject = node(into, &had_triples);
  if (!had_triples || at_verb(into)) properties(subject, into);
}

bool Parser::at_verb(const Triples& into) const {
  if (token_.kind == TokenKind::Variable || at_iri() || is_a(token_)) return true;
  return !into.is_template && (token_.is("^") || token_.is("!") || token_.is("("));
}

void Parser::properties(const PatternTerm& subject, const Triples& into) {
  bool has_more = true;
  while (has_more) {
    if (!at_verb(into)) expected("a predicate");
    PatternTerm verb;
    std::optional<Path> route;
    if (token_.kind == TokenKind::Variable) {
      verb.variable = variable();
    } else if (into.is_template) {
      verb.constant = predicate();
    } else {
      route = path();
    }
    do {
      // The object's own triples follow this one, so that `SELECT *` lists variables as they are written.
      std::vector<Element> nested;
      const PatternTerm object = node({nested, into.is_template});
      route ? add_path(subject, *route, object, into.out) : add_triple({subject, verb, object}, into.out);
      std::ranges::move(nested, std::back_inserter(into.out));
    } while (accept(","));
    has_more = false;
    while (accept(";")) has_more = at_verb(into);
  }
}

PatternTerm Parser::node(const Triples& into, bool* had_triples) {
  if (token_.kind == TokenKind::Variable || at_iri()) return variable_or_iri();
  if (at_literal()) return {.constant = literal()};
  if (token_.kind == TokenKind::BlankLabel) return blank_node();
  if (!token_.is("(") && !token_.is("[")) expected("a variable, an IRI, a literal or a blank node");
  const Nesting nesting(*this);
  const bool is_list = take().is("(");
  if (accept(is_list ? ")" : "]")) return is_list ? constant(rdf::rdf_nil) : fresh_variable();
  if (had_triples != nullptr) *had_triples = true;
  if (is_list) return collection(into);
  PatternTerm subject = fresh_variable();
  properties(subject, into);
  expect("]");
  return subject;
}

PatternTerm Parser::collection(const Triples& into) {
  PatternTerm head = fresh_variable();
  for (PatternTerm cell = head; cell.constant.empty();) {
    add_triple({cell, constant(rdf::rdf_first), node(into)}, into.out);
    PatternTerm rest = accept(")") ? constant(rdf::rdf_nil) : fresh_variable();
    add_triple({cell, constant(rdf::rdf_rest), rest}, into.out);
    cell = std::move(rest);
  }
  return head;
}

PatternTerm Parser::blank_node() {
  const rdf::Token label = take();
  if (blank_labels_.try_emplace(label.text, basic_pattern_).first->second != basic_pattern_) {
    throw Error(status::semantic_error, fmt::format("_:{} is used in two basic graph patterns", label.text), label.span,
                "use a variable to join them");
  }
  return {.variable = "_:" + label.text};
}

PatternTerm Parser::fresh_variable() { return {.variable = fmt::format(":{}", ++fresh_variables_)}; }

void Parser::add_triple(TriplePattern triple, std::vector<Element>& out) {
  require(most_patterns, ++patterns_);
  out.push_back({.triple = std::move(triple)});
}

void Parser::add_path(const PatternTerm& subject, const Path& path, const PatternTerm& object,
                      std::vector<Element>& out) {
  if (path.kind == Path::Kind::Sequence) {
    PatternTerm from = subject;
    for (const Path& part : path.parts) {
      PatternTerm to = &part == &path.parts.back() ? object : fresh_variable();
      add_path(from, part, to, out);
      from = std::move(to);
    }
  } else if (path.kind == Path::Kind::Alternative) {
    Element choice{.kind = Element::Kind::Union};
    for (const Path& part : path.parts) add_path(subject, part, object, choice.groups.emplace_back().elements);
    out.push_back(std::move(choice));
  } else if (path.kind != Path::Kind::Step) {
    require(most_patterns, patterns_ += size_of(path));
    out.push_back({.kind = Element::Kind::Closure, .triple = {.subject = subject, .object = object}, .path = path});
  } else {
    const PatternTerm verb = path.step.negated ? fresh_variable() : PatternTerm{.constant = path.step.predicates[0]};
    const TriplePattern triple{path.backward ? object : subject, verb, path.backward ? subject : object};
    if (!path.step.negated) return add_triple(triple, out);
    ast::Group others{.filters = {none_of(verb.variable, path.step.predicates)}};
    add_triple(triple, others.elements);
    out.push_back({.kind = Element::Kind::Union, .groups = {std::move(others)}});
  }
}

Path Parser::path() {
  Path choice{.kind = Path::Kind::Alternative};
  do choice.parts.push_back(path_sequence());
  while (accept("|"));
  return only_part_or_whole(std::move(choice));
}

Path Parser::path_sequence() {
  Path sequence{.kind = Path::Kind::Sequence};
  do sequence.parts.push_back(path_element());
  while (accept("/"));
  return only_part_or_whole(std::move(sequence));
}

Path Parser::path_element() {
  const bool inverse = accept("^");
  Path element;
  if (accept("(")) {
    const Nesting nesting(*this);
    element = path();
    expect(")");
  } else if (accept("!")) {
    element = negated_set();
  } else {
    element.step.predicates = {predicate()};
  }
  if (token_.is("?") || token_.is("*") || token_.is("+")) {
    const char symbol = take().text[0];
    Path closure{.kind = symbol == '?' ? Path::Kind::ZeroOrOne : Path::Kind::ZeroOrMore};
    if (symbol == '+') closure.kind = Path::Kind::OneOrMore;
    closure.parts.push_back(std::move(element));
    element = std::move(closure);
  }
  if (inverse) invert(element);
  return element;
}

Path Parser::negated_set() {
  Path forward{.step = {.negated = true}};
  Path backward{.step = {.negated = true}, .backward = true};
  const bool is_list = accept("(");
  if (!is_list || !token_.is(")")) {
    do {
      std::vector<rdf::Term>& excluded = (accept("^") ? backward : forward).step.predicates;
      excluded.push_back(predicate());
      require(most_items, excluded.size());
    } while (is_list && accept("|"));
  }
  if (is_list) expect(")");
  if (backward.step.predicates.empty()) return forward;
  if (forward.step.predicates.empty()) return backward;
  return {.kind = Path::Kind::Alternative, .parts = {std::move(forward), std::move(backward)}};
}

rdf::Term Parser::predicate() {
  if (!is_a(token_)) return rdf::iri(iri());
  take();
  return rdf::iri(rdf::rdf_type);
}

}  // namespace sheaf::sparql
