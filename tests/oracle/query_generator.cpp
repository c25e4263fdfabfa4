#include "oracle/query_generator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "oracle/expression_generator.h"

namespace sheaf::oracle {
namespace {

using Names = std::vector<std::string>;

std::string listed(const Names& items) { return fmt::format("{}", fmt::join(items, ", ")); }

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

bool is_comparable(const Term& term) { return term.kind < Kind::Average; }
bool has_sort_key(const Term& term) { return term.kind < Kind::Edge; }

class QueryGenerator {
 public:
  QueryGenerator(Random& random, const Graph& graph)
      : random_(&random),
        graph_(&graph),
        expressions_(random, graph, [this](const Scope& scope) { return exists(scope); }),
        filter_percent_(random.pick<std::size_t>({0, 5, 10, 20})),
        label_percent_(random.pick<std::size_t>({20, 70, 100, 100})) {}

  GeneratedQuery generate() {
    GeneratedQuery query;
    Scope scope;
    for (int parts = random_->pick({1, 1, 1, 1, 2, 2, 3}); parts > 0; --parts) {
      query.text += clauses(scope);
      query.text += projection(scope, query.ordered);
      if (parts > 1) query.text += "\nNEXT\n";
    }
    if (!query.ordered && random_->percent(8)) query.loose_limit = random_->below(6);
    query.parameters = expressions_.parameters();
    query.may_be_ill_typed = expressions_.may_be_ill_typed();
    return query;
  }

 private:
  std::string fresh(char prefix) { return fmt::format("{}{}", prefix, next_name_++); }

  std::string declare(Scope& scope, char prefix, Kind kind) { return scope.emplace_back(fresh(prefix), kind).text; }

  /// Some of the variables, so that the optimizer finds others that nothing reads.
  Scope focus(Scope scope) {
    if (random_->percent(50)) {
      random_->shuffle(scope);
      scope.resize(std::min(scope.size(), 1 + random_->below(2)));
    }
    return scope;
  }

  std::string clauses(Scope& scope) {
    std::string text;
    const bool first = scope.empty();
    if (first && random_->percent(15)) text += random_->percent(70) ? loop(scope) : let(scope);
    if (first)
      text += concat(
          {random_->percent(4) ? "OPTIONAL " : "", match(scope, 1 + random_->weighted({2, 5, 7, 5, 2, 1})), "\n"});
    for (std::size_t more = random_->weighted({8, 7, 4, 2}); more > 0; --more) text += clause(scope);
    return text;
  }

  std::string clause(Scope& scope) {
    const bool sortable = std::ranges::all_of(scope, has_sort_key);
    switch (random_->weighted({6, 8, 3, 2, 2, sortable ? 1U : 0U})) {
      case 0:
        return match(scope, 1 + random_->weighted({1, 6, 3})) + "\n";
      case 1:
        return optional(scope, 2) + "\n";
      case 2:
        return concat({"FILTER ", expressions_.condition(focus(scope), 2), "\n"});
      case 3:
        return let(scope);
      case 4:
        return loop(scope);
      default:
        return order_and_page(scope, scope) + "\n";
    }
  }

  std::string let(Scope& scope) {
    Term value = scope.empty() ? Term{expressions_.existing("id"), Kind::Integer} : expressions_.scalar(focus(scope));
    const Names nodes = names_of(scope, Kind::Node);
    if (!nodes.empty() && random_->percent(20)) {
      value = {random_->pick(nodes), Kind::Node};
      if (random_->percent(50)) value.text = concat({"COALESCE(", value.text, ", ", random_->pick(nodes), ")"});
    }
    return concat({"LET ", declare(scope, 'v', value.kind), " = ", value.text, "\n"});
  }

  std::string loop(Scope& scope) {
    const Names integer_bags = names_of(scope, Kind::IntegerBag);
    const Names node_bags = names_of(scope, Kind::NodeBag);
    if (!node_bags.empty())
      return concat({"FOR ", declare(scope, 'n', Kind::Node), " IN ", random_->pick(node_bags), "\n"});
    if (!integer_bags.empty()) {
      return concat({"FOR ", declare(scope, 'v', Kind::Integer), " IN ", random_->pick(integer_bags), "\n"});
    }
    const std::string list =
        scope.empty() || random_->percent(40)
            ? expressions_.key_list()
            : concat({"[", expressions_.integer(scope, 1), ", ", expressions_.integer(scope, 0), "]"});
    std::string text = concat({"FOR ", declare(scope, 'v', Kind::Integer), " IN ", list});
    if (random_->percent(25)) {
      text += concat({random_->pick({" WITH OFFSET ", " WITH ORDINALITY "}), declare(scope, 'v', Kind::Integer)});
    }
    return text + "\n";
  }

