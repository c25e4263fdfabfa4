#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>

#include "virtual/model.h"

namespace sheaf::virt {

class IndexCache;

/// What is still to be paid, in nanoseconds, before an edge table is as quick as a stored one.
struct JoinCosts {
  double indexing = 0;   ///< For the keys of all nodes.
  double resolving = 0;  ///< Then, to find the nodes of all rows.
  /// By direction: for a whole adjacency, the above included. 0 where there is one, or where none is needed.
  std::array<double, 2> sorting{};
};

/// A graph over outside tables, for one statement. Its schema is made without reading data, so it counts no holes.
class VirtualGraph final : public GraphSnapshot {
 public:
  VirtualGraph(GraphModel model, std::shared_ptr<IndexCache> cache, const WorkContext& work);
  ~VirtualGraph() override;

  /// The graph that has this very schema, or null if that is not a virtual one.
  static const VirtualGraph* of(const GraphSchema& schema) {
    return dynamic_cast<const VirtualGraph*>(schema.lazy_provider);
  }

  [[nodiscard]] const GraphSchema& schema() const override { return schema_; }
  [[nodiscard]] std::uint64_t shape_id() const override { return shape_; }
  [[nodiscard]] Row row_limit(TypeId kind, TableId table) const override;
  [[nodiscard]] Selection without_holes(TypeId kind, TableId table, const ElementRows& rows) const override;
  [[nodiscard]] VectorPtr read_column(TypeId kind, TableId table, ColumnId column,
                                      const ElementRows& rows) const override;
  [[nodiscard]] PinnedAdjacency pin_adjacency(TableId edge_table, Direction direction, AdjacencyPart part,
                                              const ElementRows& nodes) const override;
  [[nodiscard]] bool has_whole_adjacency(TableId edge_table, Direction direction) const override;
  void read_end_points(TableId edge_table, const ElementRows& edges, Row* sources, Row* destinations) const override;
  void find_keys(TableId node_table, std::span<const VectorPtr> key, const Selection& rows, Row* found) const override;
  void find_indexed(TypeId kind, TableId table, std::size_t index, const IndexRange& range,
                    Array<Row>& found) const override;

  [[nodiscard]] const lake::Table& table(TypeId kind, TableId id) const;
  /// Whether each element has the number of its row in `table`.
  [[nodiscard]] bool is_numbered_by_row(TypeId kind, TableId id) const;
  /// The column of `table` that a property is, if it is just that.
  [[nodiscard]] std::optional<ColumnId> source_column(TypeId kind, TableId id, std::string_view property) const;
  /// `table(kind, id).parts()`, the same for every caller.
  [[nodiscard]] std::span<const lake::RowRange> parts(TypeId kind, TableId id) const;

  /// A join of one column of an edge table's rows with one column, of the same family, of its nodes' table.
  struct ColumnJoin {
    ColumnId child = 0;
    ColumnId parent = 0;
    bool is_clustered = false;  ///< Many blocks of the child column share no values with others.
  };
  /// For the end that the direction leads to.
  [[nodiscard]] std::optional<ColumnJoin> column_join(TableId edge_table, Direction direction) const;
  /// Whether a node's edge in this direction is its own row.
  [[nodiscard]] bool follows_own_row(TableId edge_table, Direction direction) const;
  /// As they were when the graph was made. They are part of its shape.
  [[nodiscard]] const JoinCosts& costs(TableId edge_table) const;

  /// Throws unless the table's key is unique and never null.
  void enforce_key(TableId node_table) const;

  /// What each table has decoded since the graph was made, for this statement or for any that ran beside it.
  struct Decoding {
    std::string table;
    lake::ReadCounters counters;
  };
  [[nodiscard]] std::vector<Decoding> decoding() const;

  /// Lets the cache drop the indexes that were used, though a result may still hold the graph.
  void release_indexes() const;

 private:
  struct State;
  void describe_tables();
  void check_small_keys(TableId edge_table) const;

  std::unique_ptr<State> state_;
  GraphSchema schema_;
  std::uint64_t shape_ = 0;
};

}  // namespace sheaf::virt
