#pragma once

#include <functional>

#include "gql/ast_expression.h"

namespace sheaf::gql::ast {

/// What stands inside the brackets of a node or an edge.
struct ElementPattern {
  std::optional<Name> variable;
  std::optional<LabelExpr> labels;
  std::vector<PropertyTest> properties;
  ExprPtr where;  ///< May be null.
  Span span;
};

/// The edges that an edge pattern takes: `<~` is left and undirected, `-` is all three.
struct EdgeDirection {
  bool left = false;
  bool undirected = false;
  bool right = false;
};

struct EdgePattern : ElementPattern {
  EdgeDirection direction;
};

enum class PathMode : std::uint8_t { Walk, Trail, Simple, Acyclic };

/// A whole path pattern, or a part of it in parentheses. It covers the steps from `first` to `last`, both included.
struct SubPath {
  std::size_t first = 0;
  std::size_t last = 0;
  PathMode mode = PathMode::Walk;
  ExprPtr where;  ///< May be null.
};

/// A path pattern with its parentheses flattened out. Edge i joins steps i and i + 1.
struct PathPattern {
  /// A step is one node, which must fit all of its patterns: none in `-[]->-[]->`, two in `(a)(b)`.
  std::vector<std::vector<ElementPattern>> steps;
  std::vector<EdgePattern> edges;
  std::vector<SubPath> sub_paths;  ///< Inner ones first; only those with a mode or a WHERE.
};

struct Match {
  bool different_edges = false;
  std::vector<PathPattern> paths;
  ExprPtr where;  ///< May be null.
};

/// Calls `variable` on each variable that the pattern names outside its expressions, and `value` on each of those.
void for_each_part(const Match& match, const std::function<void(const Name&)>& variable,
                   const std::function<void(const ExprPtr&)>& value);

}  // namespace sheaf::gql::ast
