#include "graph/indexes.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace sheaf {

bool concerns(const IndexDefinition& index, TypeId kind, const ElementTable& table) {
  return (index.kind == kind || index.kind == TypeId::Any) &&
         (table.has_label(index.label) || table.find_label_column(index.label));
}

std::vector<IndexDescription> indexes_for(std::span<const IndexDefinition> indexes, TypeId kind,
                                          const ElementTable& table) {
  std::vector<IndexDescription> parts;
  for (const IndexDefinition& index : indexes) {
    if (!concerns(index, kind, table)) continue;
    IndexDescription part{.name = index.name, .unique = index.unique};
    for (const std::string& property : index.properties) {
      if (const auto column = table.find_column(property)) part.columns.push_back(*column);
    }
    if (part.columns.size() < index.properties.size()) continue;
    // Gaining the label can break a unique index as a new value can.
    if (const auto label = table.find_label_column(index.label); label && index.unique) part.columns.push_back(*label);
    parts.push_back(std::move(part));
  }
  return parts;
}

void add_indexes(std::span<const IndexDefinition> indexes, TableChange& change) {
  if (indexes.empty()) return;
  ElementTable table{.labels = change.labels};
  for (const TableChange::Column& column : change.columns) table.columns.push_back(column.definition);
  for (IndexDescription& part : indexes_for(indexes, change.kind, table)) {
    const auto known = std::ranges::find(change.indexes, part.name, &IndexDescription::name);
    (known != change.indexes.end() ? *known : change.indexes.emplace_back()) = std::move(part);
  }
}

std::span<const ColumnId> ordering_columns(const IndexDescription& index, const ElementTable& table) {
  return std::span(index.columns).first(index.columns.size() - (table.columns[index.columns.back()].is_label ? 1 : 0));
}

std::string describe(const IndexDefinition& index) {
  return fmt::format("{}({})", index.label, fmt::join(index.properties, ", "));
}

}  // namespace sheaf
