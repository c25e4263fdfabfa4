#include "oracle/pattern_generator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "oracle/path_generator.h"

namespace sheaf::oracle {
namespace {

/// Which pairs of a pattern's nodes have an edge between them.
using Links = std::vector<std::pair<std::size_t, std::size_t>>;

/// Chains, stars and trees, with edges added that close cycles, up to cliques.
Links random_links(Random& random, std::size_t nodes) {
  Links links;
  const std::size_t form = random.weighted({4, 2, 3});
  for (std::size_t node = 1; node < nodes; ++node) {
    const std::array<std::size_t, 3> parents{node - 1, 0, random.below(node)};
    links.emplace_back(parents.at(form), node);
  }
  switch (random.weighted({12, nodes > 2 ? 5U : 1U, 2, nodes == 4 || nodes == 5 ? 2U : 0U})) {
    case 0:
      break;
    case 1:
      links.emplace_back(nodes - 1, form == 1 && nodes > 1 ? 1 : 0);
      break;
    case 2:
      for (int i = random.between(1, 3); i > 0; --i) links.push_back({random.below(nodes), random.below(nodes)});
      break;
    default:
      links.clear();
      for (std::size_t to = 1; to < nodes; ++to) {
        for (std::size_t from = to; from-- > 0;) links.emplace_back(from, to);
      }
  }
  return links;
}

}  // namespace

Scope focus(Random& random, Scope scope) {
  if (random.percent(50)) {
    random.shuffle(scope);
    scope.resize(std::min(scope.size(), 1 + random.below(2)));
  }
  return scope;
}

void PatternGenerator::alias(const std::string& name, const std::string& earlier) {
  if (witnesses_.contains(earlier)) witnesses_[name] = witnesses_[earlier];
}

/// Perhaps with a fixed pattern at one of the path's ends.
std::string PatternGenerator::path_match(Scope& scope) {
  const Scope outer = scope;
  const GeneratedPath path = generate_path(*random_, *expressions_, outer, false);
  std::string text = "MATCH " + path.text;
  scope.insert(scope.end(), path.fixed.begin(), path.fixed.end());
  // KEEP and DIFFERENT EDGES would reach the second pattern too, and tie it to a selector's choice.
  const bool stands_alone = text.contains("KEEP") || text.contains("DIFFERENT EDGES");
  if (!stands_alone && random_->percent(12)) {
    Scope ends = path.ends;  // Without the path's edge variables, which the second pattern must not name.
    text += ", " + paths({random_->pick(path.ends).text, expressions_->fresh('n')}, ends, outer);
    scope.insert(scope.end(), ends.begin() + 2, ends.end());
  }
  return random_->percent(25) ? text + " WHERE " + expressions_->condition(focus(*random_, scope), 1) : text;
}

/// The label of an element that exists, mostly; random label expressions would leave few matches.
std::string PatternGenerator::label_test(Kind kind, const Element* witness) {
  if (!random_->percent(label_percent_)) return {};
  if (witness == nullptr || random_->percent(8)) return ":" + expressions_->labels(kind);
  return fmt::format(":{}",
                     fmt::join(random_->percent(80) ? Names{random_->pick(witness->labels)} : witness->labels, "&"));
}

/// The properties or WHERE inside an element's brackets. `outer` holds the variables of earlier clauses.
std::string PatternGenerator::element_filter(const Term& element, const Scope& outer) {
  const Names integers = names_of(outer, Kind::Integer);
  const bool node = element.kind == Kind::Node;
  if (node && !integers.empty() && random_->percent(25)) return concat({" {id: ", random_->pick(integers), "}"});
  if (!random_->percent(filter_percent_)) return {};
  if (!element.text.empty() && random_->percent(55)) return " WHERE " + expressions_->element_condition(element);
  if (!node) return concat({" {w: ", expressions_->constant(random_->between(0, 3)), "}"});
  const std::string property = random_->pick({"id", "id", "id", "name", "n", "tag", "mix"});
  return concat({" {", property, ": ", expressions_->existing(property), "}"});
}

/// An edge at the node that `from` stands for, if possible to the one that `to` stands for. Records its ends.
const Element* PatternGenerator::witness_edge(const std::string& from, const std::string& to) {
  const std::uint64_t start = witness_node(from).id;
  const auto other_end = [&](const Element* edge) { return edge->source == start ? edge->destination : edge->source; };
  std::vector<const Element*> touching;
  std::vector<const Element*> closing;
  for (const Value& value : graph_->edges) {
    const auto* edge = &value.as<Element>();
    if (edge->source != start && edge->destination != start) continue;
    touching.push_back(edge);
    if (witnesses_.contains(to) && other_end(edge) == witnesses_[to]) closing.push_back(edge);
  }
  if (touching.empty()) return nullptr;
  const Element* edge = random_->pick(closing.empty() ? touching : closing);
  witnesses_.try_emplace(to, other_end(edge));
  return edge;
}

const Element& PatternGenerator::witness_node(const std::string& name) {
  if (!witnesses_.contains(name)) {
    const Value edge = graph_->edges.empty() ? Value() : random_->pick(graph_->edges);
    witnesses_[name] = edge.is_null() ? 0 : random_->pick({edge.as<Element>().source, edge.as<Element>().destination});
  }
  return graph_->nodes[witnesses_[name]].as<Element>();
}

std::string PatternGenerator::edge_pattern(const std::string& from, const std::string& to, Scope& scope,
                                           const Scope& outer) {
  const Element* witness = witness_edge(from, to);
  const Names earlier = names_of(scope, Kind::Edge);
  Term edge{"", Kind::Edge};
  if (random_->percent(30)) {
    edge.text = !earlier.empty() && random_->percent(5) ? random_->pick(earlier)
                                                        : scope.emplace_back(expressions_->fresh('e'), Kind::Edge).text;
  }
  const std::string inside =
      concat({"[", edge.text, label_test(Kind::Edge, witness), element_filter(edge, outer), "]"});
  if (witness != nullptr && witness->undirected && random_->percent(70)) return "~" + inside + "~";
  const bool forward = witness == nullptr || witness->source == witnesses_[from];
  switch (random_->weighted({70, 20, 4, 2, 2, 2})) {
    case 0:
      return forward ? "-" + inside + "->" : "<-" + inside + "-";
    case 1:
      return "-" + inside + "-";
    case 2:
      return forward ? "<-" + inside + "-" : "-" + inside + "->";
    case 3:
      return "<-" + inside + "->";
    case 4:
      return forward ? "~" + inside + "~>" : "<~" + inside + "~";
    default:
      return edge.text.empty() ? random_->pick({"->", "<-", "-", "<->"}) : "-" + inside + "-";
  }
}

/// Declares the variable where it first occurs.
std::string PatternGenerator::node_pattern(const std::string& name, Scope& scope, const Scope& outer) {
  const Term node{name, Kind::Node};
  const bool known = std::ranges::count(scope, name, &Term::text) > 0;
  if (!known) scope.push_back(node);
  if (known && random_->percent(92)) return "(" + name + ")";
  return concat({"(", name, label_test(Kind::Node, &witness_node(name)), element_filter(node, outer), ")"});
}

/// Names for a pattern's nodes. Mostly, one or two are variables of earlier clauses.
Names PatternGenerator::pattern_nodes(const Scope& outer, std::size_t count, bool in_subquery) {
  Names earlier = names_of(outer, Kind::Node);
  random_->shuffle(earlier);
  Names nodes;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t reuse_percent = i == 0 ? 92 : 15 + (in_subquery ? 35 : 0);
    nodes.push_back(i < earlier.size() && random_->percent(reuse_percent) ? earlier[i] : expressions_->fresh('n'));
  }
  return nodes;
}

