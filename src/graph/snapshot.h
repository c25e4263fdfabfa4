#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "base/not_ready.h"
#include "graph/schema.h"

namespace sheaf {

inline constexpr Row no_row = std::numeric_limits<Row>::max();

/// One direction of one edge table as compressed sparse rows. It covers every row of the node table that it starts
/// from. Each node's neighbours are sorted, and parallel edges repeat the neighbour.
struct Adjacency {
  /// Node n has the positions from `offsets[n]` up to `offsets[n + 1]`. Null when every node has exactly one edge,
  /// which is then at position n.
  const Row* offsets = nullptr;
  /// Rows of the table at the far end. May be read, to no meaning, up to 64 bytes past its end.
  const Row* neighbors = nullptr;
  /// The edge's row for each position, if it was asked for. Null when that is the position itself.
  const Row* edges = nullptr;

  [[nodiscard]] Row begin(Row node) const { return offsets != nullptr ? offsets[node] : node; }
  [[nodiscard]] Row end(Row node) const { return offsets != nullptr ? offsets[node + 1] : node + 1; }
  [[nodiscard]] Row degree(Row node) const { return end(node) - begin(node); }
  [[nodiscard]] Row edge(Row position) const { return edges != nullptr ? edges[position] : position; }
  [[nodiscard]] std::span<const Row> neighbors_of(Row node) const { return {neighbors + begin(node), degree(node)}; }
};

/// How much of an adjacency a caller will read. Each includes those before it.
enum class AdjacencyPart : std::uint8_t { Offsets, Neighbors, Edges };

/// Elements in one table: `row_of(ids[r])` for each r in `selected`.
struct ElementRows {
  const ElementId* ids;
  const Selection& selected;
  Row size;  ///< Of a vector read for them.
  /// `selected` is dense and names consecutive rows of the table, as a scan does.
  bool consecutive = false;
};

/// One graph at one moment, as a provider of data offers it. Immutable and shared by threads. What it lends, spans
/// and the bytes of strings, stays valid for as long as it lives. Any call but `schema` may throw NotReady.
class GraphSnapshot {
 public:
  virtual ~GraphSnapshot() = default;

  [[nodiscard]] virtual const GraphSchema& schema() const = 0;

  /// A property of nodes or edges (`kind`), with meaning at `rows.selected`, in any encoding.
  [[nodiscard]] virtual VectorPtr read_column(TypeId kind, TableId table, ColumnId column,
                                              const ElementRows& rows) const = 0;

  /// Makes `part` readable for the given nodes, which are in the table that the direction starts from.
  [[nodiscard]] virtual Adjacency pin_adjacency(TableId edge_table, Direction direction, AdjacencyPart part,
                                                const ElementRows& nodes) const = 0;

  /// Sets `sources[r]` and `destinations[r]` to the rows of the end points of each selected edge.
  virtual void read_end_points(TableId edge_table, const ElementRows& edges, Row* sources, Row* destinations) const = 0;

  /// Sets `found[r]`, for each r in `rows`, to the node with that key or to `no_row`. `key` has a vector of the
  /// column's type for each key column, not null at `rows`.
  virtual void find_keys(TableId node_table, std::span<const VectorPtr> key, const Selection& rows,
                         Row* found) const = 0;
};

}  // namespace sheaf
