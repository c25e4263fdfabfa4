#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>

#include "base/not_ready.h"
#include "graph/schema.h"

namespace sheaf {

inline constexpr Row no_row = std::numeric_limits<Row>::max();

/// One direction of one edge table as compressed sparse rows. It is indexed by the rows of the node table that it
/// starts from, but may have meaning for the pinned nodes only. Each node's neighbours are sorted, and parallel edges
/// repeat the neighbour.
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

/// An adjacency that may have been put together for this pin alone. Its arrays last as long as a copy of `owner`.
struct PinnedAdjacency : Adjacency {
  std::shared_ptr<const void> owner;
};

/// How much of an adjacency a caller will read. Each includes those before it.
enum class AdjacencyPart : std::uint8_t { Offsets, Neighbors, Edges };

/// Elements in one table: `row_of(ids[r])` for each r in `selected`.
struct ElementRows {
  const ElementId* ids;
  const Selection& selected;
  Row size;  ///< Of a vector read for them.
  /// `selected` is dense and names consecutive rows of the table, as a scan does. Only the first id is read.
  bool consecutive = false;
};

/// The entries of a secondary index whose first columns equal `equal` and whose next column lies within the bounds.
struct IndexRange {
  struct Bound {
    Value value;
    bool inclusive = true;
  };
  std::vector<Value> equal;
  std::optional<Bound> lower;
  std::optional<Bound> upper;
};

/// A number that no snapshot of this process has had as its shape.
std::uint64_t new_shape_id();

/// One graph at one moment, as a provider of data offers it. Immutable and shared by threads. The bytes of the
/// strings that it lends stay valid for as long as both it and their vector live. The calls that read data may throw
/// NotReady.
class GraphSnapshot {
 public:
  virtual ~GraphSnapshot() = default;

  /// The first call on a snapshot that a write has made copies the schema, so short statements do without it.
  [[nodiscard]] virtual const GraphSchema& schema() const = 0;

  /// A plan made for one snapshot is right, and about as good, for any other with the same shape. They have the same
  /// tables, columns and indexes. An edge table that was empty or without self-loops still is, and `max <= 1` and
  /// `covers_nodes` still hold where they did. Row counts differ.
  [[nodiscard]] virtual std::uint64_t shape_id() const = 0;

  /// `schema().table(kind, table).rows`, but never an estimate.
  [[nodiscard]] virtual Row row_limit(TypeId kind, TableId table) const = 0;

  /// Those of `rows.selected` that are not holes. Nothing may be read of a hole.
  [[nodiscard]] virtual Selection without_holes(TypeId kind, TableId table, const ElementRows& rows) const = 0;

  /// A property of nodes or edges (`kind`), with meaning at `rows.selected`, in any encoding.
  [[nodiscard]] virtual VectorPtr read_column(TypeId kind, TableId table, ColumnId column,
                                              const ElementRows& rows) const = 0;

  /// Makes `part` readable for the given nodes, which are in the table that the direction starts from.
  [[nodiscard]] virtual PinnedAdjacency pin_adjacency(TableId edge_table, Direction direction, AdjacencyPart part,
                                                      const ElementRows& nodes) const = 0;

  /// Whether pinning every node of the table, as one run, makes nothing, and so costs little more than a few would.
  [[nodiscard]] virtual bool has_whole_adjacency(TableId /*edge_table*/, Direction /*direction*/) const {
    return false;
  }

  /// Sets `sources[r]` and `destinations[r]` to the rows of the end points of each selected edge.
  virtual void read_end_points(TableId edge_table, const ElementRows& edges, Row* sources, Row* destinations) const = 0;

  /// Sets `found[r]`, for each r in `rows`, to the node with that key or to `no_row`. `key` has a vector of the
  /// column's type for each key column, not null at `rows`.
  virtual void find_keys(TableId node_table, std::span<const VectorPtr> key, const Selection& rows,
                         Row* found) const = 0;

  /// Appends to `found` the rows in `range` of the table's index number `index`, in no set order.
  virtual void find_indexed(TypeId kind, TableId table, std::size_t index, const IndexRange& range,
                            Array<Row>& found) const = 0;

  /// Null unless the data is in another process. See graph/pushdown.h.
  [[nodiscard]] virtual const Pushdown* pushdown() const { return nullptr; }
};

}  // namespace sheaf
