#include "store/fold.h"

#include "store/column_writer.h"
#include "store/layer.h"

// A table that has changed is written whole, so that nothing keeps its old segment alive.

namespace sheaf {
namespace {

/// The rows up to the last live one.
Row used_rows(const TableLayer& layer) {
  if (layer.live_rows() == 0) return 0;
  const Holes& holes = layer.holes();
  Row rows = layer.rows;
  while (holes.contains(rows - 1)) --rows;
  return rows;
}

RegionPtr write_holes(const Holes& holes, Row rows, SegmentWriter& segment) {
  Array<HoleWord> words;
  holes.words().scan(0, [&](HoleWord word) {
    if (word.index == rows / 64) word.bits &= (std::uint64_t{1} << (rows % 64)) - 1;
    if (word.index <= rows / 64 && word.bits != 0) words.push_back(word);
    return true;
  });
  return words.empty() ? nullptr : segment.write(words.data(), words.size());
}

DegreeStatistics measure_degrees(const MergedLists& lists) {
  DegreeStatistics degrees;
  std::uint64_t sum_of_squares = 0;
  for (Row node = 0; node < lists.nodes; ++node) {
    const Row degree = lists.view.offsets[node + 1] - lists.view.offsets[node];
    degrees.connected += Row{degree != 0};
    degrees.max = std::max(degrees.max, degree);
    sum_of_squares += std::uint64_t{degree} * degree;
  }
  degrees.sum_of_squares = static_cast<double>(sum_of_squares);
  return degrees;
}

class Fold {
 public:
  Fold(const VersionState& state, const std::string& directory, const WorkContext& work)
      : state_(state),
        directory_(directory),
        scratch_(directory),
        load_{.work = work, .scratch = scratch_},
        data_(state.stored->data()) {}

  GraphData run() {
    std::vector<std::pair<TypeId, TableId>> written;
    for (const TypeId kind : {TypeId::Node, TypeId::Edge}) {
      for (const TableId table : data_.schema.all_tables(kind)) {
        SegmentWriter segment(directory_, load_.work);
        if (state_.table(kind, table).changed) {
          write_table(kind, table, segment);
          written.emplace_back(kind, table);
        } else if (kind == TypeId::Edge) {
          fit_offsets(table, segment);
        }
        segment.finish();
      }
    }
    for (const auto& [kind, table] : written) write_indexes(data_, kind, table, directory_, load_);
    data_.stamp = random_file_id();
    return std::move(data_);
  }

 private:
  void write_table(TypeId kind, TableId id, SegmentWriter& segment) {
    const TableLayer& layer = state_.table(kind, id);
    ElementTable& table = data_.schema.table(kind, id);
    StoredTable& stored = data_.table(kind, id);
    table.rows = used_rows(layer);
    table.holes = table.rows - layer.live_rows();
    stored.holes = write_holes(layer.holes(), table.rows, segment);

    const std::vector<ColumnId> key = kind == TypeId::Node ? data_.schema.nodes[id].key : std::vector<ColumnId>();
    std::vector<ColumnParts> key_parts(key.size(), ColumnParts(TypeId::Null));
    for (ColumnId column = 0; column < table.columns.size(); ++column) {
      ColumnParts parts = merge_column(state_, kind, id, column, table.rows, layer.holes(), load_);
      WrittenColumn result{.column = StoredColumn::of_nulls(parts.type(), 0), .statistics = {}};
      if (table.rows > 0) result = write_column(parts, nullptr, segment, load_);
      result.statistics.nulls -= std::min<std::uint64_t>(result.statistics.nulls, table.holes);
      stored.columns[column] = std::move(result.column);
      table.columns[column].statistics = std::move(result.statistics);
      if (const auto part = std::ranges::find(key, column); part != key.end()) {
        key_parts[part - key.begin()] = std::move(parts);
      }
    }
    if (kind == TypeId::Edge) write_links(id, segment);
    if (key.size() == 1) table.columns[key[0]].statistics.distinct = table.live_rows();
    if (!key.empty()) data_.nodes[id].index = write_key_index(key_parts, table.holes, segment, load_);
  }

