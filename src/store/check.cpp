#include "store/check.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>

#include "store/catalog.h"
#include "store/directory.h"

namespace sheaf {
namespace {

class GraphCheck {
 public:
  GraphCheck(const GraphSnapshot& graph, const std::string& name, const std::string& place, const WorkContext& work)
      : graph_(graph), schema_(graph.schema()), name_(name), place_(place), work_(work) {}

  void run() const {
    for (const TableId table : schema_.all_tables(TypeId::Node)) check_nodes(table);
    for (const TableId table : schema_.all_tables(TypeId::Edge)) {
      const EdgeTable& edges = schema_.edges[table];
      require_count(edges, sum_over(TypeId::Edge, table, [](const ElementRows& rows) { return rows.selected.size(); }));
      for (const Direction way : {Direction::Forward, Direction::Backward}) {
        require_count(edges, sum_over(TypeId::Node, edges.from(way),
                                      [&](const ElementRows& nodes) { return check_adjacency(table, way, nodes); }));
      }
    }
  }

 private:
  void require(bool holds, const ElementTable& table, std::string_view fault) const {
    if (!holds) throw_damaged(place_, fmt::format("in table {} of graph '{}', {}", table.name(), name_, fault));
  }
  void require_count(const ElementTable& table, std::uint64_t count) const {
    require(count == table.live_rows(), table, "the number of elements is not what is recorded");
  }

  /// Adds up `count` over batches of the table's elements.
  std::uint64_t sum_over(TypeId kind, TableId table,
                         const std::function<std::uint64_t(const ElementRows&)>& count) const {
    constexpr std::size_t batch = 2048;
    const std::size_t limit = schema_.table(kind, table).rows;
    std::atomic<std::uint64_t> sum = 0;
    work_.parallel_for((limit + batch - 1) / batch, [&](std::size_t index, unsigned /*lane*/) {
      const auto size = static_cast<Row>(std::min(batch, limit - (index * batch)));
      std::vector<ElementId> ids(size);
      std::ranges::iota(ids, element_id(table, static_cast<Row>(index * batch)));
      const Selection all = Selection::all(size);
      const Selection live =
          graph_.without_holes(kind, table, {.ids = ids.data(), .selected = all, .size = size, .consecutive = true});
      if (!live.empty()) sum += count({.ids = ids.data(), .selected = live, .size = size});
    });
    return sum;
  }

  void check_nodes(TableId table) const {
    const NodeTable& nodes = schema_.nodes[table];
    require_count(nodes, sum_over(TypeId::Node, table, [&](const ElementRows& rows) {
                    if (!nodes.key.empty()) check_keys(table, rows);
                    return rows.selected.size();
                  }));
  }

  void check_keys(TableId table, const ElementRows& rows) const {
    const NodeTable& nodes = schema_.nodes[table];
    std::vector<VectorPtr> key;
    for (const ColumnId column : nodes.key) key.push_back(graph_.read_column(TypeId::Node, table, column, rows));
    std::vector<Row> found(rows.size);
    graph_.find_keys(table, key, rows.selected, found.data());
    rows.selected.for_each(
        [&](std::size_t at) { require(found[at] == row_of(rows.ids[at]), nodes, "a key does not find its node"); });
  }

  /// Returns how many edges the nodes have. Each is listed once, so if the counts agree too, none is missing.
  [[nodiscard]] std::uint64_t check_adjacency(TableId table, Direction way, const ElementRows& nodes) const {
    const EdgeTable& edges = schema_.edges[table];
    const PinnedAdjacency adjacency = graph_.pin_adjacency(table, way, AdjacencyPart::Edges, nodes);
    Array<ElementId> ids;
    std::array<Array<Row>, 2> listed;  // The near and the far end.
    nodes.selected.for_each([&](std::size_t at) {
      const Row node = row_of(nodes.ids[at]);
      require(adjacency.degree(node) <= edges.degrees(way).max, edges, "a node has more edges than is recorded");
      require(std::ranges::is_sorted(adjacency.neighbors_of(node)), edges, "a node's neighbours are out of order");
      for (Row position = adjacency.begin(node); position < adjacency.end(node); ++position) {
        require(adjacency.edge(position) < edges.rows, edges, "a node has an edge that does not exist");
        ids.push_back(element_id(table, adjacency.edge(position)));
        listed[0].push_back(node);
        listed[1].push_back(adjacency.neighbors[position]);
      }
    });
    if (ids.empty()) return 0;
    const Selection all = Selection::all(static_cast<Row>(ids.size()));
    const ElementRows rows{.ids = ids.data(), .selected = all, .size = all.size()};
    require(graph_.without_holes(TypeId::Edge, table, rows).size() == all.size(), edges, "a node has a deleted edge");
    std::array ends{Array<Row>(ids.size()), Array<Row>(ids.size())};
    graph_.read_end_points(table, rows, ends[0].data(), ends[1].data());
    if (way == Direction::Backward) std::swap(ends[0], ends[1]);
    require(ends == listed, edges, "an edge is listed at a node that it does not touch");
    std::ranges::sort(ids);
    require(std::ranges::adjacent_find(ids) == ids.end(), edges, "an edge is listed twice");
    return ids.size();
  }

  const GraphSnapshot& graph_;
  const GraphSchema& schema_;
  const std::string& name_;
  const std::string& place_;
  const WorkContext& work_;
};

}  // namespace

void verify_regions(std::span<const RegionPtr> regions, const WorkContext& work) {
  work.parallel_for(regions.size(), [&](std::size_t index, unsigned /*lane*/) { regions[index]->verify_all(); });
}

void check_catalog(const Catalog& catalog, const std::string& place, const WorkContext& work) {
  for (const auto& [name, graph] : catalog.graphs) GraphCheck(*graph, name, place, work).run();
}

void check_directory(const std::string& path, const WorkContext& work) {
  Directory directory(path, true);
  const Manifest manifest = *directory.read();
  const LoggedCommits commits = directory.log().read_all();
  verify_regions(encode_manifest(manifest).regions, work);
  check_catalog(*replay_commits(catalog_of(manifest, nullptr), commits), directory.path(), work);
}

}  // namespace sheaf
