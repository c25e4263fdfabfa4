#include "store/table_writer.h"

#include <atomic>

#include "store/column_writer.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

/// Puts together each column of one table, from its stored rows and its new ones, and writes it.
class ColumnAppender {
 public:
  ColumnAppender(ElementTable& table, StoredTable& stored, NewRows rows, SegmentWriter& segment,
                 const LoadContext& load)
      : table_(table), stored_(stored), added_(rows.count), segment_(segment), load_(load) {
    const std::vector<ColumnId> ids = add_columns(rows, table, stored);
    new_parts_.resize(table.columns.size());
    for (std::size_t i = 0; i < ids.size(); ++i) {
      table.columns[ids[i]].type = rows.columns[i].type;
      new_parts_[ids[i]] = std::move(rows.columns[i].parts);
    }
  }

  /// Can be called once for each column.
  ColumnParts take(ColumnId column) {
    const Type& type = table_.columns[column].type;
    std::vector<VectorPtr> old_parts(range_count(table_.rows));
    for_each_range(load_.work, table_.rows, [&](std::size_t begin, std::size_t end) {
      const VectorPtr read = stored_.columns[column]->read(static_cast<Row>(begin), static_cast<Row>(end));
      old_parts[begin / rows_per_range] = load_.scratch.keep(widen(read, Selection::all(read->size), type));
    });
    ColumnParts parts(type);
    for (VectorPtr& part : old_parts) parts.add(std::move(part));
    for (VectorPtr& part : std::exchange(new_parts_[column], {})) parts.add(std::move(part));
    while (const std::size_t missing = table_.rows + added_ - parts.rows()) {
      parts.add(make_constant(type, {}, static_cast<Row>(std::min(missing, rows_per_range))));
    }
    return parts;
  }

  void write(ColumnId column, const ColumnParts& parts, const Row* places) {
    WrittenColumn written = write_column(parts, places, segment_, load_);
    stored_.columns[column] = std::move(written.column);
    written.statistics.nulls -= std::min<std::uint64_t>(written.statistics.nulls, table_.holes);
    table_.columns[column].statistics = std::move(written.statistics);
  }

 private:
  ElementTable& table_;
  StoredTable& stored_;
  Row added_;
  std::vector<std::vector<VectorPtr>> new_parts_;
  SegmentWriter& segment_;
  const LoadContext& load_;
};

/// Writes `value_at(i)` for each i below `count`.
template <class ValueAt>
RegionPtr write_rows(std::size_t count, SegmentWriter& segment, const LoadContext& load, ValueAt value_at) {
  const Buffer buffer = load.scratch.allocate<Row>(count);
  for_each_range(load.work, count, [out = buffer.as<Row>(), value_at](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) out[i] = value_at(i);
  });
  return segment.write(buffer.as<Row>(), count);
}

/// Makes the adjacencies that start from `table` cover its new nodes, which have no edges.
void extend_offsets(GraphData& graph, TableId table, Row old_nodes, SegmentWriter& segment, const LoadContext& load) {
  for (TableId edges = 0; edges < graph.edges.size(); ++edges) {
    for (const Direction way : {Direction::Forward, Direction::Backward}) {
      StoredAdjacency& stored = graph.edges[edges].adjacency(way);
      if (graph.schema.edges[edges].from(way) != table || !stored.neighbors) continue;
      if (stored.offsets) stored.offsets->verify_all();
      stored.offsets = write_rows(std::size_t{graph.schema.nodes[table].rows} + 1, segment, load,
                                  [old_nodes, adjacency = view_of(stored)](std::size_t node) {
                                    return adjacency.begin(std::min(static_cast<Row>(node), old_nodes));
                                  });
    }
  }
}

std::vector<LinkPiece> read_links(const StoredAdjacency& stored, Row nodes, Row edges, const LoadContext& load) {
  for (const RegionPtr& region : {stored.offsets, stored.neighbors, stored.edges}) {
    if (region) region->verify_all();
  }
  const Adjacency adjacency = view_of(stored);
  const Buffer links = load.scratch.allocate<Link>(edges);
  for_each_range(load.work, nodes, [adjacency, out = links.as<Link>()](std::size_t begin, std::size_t end) {
    for (auto node = static_cast<Row>(begin); node < end; ++node) {
      for (Row position = adjacency.begin(node); position < adjacency.end(node); ++position) {
        out[position] = {.from = node, .to = adjacency.neighbors[position], .edge = adjacency.edge(position)};
      }
    }
  });
  return divide_links(links, edges);
}

void number_links(const std::vector<LinkPiece>& pieces, Row first_edge, Row count, const WorkContext& work) {
  std::vector<Row> firsts;
  for (const LinkPiece& piece : pieces) firsts.push_back(std::exchange(first_edge, first_edge + piece.count));
  run_tasks(work, pieces.size(), count, [&](std::size_t piece) {
    Row edge = firsts[piece];
    for (Link& link : std::span(pieces[piece].links.as<Link>(), pieces[piece].count)) link.edge = edge++;
  });
}

/// The position of each edge, and 0 for each hole.
Buffer positions_of(const SortedLinks& sorted, Row holes, const LoadContext& load) {
  Buffer positions = load.scratch.allocate<Row>(sorted.count + holes);
  if (holes > 0) std::fill_n(positions.as<Row>(), sorted.count + holes, 0);
  for_each_range(load.work, sorted.count,
                 [links = sorted.all(), out = positions.as<Row>()](std::size_t begin, std::size_t end) {
                   for (std::size_t at = begin; at < end; ++at) out[links[at].edge] = static_cast<Row>(at);
                 });
  return positions;
}

