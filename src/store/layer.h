#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <memory>
#include <mutex>
#include <vector>

#include "store/cell.h"
#include "store/csr.h"
#include "store/persistent_set.h"
#include "store/secondary_index.h"

// The changes to a graph since its segments were written. Versions share every part that did not change between them.
// A part's `edit` names the one edit that may change it in place, which ends when a version gets to see the part.

namespace sheaf {

/// The value of one column in one row, in place of the stored one.
struct Patch {
  Row row;
  Cell cell;
  [[nodiscard]] Row key() const { return row; }
};

/// Which of 64 rows, from row `64 * index` on, are holes. Part of the file format.
struct HoleWord {
  std::uint64_t index;
  std::uint64_t bits;
  [[nodiscard]] std::uint64_t key() const { return index; }
};

/// A set of rows.
class Holes {
 public:
  Holes() = default;
  explicit Holes(const Region& stored);

  [[nodiscard]] bool contains(Row row) const {
    const HoleWord* word = words_.find(row / 64);
    return word != nullptr && test_bit(&word->bits, row % 64);
  }
  /// The first that is not below `from`, or `no_row`.
  [[nodiscard]] Row next(Row from) const;
  /// The selected rows that are not in this set.
  [[nodiscard]] Selection others(const ElementRows& rows) const;
  [[nodiscard]] const PersistentSet<HoleWord>& words() const { return words_; }
  void set(Row row, bool is_hole);

 private:
  PersistentSet<HoleWord> words_;
};

/// A live node whose key is in the layer. All of its key columns have patches, which hides it from the stored index.
struct KeyEntry {
  std::uint64_t hash;
  Row row;
  [[nodiscard]] unsigned __int128 key() const { return (static_cast<unsigned __int128>(hash) << 32U) | row; }
};

/// An entry that a node's stored list gains, or loses. Stored lists are in the order of this key too.
struct LinkChange {
  Link link;
  bool removed;
  [[nodiscard]] unsigned __int128 key() const { return key_of(link); }
  static unsigned __int128 key_of(const Link& link) {
    return (static_cast<unsigned __int128>(link.from) << 64U) | element_id(link.to, link.edge);
  }
};

/// The end points of an edge that is new or has moved.
struct EdgeEnds {
  Link link;
  [[nodiscard]] Row key() const { return link.edge; }
};

/// What readers have worked out from one part of the layer, and how much they have spent for want of it. A copy starts
/// empty, since a part is copied to be changed.
template <class Result>
class ReadCache {
 public:
  ReadCache() = default;
  ReadCache(const ReadCache& /*other*/) {}
  ReadCache& operator=(const ReadCache&) = delete;

  [[nodiscard]] std::shared_ptr<const Result> get() const {
    const std::scoped_lock lock(mutex_);
    return result_;
  }

  /// Adds `cost` to what was spent. If that reaches `price`, it keeps and returns `build()`. Other threads do not wait
  /// for that, and nobody fails for want of the memory.
  template <class Build>
  std::shared_ptr<const Result> spend(std::uint64_t cost, std::uint64_t price, Build build) const {
    if (spent_.fetch_add(cost, std::memory_order_relaxed) + cost < price) return nullptr;
    const std::unique_lock building(building_, std::try_to_lock);
    if (!building || spent_.load(std::memory_order_relaxed) < price) return nullptr;
    std::shared_ptr<const Result> built;
    try {
      built = build();
    } catch (const Error& error) {
      if (error.gqlstatus() != status::out_of_memory) throw;
    }
    spent_.store(0, std::memory_order_relaxed);
    const std::scoped_lock lock(mutex_);
    if (built) result_ = built;
    return built;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::mutex building_;
  mutable std::shared_ptr<const Result> result_;
  mutable std::atomic<std::uint64_t> spent_{0};
};

struct ColumnLayer {
  std::uint64_t edit = 0;
  PersistentSet<Patch> patches;  ///< A row past the stored ones is null without one.
  ReadCache<StoredColumn> merged;
  ReadCache<Array<std::uint64_t>> patched_rows;  ///< A bitmap, up to the last patch.
};

/// The lists of the first `nodes` nodes.
struct MergedLists {
  Row nodes = 0;
  AdjacencyPart part = AdjacencyPart::Offsets;
  Adjacency view;
  std::array<Buffer, 3> arrays;
};

/// One direction of an edge table.
struct LinkLayer {
  std::uint64_t edit = 0;
  PersistentSet<LinkChange> changes;
  ReadCache<MergedLists> merged;
};

struct TableLayer {
  /// Stored holes are read when first needed.
  struct StoredHoles {
    RegionPtr region;
    std::mutex mutex;
    std::optional<Holes> read;
  };

