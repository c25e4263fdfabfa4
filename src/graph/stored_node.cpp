#include "graph/stored_node.h"

#include "graph/snapshot.h"
#include "graph/table_groups.h"

namespace sheaf {

ExprPtr make_is_stored_node(ExprPtr node, TableSet tables) {
  const auto test = [tables = std::move(tables)](const KernelCall& call) -> VectorPtr {
    const VectorPtr nodes = flatten(call.arguments[0], call.rows);
    const Buffer found = Buffer::of_zeros<std::uint8_t>(call.size);
    for (const TableGroup& group : group_by_table(nodes, call.rows)) {
      if (!contains(tables, group.table)) continue;
      const ElementRows rows{.ids = nodes->data<ElementId>(), .selected = group.rows, .size = call.size};
      call.graph->without_holes(TypeId::Node, group.table, rows).for_each([&](std::size_t row) {
        found.as<std::uint8_t>()[row] = 1;
      });
    }
    return make_flat(TypeId::Bool, call.size, found);
  };
  return make_kernel_call(ExprKind::Call, "is_stored", TypeId::Bool,
                          make_kernel({.propagates_null = false, .reads_graph = true}, test), {std::move(node)});
}

}  // namespace sheaf
