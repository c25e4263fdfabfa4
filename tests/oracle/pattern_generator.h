#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "oracle/expression_generator.h"

namespace sheaf::oracle {

/// Some of the variables, so that the optimizer finds others that nothing reads.
Scope focus(Random& random, Scope scope);

/// Writes the MATCH clauses of one query.
class PatternGenerator {
 public:
  PatternGenerator(Random& random, const Graph& graph, Mix mix, ExpressionGenerator& expressions)
      : random_(&random),
        graph_(&graph),
        mix_(mix),
        expressions_(&expressions),
        filter_percent_(random.pick<std::size_t>({0, 5, 10, 20})),
        label_percent_(random.pick<std::size_t>({20, 70, 100, 100})) {}

  /// A pattern of `size` nodes, or one with quantifiers. Adds its variables to `scope`, a node among them.
  std::string match(Scope& scope, std::size_t size, bool in_subquery);
  /// Notes that a new variable has the value of an earlier one.
  void alias(const std::string& name, const std::string& earlier);

 private:
  std::string path_match(Scope& scope);
  std::string label_test(Kind kind, const Element* witness);
  std::string element_filter(const Term& element, const Scope& outer);
  const Element* witness_edge(const std::string& from, const std::string& to);
  const Element& witness_node(const std::string& name);
  std::string edge_pattern(const std::string& from, const std::string& to, Scope& scope, const Scope& outer);
  std::string node_pattern(const std::string& name, Scope& scope, const Scope& outer);
  Names pattern_nodes(const Scope& outer, std::size_t count, bool in_subquery);
  std::string paths(const Names& nodes, Scope& scope, const Scope& outer);
  std::string exclusion(const Names& nodes, Scope scope);

  Random* random_;
  const Graph* graph_;
  Mix mix_;
  ExpressionGenerator* expressions_;
  std::size_t filter_percent_;
  std::size_t label_percent_;
  /// For each node variable, a node that it is likely to match. Labels and directions are chosen to fit these.
  std::map<std::string, std::uint64_t> witnesses_;
};

}  // namespace sheaf::oracle
