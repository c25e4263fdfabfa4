#include "server/sql/catalog.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/buffer.h>
#include <arrow/ipc/writer.h>
#include <arrow/type.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "server/sql/text.h"

namespace sheaf::server {
namespace {

using Rows = std::vector<std::vector<Value>>;

constexpr std::string_view node_type = "NODE";
constexpr std::string_view edge_type = "EDGE";

/// The columns are text, bytes or 32-bit integers. A row may have more values than there are columns.
Batch make_batch(const SchemaPtr& schema, const Rows& rows) {
  arrow::ArrayVector columns;
  for (const auto& field : schema->fields()) {
    const std::unique_ptr<arrow::ArrayBuilder> builder = value_of(arrow::MakeBuilder(field->type()));
    for (const std::vector<Value>& row : rows) {
      const Value& value = row[columns.size()];
      if (value.is_null()) {
        require(builder->AppendNull());
      } else if (field->type()->id() == arrow::Type::INT32) {
        require(
            static_cast<arrow::Int32Builder&>(*builder).Append(static_cast<std::int32_t>(value.as<std::int64_t>())));
      } else {
        require(static_cast<arrow::BinaryBuilder&>(*builder).Append(value.as<std::string>()));
      }
    }
    columns.push_back(value_of(builder->Finish()));
  }
  return arrow::RecordBatch::Make(schema, static_cast<std::int64_t>(rows.size()), std::move(columns));
}

struct Graph {
  std::string name;  ///< Its path, without the first slash.
  bool is_virtual = false;
};

std::vector<Graph> graphs_of(Connection& connection, const CatalogFilter& filter) {
  std::vector<Graph> graphs;
  if (filter.catalog && *filter.catalog != catalog_name) return graphs;
  for (const std::vector<Value>& row : connection.execute("SHOW GRAPHS").rows()) {
    Graph graph{row[0].as<std::string>().substr(1), row[1] == Value("virtual")};
    if (!filter.schema || is_like(graph.name, *filter.schema)) graphs.push_back(std::move(graph));
  }
  return graphs;
}

/// A virtual graph whose files cannot be read has no tables to show, and must not hide those of the others.
std::vector<LabelTable> readable_tables(Connection& connection, const Graph& graph) {
  try {
    return tables_of(connection, graph_reference(graph.name));
  } catch (const Error& error) {
    if (!graph.is_virtual || error.ends_statement()) throw;
    return {};
  }
}

/// Of a pattern as DESCRIBE writes it: `(:A&B)` or `(:A)-[:K]->(:B)`.
LabelTable table_of(std::string_view pattern) {
  const std::size_t edge = std::min(pattern.find(")-["), pattern.find(")~["));
  const bool has_edges = edge != std::string_view::npos;
  pattern.remove_prefix(has_edges ? edge + 3 : 1);
  pattern = pattern.substr(0, has_edges ? std::min(pattern.find("]->("), pattern.find("]~(")) : pattern.size() - 1);
  return {.name = std::string(pattern.substr(pattern.starts_with(':') ? 1 : 0)), .has_edges = has_edges};
}

std::string serialized_schema(Connection& connection, const LabelTable& table) {
  std::vector<Field> fields;
  for (const LabelTable::Column& column : table.columns) {
    constexpr std::string_view not_null = " NOT NULL";
    std::string_view type = column.type;
    if (type.ends_with(not_null)) type.remove_suffix(not_null.size());
    // The engine alone reads the names of types.
    const Result typed = connection.execute(fmt::format("RETURN CAST(NULL AS {}) AS c", type));
    fields.push_back({column.name, typed.columns()[0].type});
  }
  return value_of(arrow::ipc::SerializeSchema(*schema_of(fields)))->ToString();
}

}  // namespace

std::vector<LabelTable> tables_of(Connection& connection, const std::string& graph) {
  std::map<std::pair<std::string, bool>, LabelTable> tables;
  for (const std::vector<Value>& row : connection.execute("DESCRIBE GRAPH " + graph).rows()) {
    LabelTable found = table_of(row[0].as<std::string>());
    // Edges of one label between different kinds of nodes are one table here.
    auto& columns = tables.try_emplace({found.name, found.has_edges}, found).first->second.columns;
    if (row[1].is_null()) continue;
    const LabelTable::Column column{row[1].as<std::string>(), row[2].as<std::string>(), row[3].as<bool>()};
    const auto known = std::ranges::find(columns, column.name, &LabelTable::Column::name);
    if (known == columns.end()) {
      columns.push_back(column);
    } else if (known->type != column.type) {
      known->type = "ANY";
    }
  }
  std::vector<LabelTable> sorted;
  for (auto& entry : tables) sorted.push_back(std::move(entry.second));
  return sorted;
}

Batch list_catalogs(const SchemaPtr& schema) { return make_batch(schema, {{catalog_name}}); }
Batch list_table_types(const SchemaPtr& schema) { return make_batch(schema, {{edge_type}, {node_type}}); }

Batch list_schemas(const SchemaPtr& schema, Connection& connection, const CatalogFilter& filter) {
  Rows rows;
  for (const Graph& graph : graphs_of(connection, filter)) rows.push_back({catalog_name, graph.name});
  return make_batch(schema, rows);
}

Batch list_tables(const SchemaPtr& schema, Connection& connection, const CatalogFilter& filter) {
  const bool with_schemas = schema->GetFieldIndex("table_schema") >= 0;
  Rows rows;
  for (const Graph& graph : graphs_of(connection, filter)) {
    for (const LabelTable& table : readable_tables(connection, graph)) {
      const std::string_view type = table.has_edges ? edge_type : node_type;
      if (filter.table && !is_like(table.name, *filter.table)) continue;
      if (!filter.table_types.empty() && !std::ranges::contains(filter.table_types, type)) continue;
      rows.push_back(
          {catalog_name, graph.name, table.name, type, with_schemas ? serialized_schema(connection, table) : ""});
    }
  }
  return make_batch(schema, rows);
}

Batch list_primary_keys(const SchemaPtr& schema, Connection& connection, const CatalogFilter& filter) {
  Rows rows;
  for (const Graph& graph : graphs_of(connection, {.catalog = filter.catalog})) {
    if (filter.schema && graph.name != *filter.schema) continue;
    for (const LabelTable& table : readable_tables(connection, graph)) {
      int sequence = 0;
      for (const LabelTable::Column& column : table.columns) {
        if (table.name != filter.table || !column.is_key) continue;
        rows.push_back({catalog_name, graph.name, table.name, column.name, ++sequence, Value()});
      }
    }
  }
  return make_batch(schema, rows);
}

}  // namespace sheaf::server