std::string PatternGenerator::paths(const Names& nodes, Scope& scope, const Scope& outer) {
  Names all;
  std::size_t tail = nodes.size();
  for (const auto& [from, to] : random_links(*random_, nodes.size())) {
    if (from != tail || random_->percent(10)) {
      all.push_back(concat({random_->percent(3) ? random_->pick({"TRAIL ", "ACYCLIC ", "SIMPLE ", "WALK "}) : "",
                            node_pattern(nodes[from], scope, outer)}));
    }
    all.back() += concat({edge_pattern(nodes[from], nodes[to], scope, outer), node_pattern(nodes[to], scope, outer)});
    tail = to;
  }
  return all.empty() ? node_pattern(nodes[0], scope, outer) : joined(all);
}

std::string PatternGenerator::match(Scope& scope, std::size_t size, bool in_subquery) {
  if (random_->percent(mix_.paths)) return path_match(scope);
  const Scope outer = scope;
  Names conditions;
  const Names nodes = pattern_nodes(outer, size, in_subquery);
  std::string text = concat({"MATCH ", random_->percent(15) ? "DIFFERENT EDGES " : "", paths(nodes, scope, outer)});

  // A part that only an equality of values ties to the rest.
  const bool disconnected = !outer.empty() && std::ranges::count(outer, nodes[0], &Term::text) == 0;
  const bool second_part = size < 4 && random_->percent(8);
  if (disconnected || second_part) {
    const Scope rest = second_part ? scope : outer;
    const Names others = second_part ? pattern_nodes({}, 1 + random_->below(2), false) : nodes;
    if (second_part) text += ", " + paths(others, scope, outer);
    const Names partners = names_of(rest, Kind::Node);
    for (int i = random_->pick({0, 1, 1, 1, 1, 2}); i > 0 && !partners.empty(); --i) {
      const auto [own, other] = random_->pick<std::pair<std::string, std::string>>({{"n", "n"},
                                                                                    {"tag", "tag"},
                                                                                    {"id", "id"},
                                                                                    {"id", "n"},
                                                                                    {"mix", "mix"},
                                                                                    {"mix", "n"},
                                                                                    {"name", "name"},
                                                                                    {"x", "n"}});
      conditions.push_back(concat({random_->pick(others), ".", own, " = ", random_->pick(partners), ".", other}));
    }
  }
  for (std::size_t i = random_->weighted({in_subquery ? 24U : 10U, 6, 2}); i > 0; --i) {
    conditions.push_back(expressions_->condition(focus(*random_, scope), random_->pick({0, 0, 1, 2})));
  }
  if (size > 2 && random_->percent(15)) conditions.push_back(exclusion(nodes, scope));
  return conditions.empty() ? text : fmt::format("{} WHERE {}", text, fmt::join(conditions, " AND "));
}

/// The conditions that the optimizer moves into an intersection.
std::string PatternGenerator::exclusion(const Names& nodes, Scope scope) {
  const std::string first = random_->pick(nodes);
  const std::string second = random_->pick(nodes);
  std::string different = first + " <> " + second;
  if (random_->percent(40)) return different;
  return concat({random_->percent(50) ? different + " AND " : "", random_->percent(70) ? "NOT " : "", "EXISTS { (",
                 first, ")", edge_pattern(first, second, scope, {}), "(", second, ") }"});
}

}  // namespace sheaf::oracle
