#include "store/copy_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <set>

#include "graph/row_block.h"
#include "store/copy.h"

namespace sheaf {
namespace {

constexpr Row part_rows = Row{1} << 15U;

/// The rows that the nodes of one table get in the copy, which has no holes.
class Renumbering {
 public:
  Renumbering(const GraphSnapshot& graph, TableId table, const WorkContext& work) {
    const Row rows = graph.row_limit(TypeId::Node, table);
    for (std::size_t first = 0; first < rows; first += part_rows) {
      work.cancellation.check();
      const auto size = static_cast<Row>(std::min<std::size_t>(part_rows, rows - first));
      const RowBlock block(graph, TypeId::Node, table, static_cast<Row>(first), size);
      if (rows_.empty() && block.live().size() != size) {
        rows_.resize(rows);
        std::iota(rows_.begin(), rows_.begin() + count_, 0);
      }
      if (rows_.empty()) {
        count_ += size;
      } else {
        block.live().for_each([&](std::size_t at) { rows_[first + at] = count_++; });
      }
    }
  }

  [[nodiscard]] bool empty() const { return count_ == 0; }

  [[nodiscard]] VectorPtr apply(const Array<Row>& nodes, const Selection& rows) const {
    const MutableVectorPtr copies = make_flat(TypeId::Int64, rows.size());
    rows.for_each([&, next = copies->data<std::int64_t>()](std::size_t at) mutable {
      *next++ = rows_.empty() ? nodes[at] : rows_[nodes[at]];
    });
    return copies;
  }

 private:
  Array<Row> rows_;  // Empty if the table has no holes.
  Row count_ = 0;
};

/// One table of a graph. For edges, the ends follow the properties as two more columns.
struct GraphTable {
  const GraphSnapshot& graph;
  TypeId kind;
  TableId id;
  std::span<const Renumbering> numbers;
  std::string name;

  [[nodiscard]] const ElementTable& table() const { return graph.schema().table(kind, id); }
};

class ElementScan final : public TableScan {
 public:
  ElementScan(const GraphTable& source, std::span<const ColumnRequest> requests)
      : source_(source), rows_(source.graph.row_limit(source.kind, source.id)) {
    const std::vector<PropertyColumn>& properties = source.table().columns;
    for (const ColumnRequest& request : requests) {
      columns_.push_back(static_cast<ColumnId>(request.column));
      types_.push_back(request.column < properties.size() ? properties[request.column].type : TypeId::Int64);
      check(!request.type || *request.type == types_.back(), "a table of a graph is copied into one that exists");
    }
  }

  [[nodiscard]] std::span<const Type> types() const override { return types_; }

  std::optional<Part> next() override {
    const std::size_t number = next_++;
    const std::size_t first = number * part_rows;
    if (first >= rows_) return std::nullopt;
    const GraphSnapshot& graph = source_.graph;
    const RowBlock block(graph, source_.kind, source_.id, static_cast<Row>(first),
                         static_cast<Row>(std::min<std::size_t>(part_rows, rows_ - first)));
    const ElementRows rows = block.rows();
    std::array<Array<Row>, 2> ends{Array<Row>(rows.size), Array<Row>(rows.size)};
    if (source_.kind == TypeId::Edge) graph.read_end_points(source_.id, rows, ends[0].data(), ends[1].data());
    Part part{.number = number, .chunk = {.size = block.live().size()}};
    const std::size_t properties = source_.table().columns.size();
    for (const ColumnId column : columns_) {
      if (column < properties) {
        const Type& type = source_.table().columns[column].type;
        part.chunk.columns.push_back(flatten(
            block.live().empty() ? make_constant(type, {}, 0)
                                 : compact(graph.read_column(source_.kind, source_.id, column, rows), block.live())));
      } else {
        const EdgeTable& edges = graph.schema().edges[source_.id];
        const TableId nodes = column == properties ? edges.source : edges.destination;
        part.chunk.columns.push_back(source_.numbers[nodes].apply(ends[column - properties], block.live()));
      }
    }
    return part;
  }

