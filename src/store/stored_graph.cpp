#include "store/stored_graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace sheaf {
namespace {

void declare(const std::vector<std::string>& labels, const std::vector<PropertyType>& properties, ElementTable& table,
             StoredTable& stored) {
  table.labels = labels;
  for (const PropertyType& property : properties) {
    table.columns.push_back({.name = property.name,
                             .type = property.type,
                             .not_null = property.not_null,
                             .default_value = property.default_value});
    stored.columns.push_back(StoredColumn::of_nulls(property.type, 0));
  }
}

/// Verifies the elements of `region` at the positions of the nodes' edges. The offsets are verified already.
void verify_lists(const Region& region, const Adjacency& adjacency, const ElementRows& nodes) {
  if (nodes.consecutive) {
    const Row first = row_of(nodes.ids[nodes.selected[0]]);
    region.verify<Row>(adjacency.begin(first), adjacency.end(first + nodes.selected.size() - 1));
  } else if (region.needs_checks(nodes.selected.size())) {
    nodes.selected.for_each([&](std::size_t at) {
      region.verify<Row>(adjacency.begin(row_of(nodes.ids[at])), adjacency.end(row_of(nodes.ids[at])));
    });
  }
}

/// Finds the node whose list holds a position. It tries the last answer and its successors first, as edges mostly
/// come grouped by source.
class SourceFinder {
 public:
  SourceFinder(const Region& offsets, Row count)
      : region_(offsets),
        offsets_(offsets.as<Row>()),
        nodes_((offsets.size() / sizeof(Row)) - 1),
        checks_(offsets.needs_checks(std::uint64_t{count} * std::bit_width(nodes_))) {}

  Row find(Row position) {
    constexpr std::size_t near = 8;
    std::size_t count = near;
    if (node_ + near > nodes_ || position < offset(node_) || position >= offset(node_ + near)) {
      node_ = 0;
      count = nodes_;
    }
    for (; count > 1; count -= count / 2) node_ += offset(node_ + (count / 2)) <= position ? count / 2 : 0;
    return static_cast<Row>(node_);
  }

 private:
  [[nodiscard]] Row offset(std::size_t node) const {
    if (checks_) region_.verify<Row>(node, node + 1);
    return offsets_[node];
  }

  const Region& region_;
  const Row* offsets_;
  std::size_t nodes_;
  bool checks_;
  std::size_t node_ = 0;
};

}  // namespace

GraphData GraphData::create(const GraphType* type) {
  GraphData data;
  if (type == nullptr) return data;
  data.schema.closed = true;
  for (const NodeType& node : type->nodes) {
    NodeTable& table = data.schema.nodes.emplace_back();
    declare(node.labels, node.properties, table, data.nodes.emplace_back());
    for (const std::string& name : node.primary_key) {
      const std::optional<ColumnId> column = table.find_column(name);
      if (!column || !can_be_key(table.columns[*column].type)) {
        throw Error(status::semantic_error,
                    fmt::format("the key '{}' of {} must be a property of a scalar type", name, table.name()));
      }
      table.key.push_back(*column);
    }
  }
  for (const EdgeType& edge : type->edges) {
    EdgeTable& table = data.schema.edges.emplace_back();
    declare(edge.labels, edge.properties, table, data.edges.emplace_back());
    table.undirected = edge.undirected;
    table.source = static_cast<TableId>(edge.source);
    table.destination = static_cast<TableId>(edge.destination);
  }
  return data;
}

Adjacency view_of(const StoredAdjacency& stored) {
  const auto rows_in = [](const RegionPtr& region) { return region ? region->as<Row>() : nullptr; };
  return {.offsets = rows_in(stored.offsets), .neighbors = rows_in(stored.neighbors), .edges = rows_in(stored.edges)};
}

StoredGraph::StoredGraph(GraphData data) : data_(std::move(data)) {
  for (EdgeTable& table : data_.schema.edges) {
    table.out_degrees.covers_nodes = table.out_degrees.connected == data_.schema.nodes[table.source].live_rows();
    table.in_degrees.covers_nodes = table.in_degrees.connected == data_.schema.nodes[table.destination].live_rows();
  }
  if (!std::ranges::contains(data_.schema.edges, Row{0}, &EdgeTable::rows)) return;
  const std::size_t nodes = std::ranges::max_element(data_.schema.nodes, {}, &NodeTable::rows)->rows;
  zeros_ = map_zeros(((nodes + 1) * sizeof(Row)) + Buffer::padding);
}

VectorPtr StoredGraph::read_column(TypeId kind, TableId table, ColumnId column, const ElementRows& rows) const {
  return (kind == TypeId::Node ? data_.nodes[table].columns : data_.edges[table].columns)[column]->read(rows);
}

Adjacency StoredGraph::pin_adjacency(TableId edge_table, Direction direction, AdjacencyPart part,
                                     const ElementRows& nodes) const {
  const StoredAdjacency& stored = data_.edges[edge_table].adjacency(direction);
  if (!stored.neighbors) return {.offsets = zeros_.as<Row>(), .neighbors = zeros_.as<Row>()};
  const Adjacency adjacency = view_of(stored);
  if (nodes.selected.empty()) return adjacency;
  if (stored.offsets) verify_rows<Row>(*stored.offsets, nodes, 2);
  if (part >= AdjacencyPart::Neighbors) verify_lists(*stored.neighbors, adjacency, nodes);
  if (part >= AdjacencyPart::Edges && stored.edges) verify_lists(*stored.edges, adjacency, nodes);
  return adjacency;
}

void StoredGraph::read_end_points(TableId edge_table, const ElementRows& edges, Row* sources, Row* destinations) const {
  if (edges.selected.empty()) return;
  const StoredEdges& stored = data_.edges[edge_table];
  // `sources` holds each edge's position until the last step.
  edges.selected.for_each([&](std::size_t at) { sources[at] = row_of(edges.ids[at]); });
  if (stored.positions) {
    verify_rows<Row>(*stored.positions, edges);
    edges.selected.for_each(
        [=, positions = stored.positions->as<Row>()](std::size_t at) { sources[at] = positions[sources[at]]; });
  }
  const Region& neighbors = *stored.forward.neighbors;
  if (neighbors.needs_checks(edges.selected.size())) {
    edges.selected.for_each([&](std::size_t at) { neighbors.verify<Row>(sources[at], sources[at] + 1); });
  }
  edges.selected.for_each([=, in = neighbors.as<Row>()](std::size_t at) { destinations[at] = in[sources[at]]; });
  if (!stored.forward.offsets) return;
  SourceFinder finder(*stored.forward.offsets, edges.selected.size());
  edges.selected.for_each([&](std::size_t at) { sources[at] = finder.find(sources[at]); });
}

void StoredGraph::find_keys(TableId node_table, std::span<const VectorPtr> key, const Selection& rows,
                            Row* found) const {
  const StoredNodes& stored = data_.nodes[node_table];
  stored.index.find(stored.columns, data_.schema.nodes[node_table].key, key, rows, found);
}

}  // namespace sheaf
