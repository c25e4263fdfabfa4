#include "sparql/unfold_paths.h"

#include "lake/memory_table.h"

namespace sheaf::sparql {
namespace {

/// The chosen quads, with columns of encoded terms.
Rule listed_terms(const Lake& lake, std::span<const Rule> rules, const QuadChoice& choice) {
  const std::vector<Rule> chosen = rules_for(rules, choice);
  if (!chosen.empty()) return listed_arm(lake, chosen, choice, Listing::EncodedTerms).rule;
  const lake::TablePtr table = lake.workspace.derived(
      "no quads", [] { return lake::make_memory_table("'derived'", {{"term", TypeId::String}}, {}); });
  Rule none{.rows = {.table = table}};
  none.terms.fill(rdf::Shape::dynamic(virt::column_of(*table, 0)));
  return none;
}

/// The keys of some nodes, for each row of a relation, or once if it has no table.
struct NodeSource {
  Relation rows;
  std::vector<ExprPtr> key;
};

std::vector<ExprPtr> key_of(const Rule& quads, const ExprPtr& term, const Choice& graphs) {
  if (!graphs.is_read) return {term};
  return {term, quads.terms[graph_at].values[0]};
}

lake::TablePtr node_table(const Lake& lake, std::span<const NodeSource> sources) {
  TableKey key("path nodes");
  for (const NodeSource& source : sources) {
    if (source.rows.table) key.add(source.rows);
    key.add(source.key);
  }
  return derive(lake, key, [&](RowGraph& graph, logical::Query& query) {
    std::vector<logical::SetOperation::Arm> arms;
    for (const NodeSource& source : sources) {
      logical::SetOperation::Arm& arm = arms.emplace_back(logical::Clauses(), source.key);
      if (!source.rows.table) continue;
      const Place place = graph.add_place(source.rows, "row");
      arm.body.emplace_back(logical::Match{.nodes = {{place.slot, {place.table}}}});
      for (ExprPtr& value : arm.values) value = graph.read(place, value);
    }
    output_distinct(graph, query, append_union(graph, query.clauses, std::move(arms)));
  });
}

}  // namespace

PathTables add_path_tables(const Lake& lake, RowGraph& graph, std::span<const Rule> rules,
                           std::span<const PathStep> steps, const Choice& graphs, std::span<const rdf::Term> constants,
                           bool all_terms) {
  std::vector<Rule> edges;
  for (const PathStep& step : steps) {
    const Choice predicates = step.negated ? Choice{.except = step.predicates}
                                           : Choice{.among = step.predicates, .is_read = step.predicates.size() > 1};
    edges.push_back(listed_terms(lake, rules, {Choice{}, predicates, {}, graphs}));
  }

  const Choice unread{.is_read = false};
  std::vector<NodeSource> sources;
  const auto add_ends = [&](const Rule& quads) {
    for (const std::size_t at : {subject_at, object_at}) {
      sources.push_back({quads.rows, key_of(quads, quads.terms[at].values[0], graphs)});
    }
  };
  if (all_terms || edges.empty()) {
    add_ends(listed_terms(lake, rules, {Choice{}, unread, {}, graphs}));
  } else {
    for (const Rule& quads : edges) add_ends(quads);
  }
  if (!constants.empty()) {
    const Rule named = graphs.is_read ? listed_terms(lake, rules, {unread, unread, unread, graphs}) : Rule{};
    for (const rdf::Term& term : constants) sources.push_back({named.rows, key_of(named, make_literal(term), graphs)});
  }

  const lake::TablePtr terms = node_table(lake, sources);
  virt::NodeModel nodes{
      .rows = {.table = terms}, .properties = {{path_term_property, virt::column_of(*terms, 0)}}, .key = {0}};
  if (graphs.is_read) {
    nodes.properties.push_back({path_graph_property, virt::column_of(*terms, 1)});
    nodes.key.push_back(1);
  }
  PathTables tables{.nodes = graph.add_table(std::move(nodes))};
  for (const Rule& quads : edges) {
    const auto end = [&](std::size_t at) {
      return virt::EndModel{.match = virt::EndModel::Match::Key,
                            .nodes = tables.nodes,
                            .child = key_of(quads, quads.terms[at].values[0], graphs)};
    };
    tables.edges.push_back(
        graph.add_table(virt::EdgeModel{.rows = quads.rows, .source = end(subject_at), .destination = end(object_at)}));
  }
  return tables;
}

}  // namespace sheaf::sparql
