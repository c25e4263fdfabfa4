#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plan/logical.h"
#include "plan/settings.h"
#include "rdf/shape.h"

/// Triple patterns as patterns over the row graph of an R2RML mapping, in which a node is a row and an edge is a join.
namespace sheaf::sparql {

class MappedGraph;
struct RowOrigin;

/// What a variable stands for. Its values mostly read properties of node slots, so they cost nothing until they are
/// evaluated, and a filter on them moves into the scan. In any row, either all of its values are null or none is.
struct Binding {
  rdf::Shape shape;
  bool nullable = false;  ///< It may be unbound.
  /// The row that it comes from, which later patterns can read or start from. It refers to a node slot, so leave it out
  /// of a binding that has passed an Aggregate, a SetOperation or the end of an Optional.
  std::shared_ptr<const RowOrigin> origin;
};

/// By name. A blank node of a pattern is a variable too.
using Scope = std::map<std::string, Binding, std::less<>>;

struct PatternTerm {
  std::string variable;  ///< Empty for a constant.
  rdf::Term constant;
};

struct TriplePattern {
  PatternTerm subject;
  PatternTerm predicate;
  PatternTerm object;
};

/// What GRAPH names, or nothing for the default graph.
using ActiveGraph = std::optional<PatternTerm>;

/// FROM and FROM NAMED, as encoded IRIs of the mapping's named graphs.
struct Dataset {
  std::vector<rdf::Term> defaults;
  std::vector<rdf::Term> named;
};

struct UnfoldOptions {
  std::optional<Dataset> dataset;  ///< Without one, the mapping's default graph and all of its named graphs.
  /// The query aggregates, so `fused_aggregate` and not `row_corridor` is the switch for reading rows in place.
  bool aggregates = false;
  /// Lets the largest table be cut down to its first rows, which spares a pass over its keys. Only for a query whose
  /// solutions over a part of the graph are solutions over all of it (patterns, joins, UNION, BIND, and filters without
  /// EXISTS), and that has a LIMIT and no order. If `is_partial` and the LIMIT is not reached, run it again without.
  bool may_read_part = false;
  /// `GRAPH ?g` ranges over the default graph too, as `rdf::default_graph`.
  bool names_default_graph = false;
};

/// One step of a property path: any of some predicates, or any but them.
struct PathStep {
  std::vector<rdf::Term> predicates;
  bool negated = false;
};

/// A graph for path links. A node is a term, or under `GRAPH ?g` a term in one graph, and is keyed by that.
struct PathTables {
  TableId nodes = 0;
  std::vector<TableId> edges;  ///< For each step, an edge from subject to object for each of its triples.
};

/// Serves one query. Unfolding reads data: it checks keys, and lists the triples of patterns that may have duplicates.
/// Both are kept for as long as the tables stay the same.
class Unfolder {
 public:
  /// All must outlive it. It adds slots to `query`.
  Unfolder(const MappedGraph& graph, logical::Query& query, const Settings& settings, UnfoldOptions options = {});
  ~Unfolder();
  Unfolder(const Unfolder&) = delete;
  Unfolder& operator=(const Unfolder&) = delete;

  /// Appends one Match or Filter that joins each row with the solutions of a basic graph pattern that are compatible
  /// with it. Afterwards all variables of the pattern, and the graph's, are in `scope` and not nullable. A join with a
  /// variable that is not nullable is by an index or a hash table, also in the body of an Optional or a subquery.
  void match(std::span<const TriplePattern> patterns, const ActiveGraph& graph, Scope& scope, logical::Clauses& out);
  /// `OPTIONAL { patterns }` without any clause, if all that it reads is in rows that are bound already: its new
  /// variables become nullable columns. Otherwise returns false and leaves `scope` alone.
  bool match_optional_in_place(std::span<const TriplePattern> patterns, const ActiveGraph& graph, Scope& scope);
  /// Joins each row with the named graphs that `graph` can be, as `GRAPH ?g {}` does.
  void match_graph(const PatternTerm& graph, Scope& scope, logical::Clauses& out);

  /// The nodes are the ends of the steps' triples, and `constants`; with `all_terms`, every subject and object of the
  /// graph too, as a path of no steps between two variables needs.
  PathTables path_tables(std::span<const PathStep> steps, const ActiveGraph& graph,
                         std::span<const rdf::Term> constants, bool all_terms);
  /// The term of a node of `tables`, as a dynamic shape. Equating it with something finds the node by its key.
  rdf::Shape term_of(const PathTables& tables, Slot node);
  /// Only if the active graph was a variable.
  rdf::Shape graph_of(const PathTables& tables, Slot node);

  /// The shape to group by: raw keys, or the text if `fused_aggregate` is off or the template is not injective.
  rdf::Shape group_key(std::string_view variable, const rdf::Shape& shape);

  /// The tables and columns so far, without statistics.
  [[nodiscard]] const GraphSchema& schema() const;
  /// The graph to plan and run the query on. Call it last, once.
  std::shared_ptr<const GraphSnapshot> finish();

  [[nodiscard]] bool is_partial() const;
  /// For `Plan::declined`.
  [[nodiscard]] const std::vector<std::string>& declined() const;
  /// For PROFILE: the terms that the shapes of this query have minted.
  [[nodiscard]] const rdf::MintCounter& minted() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Makes `term` stand for `shape`, which has a term in every row: binds a new variable, and returns what must be true
/// of a constant or of a variable that is bound already. Null if nothing must.
ExprPtr unify(const PatternTerm& term, const rdf::Shape& shape, Scope& scope);

}  // namespace sheaf::sparql
