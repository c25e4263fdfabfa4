#include "graph/graph_type.h"

#include "graph/schema.h"

namespace sheaf {
namespace {

std::vector<PropertyType> properties_of(const ElementTable& table) {
  std::vector<PropertyType> properties;
  for (const PropertyColumn& column : table.columns) {
    if (!column.is_label) properties.emplace_back(column.name, column.type, column.not_null, column.default_value);
  }
  return properties;
}

}  // namespace

GraphType type_of(const GraphSchema& schema) {
  GraphType type;
  for (const NodeTable& table : schema.nodes) {
    NodeType& node = type.nodes.emplace_back(table.labels, properties_of(table));
    for (const ColumnId column : table.key) node.primary_key.push_back(table.columns[column].name);
  }
  for (const EdgeTable& table : schema.edges) {
    type.edges.emplace_back(table.labels, properties_of(table), table.source, table.destination, table.undirected);
  }
  return type;
}

}  // namespace sheaf
