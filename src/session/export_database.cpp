#include <fmt/format.h>

#include <algorithm>
#include <boost/scope/scope_fail.hpp>

#include "base/file.h"
#include "gql/ddl_text.h"
#include "graph/pushdown.h"
#include "graph/row_block.h"
#include "lake/rows_that_fit.h"
#include "lake/writer.h"
#include "session/database_transfer.h"
#include "session/export_format.h"
#include "store/copy_plan.h"
#include "vector/builder.h"
#include "vector/scalar_text.h"

namespace sheaf {
namespace {

using Role = exported::Column::Role;

VectorPtr as_literals(const VectorPtr& values) {
  VectorBuilder builder(TypeId::String);
  std::string text;
  for (Row row = 0; row < values->size; ++row) {
    const Value value = value_at(*values, row);
    text.clear();
    append_literal(text, value);
    builder.append(value.is_null() ? Value() : Value(text));
  }
  return builder.finish();
}

/// Writes the tables of one graph. A node's `_id` is its place among the nodes of its table, holes not counted.
class GraphExport {
 public:
  GraphExport(const GraphSnapshot& graph, const WorkContext& work)
      : graph_(graph), schema_(graph.schema()), work_(work) {
    for (const TableId table : schema_.all_tables(TypeId::Node)) ids_.push_back(number_nodes(table));
  }

  [[nodiscard]] exported::Table describe(TypeId kind, TableId id) const {
    const ElementTable& table = schema_.table(kind, id);
    exported::Table described{.kind = kind, .labels = table.labels, .rows = table.live_rows()};
    for (const PropertyColumn& column : table.columns) {
      if (column.is_label && table.live_rows() != 0) described.changed_labels.push_back(column.name);
    }
    if (kind == TypeId::Edge) {
      described.undirected = schema_.edges[id].undirected;
      described.source = schema_.nodes[schema_.edges[id].source].labels;
      described.destination = schema_.nodes[schema_.edges[id].destination].labels;
    } else if (const auto* version = dynamic_cast<const GraphVersion*>(&graph_)) {
      described.id_space = id_space_of(*version, id);
    } else if (const Pushdown* service = graph_.pushdown()) {
      described.id_space = service->id_space(id);
    }
    return described;
  }

  void write(const exported::Table& described, TableId id, const std::string& path) const {
    constexpr std::size_t bytes_for_each_value = 64;
    const ElementTable& table = schema_.table(described.kind, id);
    const std::vector<exported::Column> columns = exported::columns_of(described, table);
    std::vector<Field> fields;
    for (const exported::Column& column : columns) fields.push_back({column.name, column.file_type()});
    const std::size_t size = rows_that_fit(columns.size() * bytes_for_each_value, work_.threads(), most_block_rows);
    const auto read_block = [&](std::size_t number) {
      const auto first = static_cast<Row>(number * size);
      const RowBlock block(graph_, described.kind, id, first,
                           static_cast<Row>(std::min<std::size_t>(size, table.rows - first)));
      if (block.live().empty()) return std::vector<Chunk>();
      return std::vector{read(described.kind, id, columns, block)};
    };
    write_parquet(path, fields, (table.rows + size - 1) / size, read_block, work_);
  }

 private:
  static constexpr Row most_block_rows = Row{1} << 17U;

  /// Empty if the table has no holes.
  [[nodiscard]] Array<Row> number_nodes(TableId table) const {
    Array<Row> ids(schema_.nodes[table].holes == 0 ? 0 : schema_.nodes[table].rows);
    Row next = 0;
    for (std::size_t first = 0; first < ids.size(); first += most_block_rows) {
      const auto count = static_cast<Row>(std::min<std::size_t>(most_block_rows, ids.size() - first));
      const RowBlock block(graph_, TypeId::Node, table, static_cast<Row>(first), count);
      block.live().for_each([&](std::size_t row) { ids[first + row] = next++; });
    }
    return ids;
  }

  template <class RowAt>
  [[nodiscard]] VectorPtr node_ids(TableId table, const Selection& rows, RowAt row_at) const {
    const MutableVectorPtr out = make_flat(TypeId::Int64, rows.size());
    rows.for_each([&, next = out->data<std::int64_t>()](std::size_t row) mutable {
      *next++ = ids_[table].empty() ? row_at(row) : ids_[table][row_at(row)];
    });
    return out;
  }

