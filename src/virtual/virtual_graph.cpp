#include "virtual/virtual_graph.h"

#include <fmt/ranges.h>

#include <cmath>
#include <iterator>
#include <map>

#include "vector/order.h"
#include "virtual/edges.h"

namespace sheaf::virt {
namespace {

/// The statistics of one version of a table.
class TableStatistics final : public Index {
 public:
  ColumnStatistics of(const lake::Table& table, ColumnId column) {
    const std::scoped_lock lock(mutex_);
    const auto known = columns_.find(column);
    return (known != columns_.end() ? known : columns_.emplace(column, table.statistics(column)).first)->second;
  }

  bool is_clustered(const lake::Table& table, ColumnId column) {
    const std::scoped_lock lock(mutex_);
    const auto known = clustered_.find(column);
    return (known != clustered_.end() ? known : clustered_.emplace(column, rises_by_block(table, column)).first)
        ->second;
  }

 private:
  static bool rises_by_block(const lake::Table& table, ColumnId column) {
    std::vector<lake::Block> blocks = table.blocks(column, lake::Grain::File, {0, table.rows()});
    if (blocks.size() == 1) blocks = table.blocks(column, lake::Grain::RowGroup, {0, table.rows()});
    // Files come in any order.
    const auto is_unknown = [](const lake::Block& block) {
      return block.bounds.min.is_null() || block.bounds.max.is_null();
    };
    const std::size_t all = blocks.size();
    std::erase_if(blocks, is_unknown);
    std::ranges::sort(blocks, [](const lake::Block& left, const lake::Block& right) {
      return compare_values(left.bounds.min, right.bounds.min) < 0;
    });
    std::size_t rises = 0;
    for (std::size_t i = 1; i < blocks.size(); ++i) {
      const lake::ValueBounds& before = blocks[i - 1].bounds;
      rises += static_cast<std::size_t>(compare_values(before.max, blocks[i].bounds.min) <= 0 &&
                                        compare_values(before.min, blocks[i].bounds.max) < 0);
    }
    return rises != 0 && rises * 4 >= all;
  }

  std::mutex mutex_;
  std::map<ColumnId, bool> clustered_;
  std::map<ColumnId, ColumnStatistics> columns_;
};

std::shared_ptr<TableStatistics> statistics_of(const lake::TablePtr& table, IndexCache& cache) {
  return Lease<TableStatistics>(cache, fmt::format("statistics {}", table->version()), {table}).get();
}

template <class Model>
void describe(ElementTable& described, const Model& model, IndexCache& cache, std::string& shape) {
  const lake::Table& table = *model.rows.table;
  const std::shared_ptr<TableStatistics> statistics = statistics_of(model.rows.table, cache);
  described.labels = model.labels;
  described.rows = table.rows();
  fmt::format_to(std::back_inserter(shape), "\n{} {}", model.labels, fingerprint(model.rows));
  for (const Property& property : model.properties) {
    const Expr& value = *property.value;
    const ColumnStatistics guess{.distinct = static_cast<std::uint64_t>(std::sqrt(table.rows())) + 1};
    described.columns.push_back(
        {.name = property.name,
         .type = value.type,
         .statistics = value.kind == ExprKind::Column ? statistics->of(table, value.index) : guess,
         .is_label = property.is_label});
    fmt::format_to(std::back_inserter(shape), " {}:{} {}{}", property.name.size(), property.name, property.is_label,
                   fingerprint({&property.value, 1}));
  }
}

DegreeStatistics guess_degrees(Row edges, Row nodes, bool at_most_one) {
  if (at_most_one) return {.connected = edges, .max = 1, .sum_of_squares = static_cast<double>(edges)};
  const double mean = static_cast<double>(edges) / std::max<Row>(nodes, 1);
  return {.connected = std::min(edges, nodes), .max = no_row, .sum_of_squares = edges * (mean + 1)};
}

/// A row is taken to find as many nodes as the parents have rows for each value of their most varied column.
double guess_matches(const EdgeEnd& end) {
  if (end.is_to_one()) return 1;
  const lake::Table& parents = end.nodes().table();
  double distinct = 1;
  for (const ExprPtr& part : end.keys()->spec().key) {
    if (part->kind == ExprKind::Constant) continue;
    const bool is_column = part->kind == ExprKind::Column;
    distinct = std::max<double>(distinct, is_column ? parents.statistics(part->index).distinct : parents.rows());
  }
  return std::max(parents.rows() / distinct, 2.0);
}

}  // namespace

struct VirtualGraph::State {
  GraphModel model;
  std::shared_ptr<IndexCache> cache;
  std::deque<Nodes> nodes;
  std::deque<Edges> edges;
  std::vector<JoinCosts> costs;
  std::vector<std::pair<const lake::Table*, lake::ReadCounters>> counters;