  std::string optional(Scope& scope, int depth) {
    const auto pattern = [&] { return match(scope, 1 + random_->weighted({1, 10, 4, 1})); };
    if (depth == 0 || random_->percent(80)) return "OPTIONAL " + pattern();
    return concat({"OPTIONAL { ", pattern(), " ", random_->percent(60) ? optional(scope, depth - 1) : pattern(), " }"});
  }

  std::optional<std::string> exists(Scope scope) {
    if (subquery_depth_ == 2 || names_of(scope, Kind::Node).empty()) return std::nullopt;
    ++subquery_depth_;
    std::string body = match(scope, 2 + random_->weighted({8, 3, 1}));
    if (random_->percent(12)) {
      body += concat({" ", optional(scope, 0)});
    } else if (random_->percent(60)) {
      body.erase(0, std::string_view("MATCH ").size());
    }
    --subquery_depth_;
    return "EXISTS { " + body + " }";
  }

  /// The label of an element that exists, mostly; random label expressions would leave few matches.
  std::string label_test(Kind kind, const Element* witness) {
    if (!random_->percent(label_percent_)) return {};
    if (witness == nullptr || random_->percent(8)) return ":" + expressions_.labels(kind);
    return fmt::format(":{}",
                       fmt::join(random_->percent(80) ? Names{random_->pick(witness->labels)} : witness->labels, "&"));
  }

  /// The properties or WHERE inside an element's brackets. `outer` holds the variables of earlier clauses.
  std::string element_filter(const Term& element, const Scope& outer) {
    const Names integers = names_of(outer, Kind::Integer);
    const bool node = element.kind == Kind::Node;
    if (node && !integers.empty() && random_->percent(25)) return concat({" {id: ", random_->pick(integers), "}"});
    if (!random_->percent(filter_percent_)) return {};
    if (!element.text.empty() && random_->percent(55)) return " WHERE " + expressions_.element_condition(element);
    if (!node) return concat({" {w: ", expressions_.constant(random_->between(0, 3)), "}"});
    const std::string property = random_->pick({"id", "id", "id", "name", "n", "tag", "mix"});
    return concat({" {", property, ": ", expressions_.existing(property), "}"});
  }