  [[nodiscard]] Chunk read(TypeId kind, TableId id, std::span<const exported::Column> columns,
                           const RowBlock& block) const {
    const ElementRows rows = block.rows();
    Chunk chunk{.size = block.live().size()};
    if (kind == TypeId::Node) {
      chunk.columns = {node_ids(id, block.live(), [&](std::size_t row) { return row_of(rows.ids[row]); })};
    } else {
      Array<Row> from(rows.size);
      Array<Row> to(rows.size);
      graph_.read_end_points(id, rows, from.data(), to.data());
      chunk.columns = {node_ids(schema_.edges[id].source, block.live(), [&](std::size_t row) { return from[row]; }),
                       node_ids(schema_.edges[id].destination, block.live(), [&](std::size_t row) { return to[row]; })};
    }
    const ElementTable& table = schema_.table(kind, id);
    for (const exported::Column& column : columns.subspan(chunk.columns.size())) {
      const std::optional<ColumnId> stored =
          column.role == Role::Label ? table.find_label_column(column.subject) : table.find_column(column.subject);
      const VectorPtr values = compact(graph_.read_column(kind, id, stored.value(), rows), block.live());
      chunk.columns.push_back(column.is_text() ? as_literals(values) : values);
    }
    return chunk;
  }

  const GraphSnapshot& graph_;
  const GraphSchema& schema_;
  const WorkContext& work_;
  std::vector<Array<Row>> ids_;
};

/// The number keeps it unique whatever becomes of the names.
std::string file_name(std::size_t number, const exported::Table& table) {
  constexpr std::size_t longest = 100;
  std::string name = table.graph;
  for (const std::string& label : table.labels) name += "-" + label;
  std::ranges::replace_if(name, [](unsigned char c) { return c != '-' && (c >= 0x80 || std::isalnum(c) == 0); }, '_');
  return fmt::format("{:03}-{}.parquet", number, name.substr(0, longest));
}

void write_text(const std::string& path, std::string_view text) {
  OutputFile file(path);
  file.write(text);
  file.commit();
}

}  // namespace

Result export_database(StatementContext& context, const std::string& folder) {
  if (const auto names = list_directory(folder); names && !names->empty()) {
    throw Error(status::io_error, fmt::format("cannot export to '{}': the folder is not empty", folder));
  }
  create_directory(folder);
  std::vector<std::string> written;
  const boost::scope::scope_fail clean_up([&] { std::ranges::for_each(written, try_remove_file); });
  const auto new_path = [&](std::string_view name) { return written.emplace_back(fmt::format("{}/{}", folder, name)); };

  const std::shared_ptr<const Catalog> catalog = context.catalog();
  std::string schema;
  std::string indexes;
  for (const std::string& name : catalog->schemas) schema += gql::schema_ddl(name);
  for (const auto& [name, type] : catalog->graph_types) schema += gql::graph_type_ddl(name, *type);
  for (const auto& [name, definition] : catalog->virtual_graphs) {
    for (const VirtualTable& table : definition->tables) {
      if (table.stream_name.empty()) continue;
      throw Error(
          status::not_supported,
          fmt::format("cannot export the virtual graph '{}': it is over {}, not files", name, table.stream_name),
          std::nullopt, "drop it, or replace it by a stored copy");
    }
    schema += gql::virtual_graph_ddl(name, *definition);
  }
  for (const auto& entry : catalog->procedures) schema += *entry.second + ";\n";
  std::vector<exported::Table> tables;
  for (const auto& [name, graph] : catalog->graphs) {
    if (name == home_graph && exported::is_untouched(graph->schema())) continue;
    schema += gql::graph_ddl(name, graph->schema(), name == home_graph);
    for (const IndexDefinition& index : graph->schema().indexes) indexes += gql::index_ddl(name, index);
    const GraphExport source(*graph, context.work);
    for (const TypeId kind : {TypeId::Node, TypeId::Edge}) {
      for (const TableId id : graph->schema().all_tables(kind)) {
        exported::Table& table = tables.emplace_back(source.describe(kind, id));
        table.graph = name;
        table.file = file_name(tables.size(), table);
        source.write(table, id, new_path(table.file));
      }
    }
  }
  write_text(new_path(exported::schema_file), schema);
  write_text(new_path(exported::indexes_file), indexes);
  exported::write_tables(new_path(exported::tables_file), tables, context.work);
  return exported::report(tables);
}

}  // namespace sheaf
