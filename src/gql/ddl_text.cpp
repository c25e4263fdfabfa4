#include "gql/ddl_text.h"

#include <fmt/ranges.h>

#include <cmath>
#include <ranges>

#include "graph/catalog_key.h"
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

std::string path_text(std::string_view key) { return "/" + joined(names_in_key(key), delimited, "/"); }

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

std::string labels_text(const std::vector<std::string>& labels) {
  return labels.empty() ? "" : ":" + joined(labels, delimited, "&");
}

template <class ElementType>
std::string filler(const ElementType& type, const std::vector<std::string>& key) {
  std::vector<std::string> items;
  for (const PropertyType& property : type.properties) {
    items.push_back(fmt::format("{} {}{}", delimited(property.name), property.type.to_string(),
                                property.not_null ? " NOT NULL" : ""));
    if (!property.default_value.is_null()) items.back() += " DEFAULT " + constant_text(property.default_value);
  }
  if (!key.empty()) items.push_back(fmt::format("PRIMARY KEY ({})", joined(key, delimited)));
  return fmt::format("{}{} {{{}}}", type.key_labels ? labels_text(*type.key_labels) + " => " : "",
                     labels_text(type.labels), fmt::join(items, ", "));
}

std::vector<std::string> element_types(const GraphType& type) {
  std::vector<std::string> types;
  for (const NodeType& node : type.nodes) types.push_back(fmt::format("({})", filler(node, node.primary_key)));
  for (const EdgeType& edge : type.edges) {
    types.push_back(fmt::format("({}){}[{}]{}({})", labels_text(type.nodes[edge.source].labels),
                                edge.undirected ? "~" : "-", filler(edge, {}), edge.undirected ? "~" : "->",
                                labels_text(type.nodes[edge.destination].labels)));
  }
  return types;
}

std::string braces(const GraphType& type) {
  return fmt::format("{{\n  {}\n}}", fmt::join(element_types(type), ",\n  "));
}

std::string options_text(const VirtualOptions& options) {
  return options.stored.empty() ? "" : " WITH " + constant_text(options.stored);
}

std::string virtual_table_text(const VirtualTable& table) {
  const CopySpec& spec = table.spec;
  const List locations(table.locations.begin(), table.locations.end());
  std::string text =
      fmt::format("{}{} {} FROM {}", spec.undirected ? "UNDIRECTED " : "", spec.edges ? "EDGES" : "NODES",
                  labels_text(spec.labels), constant_text(locations.size() == 1 ? locations[0] : Value(locations)));
  if (!spec.key.empty()) text += fmt::format(" KEY ({})", joined(spec.key, delimited));
  for (const auto& [clause, end] : {std::pair("SOURCE", spec.source), std::pair("DESTINATION", spec.destination)}) {
    if (!end) continue;
    text += fmt::format(" {} {}({})", clause, joined(end->labels, delimited, "&"), joined(end->columns, delimited));
  }
  if (spec.properties) {
    const auto show = [](const PropertySpec& one) { return delimited(one.column) + " AS " + delimited(one.property); };
    text +=
        spec.properties->empty() ? " NO PROPERTIES" : fmt::format(" PROPERTIES ({})", joined(*spec.properties, show));
  }
  return text + options_text(table.options);
}

}  // namespace

std::string virtual_graph_ddl(std::string_view name, const VirtualDefinition& definition) {
  const std::optional<R2rmlSource>& source = definition.r2rml;
  const std::string body = source ? fmt::format("FROM R2RML {} TABLES {}{}", constant_text(source->mapping),
                                                constant_text(source->tables), options_text(source->options))
                                  : fmt::format("{{\n  {}\n}}", joined(definition.tables, virtual_table_text, ",\n  "));
  return fmt::format("CREATE VIRTUAL GRAPH {} {}{};\n", path_text(name), body,
                     definition.keep_min ? " DUPLICATE KEYS KEEP MIN" : "");
}

std::string schema_ddl(std::string_view name) {
  return fmt::format("CREATE SCHEMA IF NOT EXISTS {};\n", path_text(name));
}

std::string graph_type_ddl(std::string_view name, const GraphType& type) {
  return fmt::format("CREATE GRAPH TYPE {} {};\n", path_text(name), braces(type));
}

std::string graph_ddl(std::string_view name, const GraphSchema& schema, bool replace) {
  const GraphType type = type_of(schema);
  std::string text = fmt::format("CREATE {}GRAPH {} {};\n", replace ? "OR REPLACE " : "", path_text(name),
                                 schema.closed ? braces(type) : "ANY");
  if (schema.closed) return text;
  for (const std::string& added : element_types(type)) {
    text += fmt::format("ALTER GRAPH {} ADD {};\n", path_text(name), added);
  }
  return text;
}

std::string index_ddl(std::string_view graph, const IndexDefinition& index) {
  const std::string_view kind = index.kind == TypeId::Node ? "NODE " : "EDGE ";
  return fmt::format("USE {} CREATE {}INDEX {} ON {}{}({});\n", path_text(graph), index.unique ? "UNIQUE " : "",
                     delimited(index.name), index.kind == TypeId::Any ? "" : kind, delimited(index.label),
                     joined(index.properties, delimited));
}

}  // namespace sheaf::gql
