#include "graph/schema.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <numeric>

namespace sheaf {
namespace {

std::optional<ColumnId> find_named(const std::vector<PropertyColumn>& columns, std::string_view name, bool is_label) {
  const auto found = std::ranges::find_if(
      columns, [&](const PropertyColumn& column) { return column.name == name && column.is_label == is_label; });
  if (found == columns.end()) return std::nullopt;
  return static_cast<ColumnId>(found - columns.begin());
}

}  // namespace

std::optional<ColumnId> ElementTable::find_column(std::string_view name) const {
  return find_named(columns, name, false);
}

std::optional<ColumnId> ElementTable::find_label_column(std::string_view label) const {
  return find_named(columns, label, true);
}

bool ElementTable::has_label_columns() const { return std::ranges::any_of(columns, &PropertyColumn::is_label); }

bool ElementTable::has_label(std::string_view label) const { return std::ranges::contains(labels, label); }

std::string ElementTable::name() const { return fmt::format("{}", fmt::join(labels, "&")); }

TableSet GraphSchema::all_tables(TypeId kind) const {
  TableSet tables(kind == TypeId::Node ? nodes.size() : edges.size());
  std::ranges::iota(tables, 0);
  return tables;
}

TableSet intersect(const TableSet& left, const TableSet& right) {
  TableSet both;
  std::ranges::set_intersection(left, right, std::back_inserter(both));
  return both;
}

bool contains(const TableSet& tables, TableId table) { return std::ranges::binary_search(tables, table); }

}  // namespace sheaf