  std::uint64_t edit = 0;
  bool changed = false;  ///< A checkpoint must write the table.
  Row rows = 0;
  Row hole_count = 0;
  Row rows_at_shape = 0;                      ///< Live rows when the table last caused a new shape.
  std::shared_ptr<StoredHoles> stored_holes;  ///< While this is set, `own_holes` is not in use.
  Holes own_holes;
  boost::container::small_vector<std::shared_ptr<ColumnLayer>, 8> columns;
  std::vector<IndexLayerPtr> indexes;

  // Nodes only.
  PersistentSet<KeyEntry> keys;
  bool may_be_covered = true;  ///< Some edge table may claim `covers_nodes` for these nodes.

  // Edges only. The arrays are by Direction.
  PersistentSet<EdgeEnds> ends;
  std::array<std::shared_ptr<LinkLayer>, 2> links;
  std::array<DegreeStatistics, 2> degrees;
  Row self_loops = 0;

  /// The layer, without changes, of a stored table.
  static std::shared_ptr<TableLayer> of(const GraphData& data, TypeId kind, TableId table);

  [[nodiscard]] Row live_rows() const { return rows - hole_count; }
  [[nodiscard]] const Holes& holes() const;
  [[nodiscard]] bool is_live(Row row) const { return row < rows && (hole_count == 0 || !holes().contains(row)); }
  [[nodiscard]] const LinkLayer& links_of(Direction way) const { return *links[static_cast<std::size_t>(way)]; }
};

/// Tables are held in blocks, so that a change to one costs little however many there are.
struct TableBlock {
  static constexpr std::size_t size = 16;
  std::uint64_t edit = 0;
  std::array<std::shared_ptr<TableLayer>, size> tables;

  static std::size_t place_of(TypeId kind, TableId table) {
    return (std::size_t{table} * 2) + (kind == TypeId::Edge ? 1 : 0);
  }
};

/// All of one version. The calls here use no ReadCache, so they also serve while it is being edited.
struct VersionState {
  std::shared_ptr<const StoredGraph> stored;
  boost::container::small_vector<std::shared_ptr<TableBlock>, 4> blocks;
  CellHeap heap;
  std::uint64_t shape = 0;
  std::size_t bytes = 0;  ///< Zero if nothing has changed.

  [[nodiscard]] const GraphSchema& definitions() const { return stored->data().schema; }
  [[nodiscard]] const TableLayer& table(TypeId kind, TableId id) const {
    const std::size_t place = TableBlock::place_of(kind, id);
    return *blocks[place / TableBlock::size]->tables[place % TableBlock::size];
  }

  /// As the calls of GraphSnapshot. `patched_rows` is the column's, or null.
  [[nodiscard]] VectorPtr read_column(TypeId kind, TableId id, ColumnId column, const ElementRows& rows,
                                      const Array<std::uint64_t>* patched_rows = nullptr) const;
  void read_end_points(TableId edge_table, const ElementRows& edges, Row* sources, Row* destinations) const;
  void find_keys(TableId node_table, std::span<const VectorPtr> key, const Selection& rows, Row* found) const;

  /// The values of `rows`, side by side.
  [[nodiscard]] Cells read_cells(TypeId kind, TableId id, ColumnId column, std::span<const ElementId> rows) const;
  /// The two halves of `find_keys`: among the nodes that have their stored key, and among the others.
  void find_stored_keys(TableId node_table, std::span<const VectorPtr> key, const Selection& rows, Row* found) const;
  [[nodiscard]] Row find_layer_key(TableId node_table, std::span<const Cell> key) const;
  /// Appends the edges of `node`, or only those to `far` unless that is `no_row`, with `node` as their `from`.
  void find_links(TableId edge_table, Direction way, Row node, Row far, Array<Link>& found) const;
};

GraphVersionPtr make_version(VersionState state);

using KeyCells = boost::container::small_vector<Cell, 4>;

/// The rows from this one on are null, unless they have a patch.
inline Row stored_rows(const StoredColumn& column) { return column.layout == ColumnLayout::AllNull ? 0 : column.rows; }

/// As `GraphSnapshot::read_column`, from a merged column once reads have paid for one.
VectorPtr read_cached_column(const VersionState& state, TypeId kind, TableId table, ColumnId column,
                             const ElementRows& rows);
/// The first `rows` rows of a column, with null for those in `nulled`.
ColumnParts merge_column(const VersionState& state, TypeId kind, TableId table, ColumnId column, Row rows,
                         const Holes& nulled, const LoadContext& load);

/// As `GraphSnapshot::pin_adjacency`, from merged lists once reads have paid for them.
PinnedAdjacency pin_cached_adjacency(const VersionState& state, TableId edge_table, Direction way, AdjacencyPart part,
                                     const ElementRows& nodes);
/// The lists of the first `nodes` nodes, which have all of the edges.
MergedLists merge_lists(const VersionState& state, TableId edge_table, Direction way, AdjacencyPart part, Row nodes,
                        Scratch* scratch);

}  // namespace sheaf
