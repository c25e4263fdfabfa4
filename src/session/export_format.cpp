#include "session/export_format.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "lake/parquet.h"
#include "lake/writer.h"
#include "session/result_data.h"
#include "session/table_input.h"
#include "vector/builder.h"

namespace sheaf::exported {
namespace {

std::vector<Field> table_fields() {
  const Type names = Type::list(TypeId::String);
  return {
      {"graph", TypeId::String}, {"file", TypeId::String},    {"kind", TypeId::String},  {"labels", names},
      {"source", names},         {"destination", names},      {"changed_labels", names}, {"id_space", TypeId::String},
      {"rows", TypeId::Int64},   {"undirected", TypeId::Bool}};
}

std::vector<Value> to_row(const Table& table) {
  const auto list = [](const std::vector<std::string>& names) { return List(names.begin(), names.end()); };
  return {table.graph,
          table.file,
          table.kind == TypeId::Node ? "nodes" : "edges",
          list(table.labels),
          list(table.source),
          list(table.destination),
          list(table.changed_labels),
          table.id_space,
          table.rows,
          table.undirected};
}

Table from_row(const Chunk& chunk, Row row) {
  auto column = chunk.columns.begin();
  const auto text = [&] { return value_at(**column++, row).as<std::string>(); };
  const auto list = [&] {
    const Value items = value_at(**column++, row);
    std::vector<std::string> names;
    for (const Value& item : items.as<List>()) names.push_back(item.as<std::string>());
    return names;
  };
  return {.graph = text(),
          .file = text(),
          .kind = text() == "nodes" ? TypeId::Node : TypeId::Edge,
          .labels = list(),
          .source = list(),
          .destination = list(),
          .changed_labels = list(),
          .id_space = text(),
          .rows = value_at(**column++, row).as<std::int64_t>(),
          .undirected = value_at(**column, row).as<bool>()};
}

bool fits_parquet(const Type& type) {
  if (type.id() == TypeId::List) return fits_parquet(type.element());
  // Parquet has no offsets, no months, and no number of 77 digits.
  if (is_zoned(type.id()) || type.id() == TypeId::MonthDuration || type.limits().bits == 256) return false;
  if (type.id() != TypeId::Record) return type.id() != TypeId::Null && !type.is_nested();
  return !type.fields().empty() && std::ranges::all_of(type.fields(), [](const Field& field) {
    return !field.name.empty() && !field.name.contains('\0') && fits_parquet(field.type);
  });
}

}  // namespace

void write_tables(const std::string& path, std::span<const Table> tables, const WorkContext& work) {
  const std::vector<Field> fields = table_fields();
  std::vector<VectorBuilder> columns;
  for (const Field& field : fields) columns.emplace_back(field.type);
  for (const Table& table : tables) {
    for (auto column = columns.begin(); const Value& value : to_row(table)) (column++)->append(value);
  }
  Chunk chunk{.size = static_cast<Row>(tables.size())};
  for (VectorBuilder& column : columns) chunk.columns.push_back(column.finish());
  write_table(path, fields, {&chunk, 1}, {}, work);
}

std::vector<Table> read_tables(const std::string& path, const WorkContext& work) {
  const std::vector<Field> fields = table_fields();
  const std::unique_ptr<TableSource> source = open_parquet(lake::find_files({&path, 1}, {}));
  if (!std::ranges::equal(source->columns(), fields, {}, &SourceColumn::name, &Field::name)) {
    throw Error(status::data_exception, fmt::format("'{}' is not a list of tables that this version can read", path));
  }
  std::vector<ColumnRequest> requests;
  for (const Field& field : fields) requests.push_back({.column = requests.size(), .type = field.type});
  std::vector<Table> tables;
  for (const Chunk& chunk : read_all(*source->scan(requests, work), work)) {
    for (Row row = 0; row < chunk.size; ++row) tables.push_back(from_row(chunk, row));
  }
  return tables;
}

Result report(std::span<const Table> tables) {
  std::int64_t nodes = 0;
  std::int64_t edges = 0;
  for (const Table& table : tables) (table.kind == TypeId::Node ? nodes : edges) += table.rows;
  return make_table({{"nodes", TypeId::Int64}, {"edges", TypeId::Int64}}, {{nodes, edges}});
}

bool Column::is_text() const { return !fits_parquet(type); }

std::vector<Column> columns_of(const Table& table, const ElementTable& definition) {
  using enum Column::Role;
  std::vector<Column> columns;
  std::set<std::string> taken{""};
  for (const PropertyColumn& property : definition.columns) {
    if (!property.is_label) taken.insert(property.name);
  }
  const auto add = [&](Column::Role role, std::string name, const std::string& subject, const Type& type) {
    std::ranges::replace_if(name, [](char c) { return c == ':' || c == '~' || c == '\0'; }, '_');
    if (role != Property || name != subject || name.empty()) {
      while (!taken.insert(name).second) name += '_';
    }
    columns.push_back({.role = role, .name = std::move(name), .subject = subject, .type = type});
  };
  if (table.kind == TypeId::Node) {
    add(Id, "_id", "", TypeId::Int64);
  } else {
    add(Source, "_source", "", TypeId::Int64);
    add(Destination, "_destination", "", TypeId::Int64);
  }
  for (const PropertyColumn& property : definition.columns) {
    if (!property.is_label) add(Property, property.name, property.name, property.type);
  }
  for (const std::string& label : table.changed_labels) add(Label, "_is_" + label, label, TypeId::Bool);
  return columns;
}

bool is_untouched(const GraphSchema& schema) {
  return !schema.closed && schema.nodes.empty() && schema.indexes.empty();
}

}  // namespace sheaf::exported
