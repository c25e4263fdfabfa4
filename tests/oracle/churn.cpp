#include "oracle/churn.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "support/reinsert.h"

namespace sheaf::oracle {
namespace {

class Churn {
 public:
  Churn(Connection& connection, const Graph& graph, Random& random)
      : connection_(&connection), graph_(&graph), random_(&random), percent_(random.pick<std::size_t>({5, 20, 60})) {}

  void run() {
    for (const Value& node : graph_->nodes) {
      if (random_->percent(percent_)) add_and_delete_neighbor(node.as<Element>());
      if (random_->percent(percent_)) reinsert_node(node.as<Element>());
      if (random_->percent(percent_)) rewrite_properties(node.as<Element>());
    }
    for (const Value& value : graph_->edges) {
      const auto& edge = value.as<Element>();
      if (random_->percent(percent_)) {
        execute("MATCH ({uid: $a})-[e]-({uid: $b}) DELETE e", ends_of(edge));
        missing_.insert(std::minmax(edge.source, edge.destination));
      }
    }
    for (const Value& value : graph_->edges) {
      const auto& edge = value.as<Element>();
      if (!missing_.contains(std::minmax(edge.source, edge.destination))) continue;
      Parameters parameters = ends_of(edge);
      const std::string filler = testing::filler(edge, parameters);
      execute("MATCH (a {uid: $a}), (b {uid: $b}) INSERT (a)" + testing::edge_around(edge, filler) + "(b)", parameters);
    }
  }

 private:
  static Parameter uid(const char* name, std::uint64_t id) { return {name, Value(static_cast<std::int64_t>(id))}; }
  static Parameters ends_of(const Element& edge) { return {uid("a", edge.source), uid("b", edge.destination)}; }
  void execute(const std::string& text, const Parameters& parameters) { connection_->execute(text, parameters); }

  void add_and_delete_neighbor(const Element& node) {
    execute("MATCH (a {uid: $a}) INSERT (a)-[:R]->(x:A {id: -1})-[:S]->(a) DETACH DELETE x", {uid("a", node.id)});
  }

  /// Sometimes into another table, from which its labels are put right.
  void reinsert_node(Element node) {
    std::string relabel;
    if (random_->percent(30)) {
      relabel = fmt::format(" SET n:{} REMOVE n:Z", fmt::join(node.labels, "&"));
      node.labels = {"Z"};
    }
    Parameters parameters{uid("a", node.id)};
    const std::string filler = testing::filler(node, parameters);
    execute("MATCH (a {uid: $a}) DETACH DELETE a INSERT (n " + filler + ")" + relabel, parameters);
    for (const Value& value : graph_->edges) {
      const auto& edge = value.as<Element>();
      if (edge.source == node.id || edge.destination == node.id)
        missing_.insert(std::minmax(edge.source, edge.destination));
    }
  }

  void rewrite_properties(const Element& node) {
    execute("MATCH (a {uid: $a}) SET a.n = 99, a.tag = 'a stand-in that is long', a.id = -2", {uid("a", node.id)});
    execute("MATCH (a {uid: $a}) SET a = $all", {uid("a", node.id), {"all", Value(node.properties)}});
  }

  Connection* connection_;
  const Graph* graph_;
  Random* random_;
  std::size_t percent_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> missing_;  // Pairs of nodes whose edges have been deleted.
};

}  // namespace

void churn(Connection& connection, const Graph& graph, Random& random) { Churn(connection, graph, random).run(); }

}  // namespace sheaf::oracle
