#include "graph/table_groups.h"

namespace sheaf {
namespace {

struct Spread {
  ElementId from_first = 0;  // The bits in which some element differs from the first.
  ElementId from_run = 0;    // Zero if the elements count up from the first as the rows do.
};

SHEAF_VECTORIZED Spread measure_spread(const ElementId* ids, const Selection& rows) {
  const ElementId first = ids[rows[0]];
  const ElementId run_start = first - rows[0];
  ElementId from_first = 0;
  ElementId from_run = 0;
  rows.for_each([&](std::size_t row) {
    from_first |= ids[row] ^ first;
    from_run |= ids[row] ^ (run_start + row);
  });
  return {.from_first = from_first, .from_run = from_run};
}

}  // namespace

TableGroups group_by_table(const VectorPtr& flat, const Selection& rows) {
  TableGroups groups;
  const auto* ids = flat->data<ElementId>();
  Selection rest = flat->validity ? not_null(flat, rows) : rows;
  while (!rest.empty()) {
    const TableId table = table_of(ids[rest[0]]);
    const Spread spread = measure_spread(ids, rest);
    if (table_of(spread.from_first) == 0) {
      const bool consecutive = rest.is_dense() && spread.from_run == 0;
      groups.push_back({.table = table, .rows = std::move(rest), .consecutive = consecutive});
      break;
    }
    groups.push_back(
        {.table = table, .rows = rest.filter([=](std::size_t row) { return table_of(ids[row]) == table; })});
    rest = rest.filter([=](std::size_t row) { return table_of(ids[row]) != table; });
  }
  return groups;
}

}  // namespace sheaf
