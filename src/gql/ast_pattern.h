#pragma once

#include <functional>

#include "gql/ast_expression.h"
#include "graph/path_modes.h"

namespace sheaf::gql::ast {

/// The edges that an edge pattern takes: `<~` is left and undirected, `-` is all three.
struct EdgeDirection {
  bool left = false;
  bool undirected = false;
  bool right = false;
  bool operator==(const EdgeDirection&) const = default;
};

/// A part of a path pattern. Terms that follow each other share a node: `(a)(b)` is one node, `->->` has three.
struct PathTerm {
  enum class Kind : std::uint8_t {
    Node,
    Edge,
    Sequence,     ///< A whole path pattern, or one in parentheses.
    Union,        ///< `|`, of sequences.
    Alternation,  ///< `|+|`, of sequences.
    Repeat,       ///< One part, which has an edge in every match, from `min` to `max` times. Its variables are lists.
    Optional,     ///< `?` after one such part. Its variables may be null.
  };
  Kind kind = Kind::Sequence;
  Span span;
  std::optional<Name> variable;  ///< Of a node, an edge or a sequence.
  ExprPtr where;                 ///< Of the same. May be null.

  std::optional<LabelExpr> labels;
  std::vector<PropertyTest> properties;
  EdgeDirection direction;
  ExprPtr heading;  ///< The DIRECTION of an edge, which narrows `direction`. May be null.
  ExprPtr cost;     ///< Of an edge. May be null.

  std::vector<PathTerm> parts;
  std::optional<PathMode> mode;  ///< Of a sequence, if written.
  std::uint64_t min = 0;
  std::optional<std::uint64_t> max;
};

struct PathPattern {
  PathSelector selector = PathSelector::All;
  ExprPtr count;  ///< Of a selector: a literal or a parameter. Null means 1.
  PathTerm term;  ///< A sequence.
};

struct Match {
  enum class Mode : std::uint8_t { Unstated, RepeatableElements, DifferentEdges };
  Mode mode = Mode::Unstated;
  std::vector<PathPattern> paths;  ///< With the prefix of any KEEP.
  ExprPtr where;                   ///< May be null.
  std::optional<std::vector<Name>> yield;
};

/// Calls `visit` on the term and everything below it, outer ones first.
void walk(const PathTerm& term, const std::function<void(const PathTerm&)>& visit);

/// Calls `variable` on each variable that the pattern names outside its expressions, and `value` on each of those.
void for_each_part(const Match& match, const std::function<void(const Name&)>& variable,
                   const std::function<void(const ExprPtr&)>& value);

/// How many edges a term's matches can have. The arithmetic saturates, and `unbounded_length` is no bound.
struct LengthRange {
  std::uint64_t min = 0;
  std::uint64_t max = 0;
};
inline constexpr std::uint64_t unbounded_length = ~std::uint64_t{0};
LengthRange length_range(const PathTerm& term);

}  // namespace sheaf::gql::ast
