#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sparql/unfold_mapping.h"

// The quads of one pattern, as rules that make each of them once.

namespace sheaf::sparql {

/// What a pattern asks of one place in a quad.
struct Choice {
  std::optional<std::vector<rdf::Term>> among;
  std::vector<rdf::Term> except;
  bool is_read = true;  ///< Otherwise quads that differ only here count as one.

  [[nodiscard]] bool may_accept(const rdf::Shape& shape) const;
};
using QuadChoice = std::array<Choice, quad_size>;
/// Use this, and not `{}`: GCC 15 initializes only half of such a temporary array in the range of a `for`.
inline const QuadChoice every_quad;

/// A rule, and what must be true of its rows for it to make a chosen quad.
struct Arm {
  Rule rule;
  std::vector<ExprPtr> conditions;
  std::vector<ExprPtr> parent_conditions;

  /// Of a reference that has duplicate keys to choose among; else null.
  [[nodiscard]] ExprPtr parent_order() const;
};

/// How the rows of an arm find those that its object is over, which are the node table `parents`.
virt::EndModel parent_end(const Arm& arm, TableId parents);

std::vector<Rule> rules_for(std::span<const Rule> rules, const QuadChoice& choice);

/// Together the arms make each chosen quad of the rules once. Where that cannot be proven of the tables as they are, an
/// arm is over a derived table, and `reasons` gets why.
std::vector<Arm> distinct_arms(const Lake& lake, std::span<const Rule> rules, const QuadChoice& choice,
                               std::vector<std::string>& reasons);

/// What the columns of a table of quads hold, as far as the rules agree on a shape.
enum class Listing : std::uint8_t {
  RawValues,
  Texts,  ///< Of IRIs and blank nodes. Literals keep their values, and with them their types.
  EncodedTerms,
};

/// One arm, without a reference, over a table of the distinct chosen quads of some rules, of which there is at least
/// one. Terms that are not read have no meaning.
Arm listed_arm(const Lake& lake, std::span<const Rule> rules, const QuadChoice& choice, Listing listing);

/// Adds the nodes of one arm, the join between them and their conditions. Returns its terms.
std::array<rdf::Shape, quad_size> add_arm(RowGraph& graph, logical::Match& match, const Arm& arm);
/// The same for an arm whose nodes have places and are in `match` already.
void connect_arm(RowGraph& graph, logical::Match& match, const Arm& arm, const Place& child, const Place& parent);
/// Adds one node, or one edge, that ranges over the quads of all arms. Returns the terms that are read.
std::array<rdf::Shape, quad_size> add_arms(RowGraph& graph, logical::Match& match, std::span<const Arm> arms,
                                           const QuadChoice& choice, const std::string& name);

}  // namespace sheaf::sparql
