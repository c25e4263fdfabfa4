#include "session/reports.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "function/registry.h"
#include "graph/catalog_key.h"
#include "graph/element_count.h"
#include "session/result_data.h"

namespace sheaf {
namespace {

using Rows = std::vector<std::vector<Value>>;

Value count(std::uint64_t number) { return static_cast<std::int64_t>(number); }

std::string labels_text(const std::vector<std::string>& labels) {
  return fmt::format("{}{}", labels.empty() ? "" : ":", fmt::join(labels, "&"));
}

/// Of a table or a type.
template <class Node>
std::string pattern_of(const Node& node) {
  return fmt::format("({})", labels_text(node.labels));
}

template <class Edge, class Graph>
std::string pattern_of(const Edge& edge, const Graph& graph) {
  return fmt::format("{}{}[{}]{}{}", pattern_of(graph.nodes[edge.source]), edge.undirected ? "~" : "-",
                     labels_text(edge.labels), edge.undirected ? "~" : "->", pattern_of(graph.nodes[edge.destination]));
}

template <class ElementType>
std::vector<Value> describe_type(const char* kind, const std::string& pattern, const ElementType& type) {
  List properties;
  for (const PropertyType& property : type.properties) {
    properties.emplace_back(
        fmt::format("{} {}{}", property.name, property.type.to_string(), property.not_null ? " NOT NULL" : ""));
  }
  const Value key_labels = type.key_labels ? Value(List(type.key_labels->begin(), type.key_labels->end())) : Value();
  return {kind, pattern, key_labels, std::move(properties)};
}

template <class Tables>
Value total_rows(const Tables& tables) {
  std::uint64_t rows = 0;
  for (const ElementTable& table : tables) rows += table.live_rows();
  return count(rows);
}

}  // namespace

Result report_plan(std::span<const PlanLine> lines, std::span<const std::string> declined) {
  std::vector<Field> fields{{"pipeline", TypeId::Int64},
                            {"operator", TypeId::String},
                            {"detail", TypeId::String},
                            {"estimated_rows", TypeId::Int64}};
  if (lines.front().counters) fields.insert(fields.end(), {{"rows", TypeId::Int64}, {"ms", TypeId::Float64}});
  Rows rows;
  for (const PlanLine& line : lines) {
    rows.push_back({count(line.pipeline), std::string(std::size_t{2} * line.depth, ' ') + line.name, line.detail,
                    static_cast<std::int64_t>(std::min(std::round(line.estimated_rows), 1e18))});
    if (!line.counters) continue;
    rows.back().push_back(count(line.counters->rows));
    rows.back().emplace_back(std::round(static_cast<double>(line.counters->nanoseconds) / 1e3) / 1e3);
  }
  std::uint64_t spilled = 0;
  for (const PlanLine& line : lines) spilled += line.counters ? line.counters->spilled_bytes.load() : 0;
  if (spilled != 0)
    rows.push_back({Value(), "Spilled", "bytes written to temporary files", Value(), count(spilled), Value()});
  for (const std::string& reason : declined) {
    rows.push_back({Value(), "Declined", reason});
    rows.back().resize(fields.size());
  }
  return make_table(std::move(fields), rows);
}

Result report_schemas(const Catalog& catalog) {
  struct Members {
    std::uint64_t graphs = 0;
    std::uint64_t graph_types = 0;
  };
  std::map<std::string, Members> schemas{{"", {}}};
  for (const std::string& key : catalog.schemas) schemas[key] = {};
  for (const auto& entry : catalog.graphs) ++schemas[parent_key(entry.first)].graphs;
  for (const auto& entry : catalog.virtual_graphs) ++schemas[parent_key(entry.first)].graphs;
  for (const auto& entry : catalog.graph_types) ++schemas[parent_key(entry.first)].graph_types;
  Rows rows;
  for (const auto& [key, members] : schemas)
    rows.push_back({'/' + key, count(members.graphs), count(members.graph_types)});
  return make_table({{"path", TypeId::String}, {"graphs", TypeId::Int64}, {"graph_types", TypeId::Int64}}, rows);
}

Result report_graphs(const Catalog& catalog) {
  Rows rows;
  for (const auto& [key, graph] : catalog.graphs) {
    const GraphSchema& schema = graph->schema();
    rows.push_back({'/' + key, schema.closed ? "closed" : "open", total_rows(schema.nodes), total_rows(schema.edges)});
  }
  for (const auto& entry : catalog.virtual_graphs) rows.push_back({'/' + entry.first, "virtual", Value(), Value()});
  std::ranges::sort(rows, {}, [](const std::vector<Value>& row) { return row[0].as<std::string>(); });
  return make_table(
      {{"path", TypeId::String}, {"kind", TypeId::String}, {"nodes", TypeId::Int64}, {"edges", TypeId::Int64}}, rows);
}

Result report_graph_types(const Catalog& catalog) {
  Rows rows;
  for (const auto& [key, type] : catalog.graph_types) {
    rows.push_back({'/' + key, count(type->nodes.size()), count(type->edges.size())});
  }
  return make_table({{"path", TypeId::String}, {"node_types", TypeId::Int64}, {"edge_types", TypeId::Int64}}, rows);
}

Result report_element_types(const GraphType& type) {
  Rows rows;
  for (const NodeType& node : type.nodes) rows.push_back(describe_type("node", pattern_of(node), node));
  for (const EdgeType& edge : type.edges) rows.push_back(describe_type("edge", pattern_of(edge, type), edge));
  const Type texts = Type::list(TypeId::String);
  return make_table(
      {{"kind", TypeId::String}, {"pattern", TypeId::String}, {"key_labels", texts}, {"properties", texts}}, rows);
}

Result report_tables(const GraphSchema& schema) {
  Rows rows;
  for (const TableId id : schema.all_tables(TypeId::Node)) {
    rows.push_back({"node", pattern_of(schema.nodes[id]), count(count_elements(schema, TypeId::Node, id))});
  }
  for (const TableId id : schema.all_tables(TypeId::Edge)) {
    rows.push_back({"edge", pattern_of(schema.edges[id], schema), count(count_elements(schema, TypeId::Edge, id))});
  }
  return make_table({{"kind", TypeId::String}, {"pattern", TypeId::String}, {"rows", TypeId::Int64}}, rows);
}

Result report_properties(const GraphSchema& schema, const std::optional<std::string>& label) {
  Rows rows;
  std::vector<std::string> labels;
  const auto add = [&](const ElementTable& table, const std::string& pattern, const std::vector<ColumnId>& key) {
    labels.insert(labels.end(), table.labels.begin(), table.labels.end());
    if (label && !table.has_label(*label) && !table.find_label_column(*label)) return;
    const std::size_t before = rows.size();
    for (ColumnId id = 0; id < table.columns.size(); ++id) {
      if (table.columns[id].is_label) continue;
      rows.push_back(
          {pattern, table.columns[id].name, table.columns[id].type.to_string(), std::ranges::contains(key, id)});
    }
    if (rows.size() == before) rows.push_back({pattern, Value(), Value(), Value()});
  };
  for (const NodeTable& table : schema.nodes) add(table, pattern_of(table), table.key);
  for (const EdgeTable& table : schema.edges) add(table, pattern_of(table, schema), {});
  if (label && rows.empty()) {
    throw Error(status::invalid_reference, fmt::format("this graph has no label '{}'", *label), std::nullopt,
                suggest_nearest(*label, labels));
  }
  return make_table(
      {{"pattern", TypeId::String}, {"property", TypeId::String}, {"type", TypeId::String}, {"key", TypeId::Bool}},
      rows);
}

Result report_functions() {
  Rows rows;
  for (const FunctionInfo& function : list_functions()) {
    rows.push_back({function.name, function.signature, function.description, function.topic,
                    fmt::to_string(fmt::join(function.aliases, ", "))});
  }
  return make_table({{"name", TypeId::String},
                     {"signature", TypeId::String},
                     {"description", TypeId::String},
                     {"topic", TypeId::String},
                     {"aliases", TypeId::String}},
                    rows);
}

Result report_options(const Settings& settings) {
  Rows rows;
  for (const Settings::Option& option : settings.list()) {
    rows.push_back({option.name, option.value.to_string(), option.description});
  }
  return make_table({{"name", TypeId::String}, {"value", TypeId::String}, {"description", TypeId::String}}, rows);
}

}  // namespace sheaf