  [[nodiscard]] Array<RowPlace> places(std::span<const InputRow> rows) const override {
    Array<RowPlace> found;
    for (const InputRow& row : rows) {
      found.push_back(
          {.kind = RowPlace::Kind::StreamRow, .input = source_.name, .number = (row.part * part_rows) + row.row + 1});
    }
    return found;
  }

 private:
  const GraphTable& source_;
  Row rows_;
  std::vector<ColumnId> columns_;
  std::vector<Type> types_;
  std::atomic<std::size_t> next_{0};
};

class ElementSource final : public TableSource {
 public:
  explicit ElementSource(GraphTable source) : source_(std::move(source)) {
    for (const PropertyColumn& property : source_.table().columns) columns_.push_back({.name = property.name});
    for (std::string name : {"_source", "_destination"}) {
      while (std::ranges::contains(columns_, name, &SourceColumn::name)) name += '_';
      if (source_.kind == TypeId::Edge) columns_.push_back({.name = std::move(name)});
    }
  }

  [[nodiscard]] std::string name() const override { return source_.name; }
  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }
  std::unique_ptr<TableScan> scan(std::span<const ColumnRequest> requests, const WorkContext& /*work*/) override {
    return std::make_unique<ElementScan>(source_, requests);
  }

 private:
  GraphTable source_;
  std::vector<SourceColumn> columns_;
};

}  // namespace

bool has_distinct_tables(const GraphSchema& schema) {
  std::set<std::vector<std::string>> nodes;
  std::set<std::tuple<std::vector<std::string>, TableId, TableId, bool>> edges;
  const auto is_new_node = [&](const NodeTable& table) {
    return !table.has_label_columns() && nodes.insert(table.labels).second;
  };
  const auto is_new_edge = [&](const EdgeTable& table) {
    const bool turns = table.undirected && table.destination < table.source;
    return !table.has_label_columns() && edges
                                             .emplace(table.labels, turns ? table.destination : table.source,
                                                      turns ? table.source : table.destination, table.undirected)
                                             .second;
  };
  return std::ranges::all_of(schema.nodes, is_new_node) && std::ranges::all_of(schema.edges, is_new_edge);
}

void copy_tables(const GraphSnapshot& source, VersionWriter& target, const std::string& directory,
                 const WorkContext& work) {
  const GraphSchema& schema = source.schema();
  std::vector<Renumbering> numbers;
  const auto open = [&](TypeId kind, TableId id) {
    return ElementSource({source, kind, id, numbers, fmt::format("table :{}", schema.table(kind, id).name())});
  };
  for (const TableId id : schema.all_tables(TypeId::Node)) {
    if (numbers.emplace_back(source, id, work).empty()) continue;
    const NodeTable& table = schema.nodes[id];
    CopySpec spec{.labels = table.labels, .from_export = true};
    for (const ColumnId column : table.key) spec.key.push_back(table.columns[column].name);
    ElementSource rows = open(TypeId::Node, id);
    copy_into(target, spec, rows, directory, work);
  }
  for (const TableId id : schema.all_tables(TypeId::Edge)) {
    const EdgeTable& table = schema.edges[id];
    if (numbers[table.source].empty() || numbers[table.destination].empty()) continue;
    ElementSource rows = open(TypeId::Edge, id);
    const auto end = [&](TableId nodes, std::size_t side) {
      return EndPointSpec{schema.nodes[nodes].labels, {rows.columns()[table.columns.size() + side].name}};
    };
    const CopySpec spec{.edges = true,
                        .labels = table.labels,
                        .source = end(table.source, 0),
                        .destination = end(table.destination, 1),
                        .from_export = true,
                        .undirected = table.undirected};
    copy_into(target, spec, rows, directory, work);
  }
}

}  // namespace sheaf