  /// An edge at the node that `from` stands for, if possible to the one that `to` stands for. Records its ends.
  const Element* witness_edge(const std::string& from, const std::string& to) {
    const std::uint64_t start = witness_node(from).id;
    const auto other_end = [&](const Element* edge) {
      return edge->source == start ? edge->destination : edge->source;
    };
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

  const Element& witness_node(const std::string& name) {
    if (!witnesses_.contains(name)) {
      const Value edge = graph_->edges.empty() ? Value() : random_->pick(graph_->edges);
      witnesses_[name] =
          edge.is_null() ? 0 : random_->pick({edge.as<Element>().source, edge.as<Element>().destination});
    }
    return graph_->nodes[witnesses_[name]].as<Element>();
  }

  std::string edge_pattern(const std::string& from, const std::string& to, Scope& scope, const Scope& outer) {
    const Element* witness = witness_edge(from, to);
    const Names earlier = names_of(scope, Kind::Edge);
    Term edge{"", Kind::Edge};
    if (random_->percent(30)) {
      edge.text = !earlier.empty() && random_->percent(5) ? random_->pick(earlier) : declare(scope, 'e', Kind::Edge);
    }
    const std::string inside =
        concat({"[", edge.text, label_test(Kind::Edge, witness), element_filter(edge, outer), "]"});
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
  std::string node_pattern(const std::string& name, Scope& scope, const Scope& outer) {
    const Term node{name, Kind::Node};
    const bool known = std::ranges::count(scope, name, &Term::text) > 0;
    if (!known) scope.push_back(node);
    if (known && random_->percent(92)) return "(" + name + ")";
    return concat({"(", name, label_test(Kind::Node, &witness_node(name)), element_filter(node, outer), ")"});
  }

  /// Names for a pattern's nodes. Mostly, one or two are variables of earlier clauses.
  Names pattern_nodes(const Scope& outer, std::size_t count) {
    Names earlier = names_of(outer, Kind::Node);
    random_->shuffle(earlier);
    Names nodes;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t reuse_percent = i == 0 ? 92 : 15 + (subquery_depth_ > 0 ? 35 : 0);
      nodes.push_back(i < earlier.size() && random_->percent(reuse_percent) ? earlier[i] : fresh('n'));
    }
    return nodes;
  }

  std::string paths(const Names& nodes, Scope& scope, const Scope& outer) {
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
    return all.empty() ? node_pattern(nodes[0], scope, outer) : listed(all);
  }

  std::string match(Scope& scope, std::size_t size) {
    const Scope outer = scope;
    Names conditions;
    const Names nodes = pattern_nodes(outer, size);
    std::string text = concat({"MATCH ", random_->percent(15) ? "DIFFERENT EDGES " : "", paths(nodes, scope, outer)});

    // A part that only an equality of values ties to the rest.
    const bool disconnected = !outer.empty() && std::ranges::count(outer, nodes[0], &Term::text) == 0;
    const bool second_part = size < 4 && random_->percent(8);
    if (disconnected || second_part) {
      const Scope rest = second_part ? scope : outer;
      const Names others = second_part ? pattern_nodes({}, 1 + random_->below(2)) : nodes;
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
    for (std::size_t i = random_->weighted({subquery_depth_ > 0 ? 24U : 10U, 6, 2}); i > 0; --i) {
      conditions.push_back(expressions_.condition(focus(scope), random_->pick({0, 0, 1, 2})));
    }
    if (size > 2 && random_->percent(15)) conditions.push_back(exclusion(nodes, scope));
    return conditions.empty() ? text : fmt::format("{} WHERE {}", text, fmt::join(conditions, " AND "));
  }

  /// The conditions that the optimizer moves into an intersection.
  std::string exclusion(const Names& nodes, Scope scope) {
    const std::string first = random_->pick(nodes);
    const std::string second = random_->pick(nodes);
    std::string different = first + " <> " + second;
    if (random_->percent(40)) return different;
    return concat({random_->percent(50) ? different + " AND " : "", random_->percent(70) ? "NOT " : "", "EXISTS { (",
                   first, ")", edge_pattern(first, second, scope, {}), "(", second, ") }"});
  }

  Term item(const Scope& scope, bool comparable) {
    Term variable = random_->pick(scope);
    if (random_->percent(35) && (!comparable || is_comparable(variable))) return variable;
    return expressions_.scalar(focus(scope));
  }

  /// Writes a RETURN and makes its columns the scope.
  std::string projection(Scope& scope, bool& ordered) {
    const bool grouped = random_->percent(60);
    const bool distinct = random_->percent(grouped ? 3 : 25);
    Scope columns;
    Names items;
    const auto add = [&](const Term& value) {
      items.push_back(concat({value.text, " AS ", declare(columns, 'c', value.kind)}));
      if (witnesses_.contains(value.text)) witnesses_[columns.back().text] = witnesses_[value.text];
    };
    const std::size_t plain = grouped ? random_->weighted({5, 5, 2}) : 1 + random_->below(3);
    for (std::size_t i = 0; i < plain; ++i) add(item(scope, grouped || distinct));
    Names keys;
    for (const Term& column : columns) keys.push_back(column.text);
    for (int i = grouped ? random_->pick({1, 1, 2, 3}) : 0; i > 0; --i) add(expressions_.aggregate(focus(scope)));

    std::string text =
        concat({"RETURN ", distinct && std::ranges::all_of(columns, is_comparable) ? "DISTINCT " : "", listed(items)});
    if (grouped && random_->percent(25)) text += " GROUP BY " + (keys.empty() ? "()" : listed(keys));
    ordered = std::ranges::all_of(columns, has_sort_key) && random_->percent(45);
    if (ordered) text += " " + order_and_page(columns, grouped || distinct ? columns : scope);
    scope = columns;
    return text;
  }

  /// Sorts on all of `columns`, so that tied rows are equal, and perhaps first on something else from `visible`.
  std::string order_and_page(Scope columns, const Scope& visible) {
    random_->shuffle(columns);
    if (random_->percent(35)) {
      const Term leading{expressions_.integer(focus(visible), 0), Kind::Integer};
      // A constant here could be taken for a column's position.
      if (leading.text.contains('.')) columns.insert(columns.begin(), leading);
    }
    Names keys;
    for (const Term& column : columns) {
      keys.push_back(
          concat({column.text, column.kind == Kind::Node ? ".uid" : "", random_->pick({"", " ASC", " DESC", " DESC"}),
                  random_->pick({"", "", "", " NULLS FIRST", " NULLS LAST"})}));
    }
    std::string text = "ORDER BY " + listed(keys);
    if (random_->percent(25)) text += " OFFSET " + expressions_.constant(random_->between(0, 3));
    if (random_->percent(75)) text += " LIMIT " + expressions_.constant(random_->pick({0, 1, 1, 2, 2, 3, 5, 10, 40}));
    return text;
  }

  Random* random_;
  const Graph* graph_;
  ExpressionGenerator expressions_;
  std::size_t filter_percent_;
  std::size_t label_percent_;
  int next_name_ = 0;
  int subquery_depth_ = 0;
  /// For each node variable, a node that it is likely to match. Labels and directions are chosen to fit these.
  std::map<std::string, std::uint64_t> witnesses_;
};

}  // namespace

GeneratedQuery generate_query(Random& random, const Graph& graph) { return QueryGenerator(random, graph).generate(); }

}  // namespace sheaf::oracle