  std::mutex mutex;
  std::map<const lake::Table*, std::vector<RowRange>> parts;

  [[nodiscard]] const std::vector<Property>& properties(TypeId kind, TableId id) const {
    return kind == TypeId::Node ? model.nodes[id].properties : model.edges[id].properties;
  }
  void start_counting(const lake::Table& table) {
    if (std::ranges::none_of(counters, [&](const auto& entry) { return entry.first == &table; })) {
      counters.emplace_back(&table, table.counters());
    }
  }
};

VirtualGraph::VirtualGraph(GraphModel model, std::shared_ptr<IndexCache> cache, const WorkContext& work)
    : state_(std::make_unique<State>(std::move(model), std::move(cache))) {
  State& state = *state_;
  for (const NodeModel& nodes : state.model.nodes) {
    state.start_counting(*nodes.rows.table);
    state.nodes.emplace_back(nodes, *state.cache, work);
  }
  for (const EdgeModel& edges : state.model.edges) {
    state.start_counting(*edges.rows.table);
    state.edges.emplace_back(edges, state.nodes, *state.cache, work);
  }
  for (const Edges& edges : state.edges) state.costs.push_back(edges.costs());
  schema_.lazy_provider = this;
  describe_tables();
}

VirtualGraph::~VirtualGraph() = default;

void VirtualGraph::describe_tables() {
  const State& state = *state_;
  std::string shape;
  for (const NodeModel& model : state.model.nodes) {
    NodeTable& table = schema_.nodes.emplace_back();
    describe(table, model, *state.cache, shape);
    table.key = model.key;
    if (model.key.size() == 1) table.columns[model.key[0]].statistics.distinct = table.rows;
    fmt::format_to(std::back_inserter(shape), " {} {}", model.key, fingerprint(model.keep_min));
  }
  for (TableId id = 0; id < state.edges.size(); ++id) {
    const EdgeModel& model = state.model.edges[id];
    const Edges& edges = state.edges[id];
    const EdgeEnd& source = edges.near(Direction::Forward);
    const EdgeEnd& destination = edges.far(Direction::Forward);
    EdgeTable& table = schema_.edges.emplace_back();
    describe(table, model, *state.cache, shape);
    table.rows =
        static_cast<Row>(std::min<double>(table.rows * guess_matches(source) * guess_matches(destination), no_row - 1));
    table.undirected = model.undirected;
    table.source = model.source.nodes;
    table.destination = model.destination.nodes;
    table.self_loops = table.source == table.destination ? no_row : 0;
    table.out_degrees =
        guess_degrees(table.rows, schema_.nodes[table.source].rows, edges.is_column(Direction::Forward));
    table.in_degrees =
        guess_degrees(table.rows, schema_.nodes[table.destination].rows, edges.is_column(Direction::Backward));
    fmt::format_to(std::back_inserter(shape), " {} {} {} {} {} {} {} {} {}", table.undirected, table.source,
                   table.destination, source.name(), destination.name(), edges.is_listed(), state.costs[id].indexing,
                   state.costs[id].resolving, state.costs[id].sorting);
  }
  shape_ = state.cache->shape_of(std::move(shape));
}

Row VirtualGraph::row_limit(TypeId kind, TableId table) const {
  return kind == TypeId::Node ? schema_.nodes[table].rows : state_->edges[table].row_limit();
}

void VirtualGraph::check_small_keys(TableId edge_table) const {
  state_->nodes[schema_.edges[edge_table].source].check_if_small();
  state_->nodes[schema_.edges[edge_table].destination].check_if_small();
}

Selection VirtualGraph::without_holes(TypeId kind, TableId table, const ElementRows& rows) const {
  if (kind == TypeId::Edge) {
    check_small_keys(table);
    return state_->edges[table].without_holes(rows);
  }
  state_->nodes[table].check_if_small();
  return state_->nodes[table].without_holes(rows);
}

VectorPtr VirtualGraph::read_column(TypeId kind, TableId table, ColumnId column, const ElementRows& rows) const {
  if (kind == TypeId::Edge) return state_->edges[table].read_column(column, rows);
  const NodeModel& nodes = state_->model.nodes[table];
  return read(*nodes.rows.table, *nodes.properties[column].value, rows);
}

PinnedAdjacency VirtualGraph::pin_adjacency(TableId edge_table, Direction direction, AdjacencyPart /*part*/,
                                            const ElementRows& nodes) const {
  check_small_keys(edge_table);
  return state_->edges[edge_table].pin(direction, nodes);
}

bool VirtualGraph::has_whole_adjacency(TableId edge_table, Direction direction) const {
  return state_->edges[edge_table].has_whole_adjacency(direction);
}

void VirtualGraph::read_end_points(TableId edge_table, const ElementRows& edges, Row* sources,
                                   Row* destinations) const {
  state_->edges[edge_table].read_end_points(edges, sources, destinations);
}

void VirtualGraph::find_keys(TableId node_table, std::span<const VectorPtr> key, const Selection& rows,
                             Row* found) const {
  state_->nodes[node_table].keys()->find(key, rows, found);
}

void VirtualGraph::find_indexed(TypeId /*kind*/, TableId /*table*/, std::size_t /*index*/, const IndexRange& /*range*/,
                                Array<Row>& /*found*/) const {
  fail_internally("a virtual graph has no secondary index");
}

const lake::Table& VirtualGraph::table(TypeId kind, TableId id) const {
  return *(kind == TypeId::Node ? state_->model.nodes[id].rows : state_->model.edges[id].rows).table;
}

bool VirtualGraph::is_numbered_by_row(TypeId kind, TableId id) const {
  return kind == TypeId::Node || !state_->edges[id].is_listed();
}

std::optional<ColumnId> VirtualGraph::source_column(TypeId kind, TableId id, std::string_view property) const {
  const std::optional<ColumnId> column = schema_.table(kind, id).find_column(property);
  if (!column) return std::nullopt;
  const Expr& value = *state_->properties(kind, id)[*column].value;
  return value.kind == ExprKind::Column ? std::optional(value.index) : std::nullopt;
}

std::span<const RowRange> VirtualGraph::parts(TypeId kind, TableId id) const {
  const lake::Table& own = table(kind, id);
  const std::scoped_lock lock(state_->mutex);
  const auto known = state_->parts.find(&own);
  return (known != state_->parts.end() ? known : state_->parts.emplace(&own, own.parts()).first)->second;
}

std::optional<VirtualGraph::ColumnJoin> VirtualGraph::column_join(TableId edge_table, Direction direction) const {
  const EdgeModel& model = state_->model.edges[edge_table];
  const std::vector<ExprPtr>& child = (direction == Direction::Forward ? model.destination : model.source).child;
  const Keys* keys = state_->edges[edge_table].far(direction).keys();
  if (keys == nullptr || child.size() != 1) return std::nullopt;
  const Expr& parent = *keys->spec().key[0];
  if (child[0]->kind != ExprKind::Column || parent.kind != ExprKind::Column ||
      child[0]->type.id() != parent.type.id()) {
    return std::nullopt;
  }
  const lake::TablePtr& children = model.rows.table;
  return ColumnJoin{.child = child[0]->index,
                    .parent = parent.index,
                    .is_clustered = statistics_of(children, *state_->cache)->is_clustered(*children, child[0]->index)};
}

bool VirtualGraph::follows_own_row(TableId edge_table, Direction direction) const {
  return state_->edges[edge_table].is_column(direction);
}

const JoinCosts& VirtualGraph::costs(TableId edge_table) const { return state_->costs[edge_table]; }

void VirtualGraph::enforce_key(TableId node_table) const {
  if (const Keys* keys = state_->nodes[node_table].keys()) keys->enforce();
}

std::vector<VirtualGraph::Decoding> VirtualGraph::decoding() const {
  std::vector<Decoding> all;
  for (const auto& [table, before] : state_->counters) {
    const lake::ReadCounters now = table->counters();
    all.push_back({.table = table->name(),
                   .counters = {.rows_decoded = now.rows_decoded - before.rows_decoded,
                                .bytes_decoded = now.bytes_decoded - before.bytes_decoded,
                                .bytes_read = now.bytes_read - before.bytes_read}});
  }
  return all;
}

void VirtualGraph::release_indexes() const {
  for (const Nodes& nodes : state_->nodes) {
    if (nodes.keys() != nullptr) nodes.keys()->release();
  }
  for (const Edges& edges : state_->edges) edges.release();
}

}  // namespace sheaf::virt
