#include "graph/element_count.h"

#include <algorithm>

#include "graph/row_block.h"

namespace sheaf {

Row count_elements(const GraphSchema& schema, TypeId kind, TableId table) {
  constexpr Row block_rows = 4096;
  const GraphSnapshot* graph = schema.lazy_provider;
  if (graph == nullptr) return schema.table(kind, table).live_rows();
  Row count = 0;
  for (Row first = 0, rows = graph->row_limit(kind, table); first < rows;) {
    const Row size = std::min(block_rows, rows - first);
    count += RowBlock(*graph, kind, table, first, size).live().size();
    first += size;
  }
  return count;
}

}  // namespace sheaf
