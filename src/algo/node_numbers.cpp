#include "algo/node_numbers.h"

#include <algorithm>
#include <numeric>

namespace sheaf::algo {

TableId NodeNumbers::table(Node node) const {
  const auto found = std::ranges::upper_bound(tables_, node, {}, &Table::first);
  return static_cast<TableId>(found - tables_.begin() - 1);
}

ElementId NodeNumbers::id(Node node) const {
  const TableId own = table(node);
  return element_id(own, tables_[own].row(node));
}

void NodeNumbers::ids(Node begin, Node end, ElementId* out) const {
  while (begin < end) {
    const TableId id = table(begin);
    const Table& own = tables_[id];
    const Row count = std::min(end, own.first + own.count) - begin;
    if (own.is_whole()) {
      std::iota(out, out + count, element_id(id, begin - own.first));
    } else {
      const Row* rows = own.kept.data() + (begin - own.first);
      for (Row i = 0; i < count; ++i) out[i] = element_id(id, rows[i]);
    }
    out += count;
    begin += count;
  }
}

void NodeNumbers::ids(std::span<const Node> nodes, ElementId* out) const {
  if (nodes.empty()) return;
  const TableId first = table(0);
  if (tables_[first].count == size() && tables_[first].is_whole()) {
    for (std::size_t i = 0; i < nodes.size(); ++i) out[i] = element_id(first, nodes[i]);
  } else {
    for (std::size_t i = 0; i < nodes.size(); ++i) out[i] = id(nodes[i]);
  }
}

VectorPtr NodeNumbers::vector(Node begin, Node end) const {
  const MutableVectorPtr result = make_flat(TypeId::Node, end - begin);
  ids(begin, end, result->data<ElementId>());
  return result;
}

VectorPtr NodeNumbers::vector(std::span<const Node> nodes) const {
  const MutableVectorPtr result = make_flat(TypeId::Node, static_cast<Row>(nodes.size()));
  ids(nodes, result->data<ElementId>());
  return result;
}

}  // namespace sheaf::algo
