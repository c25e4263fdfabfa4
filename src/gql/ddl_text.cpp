#include "gql/ddl_text.h"

#include <fmt/ranges.h>

#include <cmath>
#include <ranges>

#include "vector/scalar_text.h"

namespace sheaf::gql {
namespace {

/// Always delimited, since any word may be a keyword where it stands.
std::string delimited(std::string_view name) {
  std::string text;
  append_quoted(text, name, '`');
  return text;
}

template <class Items, class Show>
std::string joined(const Items& items, Show show, std::string_view separator = ", ") {
  return fmt::format("{}", fmt::join(items | std::views::transform(show), separator));
}

std::string type_text(const Type& type) {
  if (type.id() == TypeId::List) return fmt::format("LIST<{}>", type_text(type.element()));
  if (type.id() != TypeId::Record) return type.to_string();
  const auto show = [](const Field& field) { return delimited(field.name) + " " + type_text(field.type); };
  return fmt::format("RECORD {{{}}}", joined(type.fields(), show));
}

std::string constant_text(const Value& value) {
  if (value.type_id() == TypeId::List) return fmt::format("[{}]", joined(value.as<List>(), constant_text));
  if (value.type_id() == TypeId::Record) {
    const auto show = [](const auto& field) { return delimited(field.first) + ": " + constant_text(field.second); };
    return fmt::format("{{{}}}", joined(value.as<Record>(), show));
  }
  std::string text;
  append_literal(text, value);
  const bool has_no_literal = value.type_id() == TypeId::Float64 && !std::isfinite(value.as<double>());
  return has_no_literal ? fmt::format("CAST('{}' AS FLOAT64)", text) : text;
}

std::string labels_text(const ElementTable& table) {
  return table.labels.empty() ? "" : ":" + joined(table.labels, delimited, "&");
}

std::string filler(const ElementTable& table, std::span<const ColumnId> key) {
  std::vector<std::string> items;
  for (const PropertyColumn& column : table.columns) {
    if (column.is_label) continue;
    items.push_back(
        fmt::format("{} {}{}", delimited(column.name), type_text(column.type), column.not_null ? " NOT NULL" : ""));
    if (!column.default_value.is_null()) items.back() += " DEFAULT " + constant_text(column.default_value);
  }
  const auto name_of = [&](ColumnId column) { return delimited(table.columns[column].name); };
  if (!key.empty()) items.push_back(fmt::format("PRIMARY KEY ({})", joined(key, name_of)));
  return fmt::format("{} {{{}}}", labels_text(table), fmt::join(items, ", "));
}

std::vector<std::string> element_types(const GraphSchema& schema) {
  std::vector<std::string> types;
  for (const NodeTable& table : schema.nodes) types.push_back(fmt::format("({})", filler(table, table.key)));
  for (const EdgeTable& table : schema.edges) {
    types.push_back(fmt::format("({})-[{}]->({})", labels_text(schema.nodes[table.source]), filler(table, {}),
                                labels_text(schema.nodes[table.destination])));
  }
  return types;
}

std::string braces(const GraphSchema& schema) {
  return fmt::format("{{\n  {}\n}}", fmt::join(element_types(schema), ",\n  "));
}

}  // namespace

std::string graph_type_ddl(std::string_view name, const GraphSchema& tables) {
  return fmt::format("CREATE GRAPH TYPE {} {};\n", delimited(name), braces(tables));
}

std::string graph_ddl(std::string_view name, const GraphSchema& schema, bool replace) {
  std::string text = fmt::format("CREATE {}GRAPH {} {};\n", replace ? "OR REPLACE " : "", delimited(name),
                                 schema.closed ? braces(schema) : "ANY");
  if (schema.closed) return text;
  for (const std::string& type : element_types(schema)) {
    text += fmt::format("ALTER GRAPH {} ADD {};\n", delimited(name), type);
  }
  return text;
}

std::string index_ddl(std::string_view graph, const IndexDefinition& index) {
  const std::string_view kind = index.kind == TypeId::Node ? "NODE " : "EDGE ";
  return fmt::format("USE {} CREATE {}INDEX {} ON {}{}({});\n", delimited(graph), index.unique ? "UNIQUE " : "",
                     delimited(index.name), index.kind == TypeId::Any ? "" : kind, delimited(index.label),
                     joined(index.properties, delimited));
}

}  // namespace sheaf::gql
