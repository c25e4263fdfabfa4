#pragma once

#include <optional>
#include <vector>

#include "expr/expr.h"
#include "graph/path_modes.h"
#include "graph/schema.h"

namespace sheaf::logical {

/// A regular expression over nodes and edges. A slot of a term holds the element that the term matched last.
struct PathTerm {
  enum class Kind : std::uint8_t {
    Node,
    Edge,
    Open,  ///< The start of the sub-path number `slot`, which ends in the same sequence.
    Close,
    Sequence,     ///< Holds no sequence directly.
    Union,        ///< Of sequences. A match that several give counts once.
    Alternation,  ///< Of sequences. Each gives its own matches.
    Repeat,       ///< One sequence, which has an edge in every match.
  };
  Kind kind = Kind::Sequence;
  Slot slot = 0;
  /// Matches that differ only in slots without a name are one match.
  bool named = false;
  std::optional<Slot> same_as;  ///< The slot of the variable that it names again; a condition makes the two equal.
  TableSet tables;
  /// The ways in which directed edges are followed. Undirected ones are followed both ways.
  bool forward = false;
  bool backward = false;
  ExprPtr cost;  ///< A number; null for an edge that costs nothing. It reads as `conditions` do.

  std::vector<PathTerm> parts;
  /// Of a sequence. They read its slots, those of the sequences around it, and slots from outside the link.
  std::vector<ExprPtr> conditions;
  std::uint64_t min = 0;
  std::optional<std::uint64_t> max;
};

/// A value that each path of a link gives.
struct PathOutput {
  enum class Kind : std::uint8_t { Element, SubPath, Path, Length, Nodes };
  Kind kind = Kind::Element;
  Slot slot = 0;
  std::uint32_t source = 0;  ///< A term's slot, or the number of a sub-path.
  /// A list of all that the source matched. Otherwise the one value, or null.
  bool is_list = false;
};

/// The paths between two nodes of a pattern.
struct PathLink {
  Slot source = 0;
  Slot destination = 0;
  PathTerm term;  ///< A sequence.
  std::vector<PathMode> sub_paths;
  PathMode mode = PathMode::Walk;
  bool different_edges = false;  ///< Whatever the mode.
  /// Nothing bounds the paths, so it is an error to list or count them through a cycle.
  bool must_be_finite = false;
  /// The term may give one match in several ways.
  bool ambiguous = false;
  /// Tested on whole paths, before the selection. They read outputs, and slots from outside the link.
  std::vector<ExprPtr> final_conditions;
  PathSelector selector = PathSelector::All;
  ExprPtr count;  ///< An INT64 that reads no column. Null means 1.
  std::vector<PathOutput> outputs;
  Span span;
};

/// Calls `visit` on the term and everything below it. `Term` may be const.
template <class Term, class Visit>
void for_each_term(Term& term, const Visit& visit) {
  visit(term);
  for (auto& part : term.parts) for_each_term(part, visit);
}

template <class Link, class Visit>
void for_each_link_expression(Link& link, const Visit& visit) {
  for_each_term(link.term, [&](auto& term) {
    for (auto& condition : term.conditions) visit(condition);
    if (term.cost) visit(term.cost);
  });
  for (auto& condition : link.final_conditions) visit(condition);
}

/// The slots from outside the link that its expressions read, sorted.
std::vector<Slot> outside_reads(const PathLink& link);

/// The tables in which a match of the term can end if it starts in `from`; or start, if `reversed` and it ends there.
TableSet tables_across(const PathTerm& term, TableSet from, bool reversed, const GraphSchema& schema);

}  // namespace sheaf::logical
