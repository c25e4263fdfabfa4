#pragma once

#include <optional>
#include <vector>

#include "exec/relational.h"
#include "exec/traversal.h"

namespace sheaf {

/// Something that a row must meet, and that the statistics of a block can rule out. Later operators still test it.
struct BlockCondition {
  enum class Kind : std::uint8_t { Equal, Less, LessOrEqual, Greater, GreaterOrEqual, In };
  ColumnId column = 0;  ///< Of the outside table.
  Kind kind = Kind::Equal;
  ExprPtr value;  ///< It reads only the scan's input.
};

/// A column must equal that of some node whose weight is not 0.
struct BlockMembership {
  ColumnId column = 0;
  BridgeId weights = 0;
  TableId nodes = 0;
  ColumnId node_column = 0;  ///< Of the nodes' outside table.
};

/// As ScanSpec, for the nodes or the edges of a virtual graph. A morsel is a long run of rows, so that two lanes seldom
/// want the same page.
struct OutsideScanSpec {
  struct Source {
    TableId table = 0;
    std::optional<Hop> hop;  ///< For edges.
    std::vector<BlockCondition> conditions;
    std::vector<BlockMembership> memberships;
    std::optional<ColumnId> first_key;  ///< Of `top_k`.
  };
  /// A top-k of this pipeline. The most promising blocks come first, and those that cannot beat its threshold not at
  /// all.
  struct TopK {
    BridgeId sort = 0;
    bool descending = false;
    bool nulls_first = false;
  };

  TypeId kind = TypeId::Node;
  Slot element = 0;
  Slot from = 0;  ///< For edges, the nodes at their ends.
  Slot to = 0;
  std::vector<Source> sources;
  std::optional<TopK> top_k;
  Row morsel_rows = 0;
};
OperatorPlanPtr make_operator(OutsideScanSpec spec);

}  // namespace sheaf
