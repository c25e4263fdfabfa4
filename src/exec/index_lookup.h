#pragma once

#include <optional>
#include <vector>

#include "exec/traversal.h"

namespace sheaf {

/// For each active row of `level`, a row in a new level for each element that secondary indexes give for its values.
struct IndexLookupSpec {
  struct Source {
    TableId table = 0;
    std::size_t index = 0;
    Hop hop;  ///< Edges only.
  };
  struct Bound {
    Slot value = 0;
    bool inclusive = true;
  };

  LevelId level = root_level;
  TypeId kind = TypeId::Node;
  std::vector<Source> sources;
  // As in IndexRange.
  std::vector<Slot> equal;
  std::optional<Bound> lower;
  std::optional<Bound> upper;

  Slot element = 0;
  // Edges only: the nodes that each hop leaves and enters.
  Slot from = 0;
  Slot to = 0;
};
OperatorPlanPtr make_operator(IndexLookupSpec spec);

}  // namespace sheaf
