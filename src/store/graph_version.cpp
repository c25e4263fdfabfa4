#include "store/graph_version.h"

#include "store/layer.h"

namespace sheaf {
namespace {

/// Keeps the estimates plausible for columns whose values are mostly in the layer.
void describe_changes(const TableLayer& layer, std::span<const ColumnId> key, ElementTable& table) {
  constexpr std::uint64_t assumed_repeats = 10;
  table.rows = layer.rows;
  table.holes = layer.hole_count;
  for (ColumnId column = 0; column < table.columns.size(); ++column) {
    ColumnStatistics& statistics = table.columns[column].statistics;
    const std::uint64_t patches = layer.columns[column]->patches.size();
    if (patches > layer.live_rows() / 2) {
      statistics = {.nulls = layer.live_rows() - std::min<std::uint64_t>(patches, layer.live_rows()),
                    .distinct = std::max(statistics.distinct, (patches / assumed_repeats) + 1)};
    }
  }
  if (key.size() == 1) table.columns[key[0]].statistics.distinct = layer.live_rows();
}

class LayeredGraph final : public GraphVersion {
 public:
  explicit LayeredGraph(VersionState state) : state_(std::move(state)) {}

  [[nodiscard]] const std::shared_ptr<const StoredGraph>& stored() const override { return state_.stored; }
  [[nodiscard]] bool is_folded() const override { return state_.bytes == 0; }
  [[nodiscard]] std::size_t layer_bytes() const override { return state_.bytes; }
  [[nodiscard]] const VersionState& state() const override { return state_; }
  [[nodiscard]] std::uint64_t shape_id() const override { return state_.shape; }

  [[nodiscard]] const GraphSchema& schema() const override {
    if (is_folded()) return state_.definitions();
    const std::scoped_lock lock(schema_mutex_);
    if (!schema_) schema_ = make_schema();
    return *schema_;
  }

  [[nodiscard]] Row row_limit(TypeId kind, TableId table) const override { return state_.table(kind, table).rows; }

  [[nodiscard]] Selection without_holes(TypeId kind, TableId table, const ElementRows& rows) const override {
    const TableLayer& layer = state_.table(kind, table);
    return layer.hole_count == 0 ? rows.selected : layer.holes().others(rows);
  }

  [[nodiscard]] VectorPtr read_column(TypeId kind, TableId table, ColumnId column,
                                      const ElementRows& rows) const override {
    return read_cached_column(state_, kind, table, column, rows);
  }

  [[nodiscard]] PinnedAdjacency pin_adjacency(TableId edge_table, Direction direction, AdjacencyPart part,
                                              const ElementRows& nodes) const override {
    return pin_cached_adjacency(state_, edge_table, direction, part, nodes);
  }

  [[nodiscard]] bool has_whole_adjacency(TableId edge_table, Direction direction) const override {
    const GraphSchema& stored = state_.definitions();
    const TableId nodes = stored.edges[edge_table].from(direction);
    return state_.table(TypeId::Edge, edge_table).links_of(direction).changes.empty() &&
           state_.table(TypeId::Node, nodes).rows == stored.nodes[nodes].rows;
  }

  void read_end_points(TableId edge_table, const ElementRows& edges, Row* sources, Row* destinations) const override {
    state_.read_end_points(edge_table, edges, sources, destinations);
  }

  void find_keys(TableId node_table, std::span<const VectorPtr> key, const Selection& rows, Row* found) const override {
    state_.find_keys(node_table, key, rows, found);
  }

  void find_indexed(TypeId kind, TableId table, std::size_t index, const IndexRange& range,
                    Array<Row>& found) const override {
    find_in_index(*this, {.kind = kind, .table = table, .index = index}, range, found);
  }

 private:
  [[nodiscard]] GraphSchema make_schema() const {
    GraphSchema schema = state_.definitions();
    for (TableId id = 0; id < schema.nodes.size(); ++id) {
      describe_changes(state_.table(TypeId::Node, id), schema.nodes[id].key, schema.nodes[id]);
    }
    for (TableId id = 0; id < schema.edges.size(); ++id) {
      const TableLayer& layer = state_.table(TypeId::Edge, id);
      EdgeTable& table = schema.edges[id];
      describe_changes(layer, {}, table);
      table.self_loops = layer.self_loops;
      table.out_degrees = layer.degrees[0];
      table.in_degrees = layer.degrees[1];
    }
    return schema;
  }

  VersionState state_;
  mutable std::mutex schema_mutex_;
  mutable std::optional<GraphSchema> schema_;
};

}  // namespace

GraphVersionPtr make_version(VersionState state) { return std::make_shared<LayeredGraph>(std::move(state)); }

GraphVersionPtr GraphVersion::of(std::shared_ptr<const StoredGraph> stored) {
  VersionState state{.stored = std::move(stored), .shape = new_shape_id()};
  for (const TypeId kind : {TypeId::Node, TypeId::Edge}) {
    for (const TableId table : state.definitions().all_tables(kind)) {
      const std::size_t place = TableBlock::place_of(kind, table);
      if (place / TableBlock::size == state.blocks.size()) state.blocks.push_back(std::make_shared<TableBlock>());
      state.blocks[place / TableBlock::size]->tables[place % TableBlock::size] =
          TableLayer::of(state.stored->data(), kind, table);
    }
  }
  return make_version(std::move(state));
}

const IndexLayerPtr& index_layer(const GraphVersion& version, const IndexPlace& place) {
  return version.state().table(place.kind, place.table).indexes[place.index];
}

}  // namespace sheaf
