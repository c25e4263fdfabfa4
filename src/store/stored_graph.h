#pragma once

#include <string>
#include <vector>

#include "graph/graph_type.h"
#include "graph/snapshot.h"
#include "store/column.h"
#include "store/key_index.h"

namespace sheaf {

/// Empty for an index that is newer than its table's segments.
struct StoredIndex {
  std::vector<RegionPtr> regions;
};

struct StoredTable {
  std::vector<ColumnPtr> columns;
  RegionPtr holes;                   ///< The HoleWords that are not 0, in order. Absent if there are none.
  std::vector<StoredIndex> indexes;  ///< One for each index of the schema's table.
};

struct StoredNodes : StoredTable {
  KeyIndex index;
  std::string id_space;  ///< From the Neo4j-import header that the table was first loaded with.
};

/// The arrays of an Adjacency, absent where those are null. A table without edges has none of them.
struct StoredAdjacency {
  RegionPtr offsets;
  RegionPtr neighbors;
  RegionPtr edges;
};

struct StoredEdges : StoredTable {
  StoredAdjacency forward;
  StoredAdjacency backward;
  RegionPtr positions;  ///< The inverse of `forward.edges`, and absent with it.

  template <class Self>
  [[nodiscard]] auto& adjacency(this Self& self, Direction way) {
    return way == Direction::Forward ? self.forward : self.backward;
  }
};

/// All that is stored of one graph. A writer changes a copy, which shares the data that it leaves alone.
struct GraphData {
  /// Random, and new with each change, so that a reader can tell which graphs a commit has left alone.
  std::uint64_t stamp = 0;
  GraphSchema schema;
  std::vector<StoredNodes> nodes;  ///< One for each table of the schema.
  std::vector<StoredEdges> edges;

  template <class Self>
  [[nodiscard]] auto& table(this Self& self, TypeId kind, TableId id) {
    using Table = std::conditional_t<std::is_const_v<Self>, const StoredTable, StoredTable>;
    return kind == TypeId::Node ? static_cast<Table&>(self.nodes[id]) : static_cast<Table&>(self.edges[id]);
  }

  /// An empty graph: closed if there is a `type`, and open if not.
  static GraphData create(const GraphType* type);
};

/// Reads the segments of a graph, as GraphSnapshot describes. Queries see it through a GraphVersion.
class StoredGraph {
 public:
  explicit StoredGraph(GraphData data);

  [[nodiscard]] const GraphData& data() const { return data_; }

  [[nodiscard]] const GraphSchema& schema() const { return data_.schema; }
  [[nodiscard]] VectorPtr read_column(TypeId kind, TableId table, ColumnId column, const ElementRows& rows) const;
  [[nodiscard]] Adjacency pin_adjacency(TableId edge_table, Direction direction, AdjacencyPart part,
                                        const ElementRows& nodes) const;
  void read_end_points(TableId edge_table, const ElementRows& edges, Row* sources, Row* destinations) const;
  void find_keys(TableId node_table, std::span<const VectorPtr> key, const Selection& rows, Row* found) const;

 private:
  GraphData data_;
  Buffer zeros_;  // The offsets of every table without edges.
};

/// The arrays of `stored`, verified or not.
Adjacency view_of(const StoredAdjacency& stored);

}  // namespace sheaf
