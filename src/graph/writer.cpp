#include "graph/writer.h"

namespace sheaf {

TableChange TableChange::of(const GraphSchema& schema, TypeId kind, TableId table) {
  const ElementTable& own = schema.table(kind, table);
  TableChange change{.kind = kind, .table = table, .labels = own.labels, .indexes = own.indexes};
  for (ColumnId column = 0; column < own.columns.size(); ++column) {
    change.columns.push_back({.definition = own.columns[column], .from = column});
  }
  if (kind == TypeId::Node) {
    change.key = schema.nodes[table].key;
  } else {
    change.undirected = schema.edges[table].undirected;
    change.source = schema.edges[table].source;
    change.destination = schema.edges[table].destination;
  }
  return change;
}

}  // namespace sheaf