template <class Predicate>
Row count_links(const SortedLinks& sorted, const WorkContext& work, Predicate holds) {
  std::atomic<Row> total = 0;
  for_each_range(work, sorted.count, [&, links = sorted.all()](std::size_t begin, std::size_t end) {
    Row count = 0;
    for (std::size_t at = begin; at < end; ++at) count += Row{holds(links[at], at)};
    total += count;
  });
  return total;
}

RegionPtr write_field(const SortedLinks& sorted, Row Link::* field, SegmentWriter& segment, const LoadContext& load) {
  return write_rows(sorted.count, segment, load,
                    [links = sorted.all(), field](std::size_t at) { return links[at].*field; });
}

/// All but the edges' rows.
StoredAdjacency write_lists(const SortedLinks& sorted, Row nodes, SegmentWriter& segment, const LoadContext& load) {
  const bool one_each = sorted.count == nodes && sorted.degrees.max == 1;
  return {.offsets = one_each ? nullptr : segment.write(sorted.offsets.as<Row>(), std::size_t{nodes} + 1),
          .neighbors = write_field(sorted, &Link::to, segment, load)};
}

}  // namespace

std::vector<ColumnId> add_columns(const NewRows& rows, ElementTable& table, StoredTable& stored) {
  std::vector<ColumnId> ids;
  for (const NewColumn& column : rows.columns) {
    ids.push_back(table.find_column(column.name).value_or(table.columns.size()));
    if (ids.back() < table.columns.size()) continue;
    table.columns.push_back({.name = column.name, .type = column.type, .statistics = {.nulls = table.rows}});
    stored.columns.push_back(StoredColumn::of_nulls(column.type, table.rows));
  }
  return ids;
}

void append_nodes(GraphData& graph, TableId table, NewRows rows, SegmentWriter& segment, const LoadContext& load) {
  NodeTable& nodes = graph.schema.nodes[table];
  StoredNodes& stored = graph.nodes[table];
  const Row added = rows.count;
  ColumnAppender columns(nodes, stored, std::move(rows), segment, load);
  if (!nodes.key.empty()) {
    std::vector<ColumnParts> key;
    for (const ColumnId column : nodes.key) key.push_back(columns.take(column));
    stored.index = write_key_index(key, nodes.holes, segment, load);
    for (std::size_t i = 0; i < key.size(); ++i) columns.write(nodes.key[i], key[i], nullptr);
    if (key.size() == 1) nodes.columns[nodes.key[0]].statistics.distinct = key[0].rows() - nodes.holes;
  }
  for (ColumnId column = 0; column < nodes.columns.size(); ++column) {
    if (!std::ranges::contains(nodes.key, column)) columns.write(column, columns.take(column), nullptr);
  }
  extend_offsets(graph, table, std::exchange(nodes.rows, nodes.rows + added), segment, load);
}

void append_edges(GraphData& graph, TableId table, NewRows rows, std::vector<LinkPiece> links, SegmentWriter& segment,
                  const LoadContext& load) {
  EdgeTable& edges = graph.schema.edges[table];
  StoredEdges& stored = graph.edges[table];
  const Row sources = graph.schema.nodes[edges.source].rows;
  const Row destinations = graph.schema.nodes[edges.destination].rows;
  // The first edges of a table are numbered in forward order. Later ones must leave those numbers as they are.
  const bool first_load = edges.rows == 0;
  const bool moves_properties = first_load && !rows.columns.empty();
  if (moves_properties || !first_load) number_links(links, edges.rows, rows.count, load.work);
  if (!first_load) links.insert_range(links.begin(), read_links(stored.forward, sources, edges.live_rows(), load));

  SortedLinks forward = sort_links(std::move(links), sources, destinations, load);
  const Buffer places = moves_properties ? positions_of(forward, 0, load) : Buffer();
  stored.forward = write_lists(forward, sources, segment, load);
  stored.positions = nullptr;
  if (first_load) {
    number_links(divide_links(forward.links, forward.count), 0, forward.count, load.work);
  } else if (count_links(forward, load.work, [](const Link& link, std::size_t at) { return link.edge != at; }) > 0) {
    stored.forward.edges = write_field(forward, &Link::edge, segment, load);
    stored.positions = segment.write(positions_of(forward, edges.holes, load).as<Row>(), forward.count + edges.holes);
  }
  edges.out_degrees = forward.degrees;
  if (edges.source == edges.destination) {
    edges.self_loops =
        count_links(forward, load.work, [](const Link& link, std::size_t) { return link.from == link.to; });
  }
  {
    const SortedLinks backward = reverse_links(std::move(forward), destinations, load);
    stored.backward = write_lists(backward, destinations, segment, load);
    const bool edge_is_source = !stored.forward.offsets && !stored.forward.edges;
    stored.backward.edges =
        edge_is_source ? stored.backward.neighbors : write_field(backward, &Link::edge, segment, load);
    edges.in_degrees = backward.degrees;
  }

  const Row added = rows.count;
  ColumnAppender columns(edges, stored, std::move(rows), segment, load);
  for (ColumnId column = 0; column < edges.columns.size(); ++column) {
    columns.write(column, columns.take(column), places.as<Row>());
  }
  edges.rows += added;
}

}  // namespace sheaf
