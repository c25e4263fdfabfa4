#pragma once

#include <span>
#include <string>
#include <vector>

#include "sparql/unfold.h"
#include "sparql/unfold_quads.h"

namespace sheaf::sparql {

struct RowOrigin {
  Place place;
  rdf::Shape shape;  ///< Over the place's table.
};

/// A triple pattern in its graph, and the rules that may make its quads.
struct Quad {
  std::array<PatternTerm, quad_size> terms;  ///< Only those that are read are variables.
  QuadChoice choice;
  std::vector<Rule> rules;
};

/// Drops the rules whose terms no other occurrence of their variable can equal.
void prune_rules(std::span<Quad> quads, const Scope& scope);

/// Some quads as one pattern over the row graph. Terms that are proven to be of one row share a node.
class RowPattern {
 public:
  RowPattern(const Lake& lake, RowGraph& graph, const Scope& scope) : lake_(lake), graph_(graph), outer_(scope) {}

  /// `arms` is not empty, and makes each quad once.
  void add(const Quad& quad, std::vector<Arm> arms);
  /// Comes after the last `add`. Appends the reasons why rows could not be shared.
  void share_rows(std::vector<std::string>& reasons);
  /// Whether it reads only rows that are bound already.
  [[nodiscard]] bool is_in_place() const;
  /// Binds the variables in `scope`, which starts as the outer one.
  logical::Match build(Scope& scope);

 private:
  struct Node {
    Relation rows;
    std::string name;
    std::size_t shared_with = 0;  // A node that is the same row, or itself.
    std::optional<Place> place;
    bool is_given = false;
  };
  struct Use {
    std::size_t node = 0;
    rdf::Shape shape;
  };
  struct Part {
    const Quad* quad = nullptr;
    std::vector<Arm> arms;
    std::size_t child = 0;  // Of a part with one arm.
    std::size_t parent = 0;
  };

  std::size_t add_node(const Relation& rows, const PatternTerm& term);
  void add_use(const PatternTerm& term, std::size_t node, const rdf::Shape& shape);
  [[nodiscard]] std::size_t root(std::size_t node) const;
  [[nodiscard]] bool is_unique(const Use& use) const;
  const Place& place(std::size_t node, logical::Match& match);
  void bind(const std::string& variable, std::vector<Use> uses, logical::Match& match, Scope& scope);

  const Lake& lake_;
  RowGraph& graph_;
  const Scope& outer_;
  std::vector<Node> nodes_;
  std::vector<Part> parts_;
  std::map<std::string, std::vector<Use>> variables_;
  std::map<rdf::Term, std::vector<Use>> subjects_;  // Those that are constants.
};

}  // namespace sheaf::sparql
