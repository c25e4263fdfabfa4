#include "graph/table_groups.h"

namespace sheaf {
namespace {

struct Spread {
  ElementId from_first = 0;  // The bits in which some element differs from the first.
  ElementId from_run = 0;    // Zero if the elements count up from the first as the rows do.
};

SHEAF_VECTORIZED Spread measure_range(const ElementId* ids, std::size_t begin, std::size_t end) {
  const ElementId first = ids[begin];
  ElementId from_first = 0;
  ElementId from_run = 0;
  for (std::size_t row = begin; row < end; ++row) {
    from_first |= ids[row] ^ first;
    from_run |= ids[row] ^ (first - begin + row);
  }
  return {.from_first = from_first, .from_run = from_run};
}

Spread measure_spread(const ElementId* ids, const Selection& rows) {
  if (rows.is_dense()) return measure_range(ids, rows.begin_row(), rows.end_row());
  const Row* list = rows.rows();
  const ElementId first = ids[list[0]];
  // The rows in between mean nothing, but mostly they are in the same table, and whole registers are quicker.
  constexpr Row sparse = 4;
  const bool worth_trying = rows.end_row() - list[0] <= sparse * rows.size();
  if (worth_trying) {
    const Spread spread = measure_range(ids, list[0], rows.end_row());
    if (table_of(spread.from_first) == 0) return spread;
  }
  ElementId from_first = 0;
#pragma GCC unroll 4
  for (Row i = 0; i < rows.size(); ++i) from_first |= ids[list[i]] ^ first;
  return {.from_first = from_first, .from_run = 1};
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
      const bool is_run = spread.from_run == 0;
      groups.push_back({.table = table,
                        .rows = rest,
                        .within_run = is_run && groups.empty() && !flat->validity,
                        .consecutive = is_run && rest.is_dense()});
      break;
    }
    groups.push_back(
        {.table = table, .rows = rest.filter([=](std::size_t row) { return table_of(ids[row]) == table; })});
    rest = rest.filter([=](std::size_t row) { return table_of(ids[row]) != table; });
  }
  return groups;
}

}  // namespace sheaf
