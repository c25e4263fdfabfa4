#pragma once

#include <string>
#include <vector>

#include "graph/graph_type.h"
#include "graph/snapshot.h"
#include "store/column.h"
#include "store/key_index.h"

namespace sheaf {

struct StoredTable {
  std::vector<ColumnPtr> columns;
  std::vector<ColumnId> required;  ///< Declared NOT NULL.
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

  /// An empty graph: closed if there is a `type`, and open if not.
  static GraphData create(const GraphType* type);
};

class StoredGraph final : public GraphSnapshot {
 public:
  explicit StoredGraph(GraphData data);

  [[nodiscard]] const GraphData& data() const { return data_; }

  [[nodiscard]] const GraphSchema& schema() const override { return data_.schema; }
  [[nodiscard]] VectorPtr read_column(TypeId kind, TableId table, ColumnId column,
                                      const ElementRows& rows) const override;
  [[nodiscard]] Adjacency pin_adjacency(TableId edge_table, Direction direction, AdjacencyPart part,
                                        const ElementRows& nodes) const override;
  void read_end_points(TableId edge_table, const ElementRows& edges, Row* sources, Row* destinations) const override;
  void find_keys(TableId node_table, std::span<const VectorPtr> key, const Selection& rows, Row* found) const override;

 private:
  GraphData data_;
  Buffer zeros_;  // The offsets of every table without edges.
};

/// The arrays of `stored`, verified or not.
Adjacency view_of(const StoredAdjacency& stored);

}  // namespace sheaf