  void write_links(TableId id, SegmentWriter& segment) {
    EdgeTable& table = data_.schema.edges[id];
    StoredEdges& stored = data_.edges[id];
    stored.forward = stored.backward = {};
    stored.positions = nullptr;
    table.out_degrees = table.in_degrees = {};
    table.self_loops = 0;
    const Row count = table.live_rows();
    if (count == 0) return;
    for (const Direction way : {Direction::Forward, Direction::Backward}) {
      load_.work.cancellation.check();
      const Row nodes = data_.schema.nodes[table.from(way)].rows;
      const MergedLists lists = merge_lists(state_, id, way, AdjacencyPart::Edges, nodes, &scratch_);
      const DegreeStatistics degrees = measure_degrees(lists);
      (way == Direction::Forward ? table.out_degrees : table.in_degrees) = degrees;
      StoredAdjacency& own = stored.adjacency(way);
      if (count != nodes || degrees.max != 1) own.offsets = segment.write(lists.view.offsets, std::size_t{nodes} + 1);
      own.neighbors = segment.write(lists.view.neighbors, count);
      if (way == Direction::Forward) {
        write_forward_edges(table, lists, stored, segment);
      } else {
        const bool edge_is_source = !stored.forward.offsets && !stored.forward.edges;
        own.edges = edge_is_source ? own.neighbors : segment.write(lists.view.edges, count);
      }
    }
  }

  void write_forward_edges(EdgeTable& table, const MergedLists& lists, StoredEdges& stored, SegmentWriter& segment) {
    const Row count = table.live_rows();
    for (Row node = 0; table.source == table.destination && node < lists.nodes; ++node) {
      table.self_loops += static_cast<Row>(std::ranges::count(lists.view.neighbors_of(node), node));
    }
    Row in_order = 0;
    while (in_order < count && lists.view.edge(in_order) == in_order) ++in_order;
    if (in_order == count) return;
    stored.forward.edges = segment.write(lists.view.edges, count);
    const Buffer positions = scratch_.allocate<Row>(table.rows);
    std::fill_n(positions.as<Row>(), table.rows, 0);
    for (Row position = 0; position < count; ++position) positions.as<Row>()[lists.view.edges[position]] = position;
    stored.positions = segment.write(positions.as<Row>(), table.rows);
  }

  /// Makes the offsets of an edge table that has not changed cover today's nodes.
  void fit_offsets(TableId id, SegmentWriter& segment) {
    for (const Direction way : {Direction::Forward, Direction::Backward}) {
      StoredAdjacency& stored = data_.edges[id].adjacency(way);
      const TableId from = data_.schema.edges[id].from(way);
      const Row nodes = data_.schema.nodes[from].rows;
      if (!stored.neighbors || nodes == state_.definitions().nodes[from].rows) continue;
      const MergedLists lists = merge_lists(state_, id, way, AdjacencyPart::Offsets, nodes, &scratch_);
      stored.offsets = segment.write(lists.view.offsets, std::size_t{nodes} + 1);
    }
  }

  const VersionState& state_;
  const std::string& directory_;
  Scratch scratch_;
  LoadContext load_;
  GraphData data_;
};

}  // namespace

void write_indexes(GraphData& graph, TypeId kind, TableId table, const std::string& directory,
                   const LoadContext& load) {
  std::vector<StoredIndex>& indexes = graph.table(kind, table).indexes;
  if (indexes.empty()) return;
  const GraphVersionPtr version = GraphVersion::of(std::make_shared<StoredGraph>(graph));
  SegmentWriter segment(directory, load.work);
  for (std::size_t index = 0; index < indexes.size(); ++index) {
    indexes[index] = write_index(*version, {.kind = kind, .table = table, .index = index}, segment, load);
  }
  segment.finish();
}

std::shared_ptr<const StoredGraph> fold(const GraphVersion& version, const std::string& directory,
                                        const WorkContext& work) {
  if (version.is_folded()) return version.stored();
  return std::make_shared<StoredGraph>(Fold(version.state(), directory, work).run());
}

}  // namespace sheaf
