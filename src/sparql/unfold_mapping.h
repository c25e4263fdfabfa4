#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "graph/virtual_definition.h"
#include "sparql/unfold_rows.h"

namespace sheaf::sparql {

/// Places in a quad.
inline constexpr std::size_t subject_at = 0;
inline constexpr std::size_t predicate_at = 1;
inline constexpr std::size_t object_at = 2;
inline constexpr std::size_t graph_at = 3;
inline constexpr std::size_t quad_size = 4;

/// The join of a referencing object map.
struct Reference {
  Relation parent;
  std::vector<ExprPtr> child_keys;
  std::vector<ExprPtr> parent_keys;  ///< Each of the same family as its counterpart.
  bool keeps_min = false;            ///< Of the parents of one key, only the one whose term sorts first counts.
};

/// One way in which a mapping makes quads: one for each row, or with a reference, for each pair of rows that it joins.
struct Rule {
  std::string map;  ///< For messages.
  Relation rows;
  /// Over `rows`, but with a reference the object is over its parent. The default graph is `rdf::default_graph`.
  std::array<rdf::Shape, quad_size> terms;
  std::optional<Reference> reference;

  [[nodiscard]] bool is_of_parent(std::size_t position) const { return reference && position == object_at; }
  [[nodiscard]] const Relation& rows_of(std::size_t position) const {
    return is_of_parent(position) ? reference->parent : rows;
  }
};

/// An R2RML mapping over its tables as they are now. It serves one statement.
class MappedGraph {
 public:
  /// Reads and checks the mapping, and opens its tables.
  MappedGraph(const VirtualDefinition& definition, virt::Workspace& workspace, const WorkContext& work);

  Lake lake;
  std::vector<Rule> rules;
  /// A rule for each triples map, of which only the subject has meaning.
  std::vector<Rule> subjects;
};

}  // namespace sheaf::sparql
