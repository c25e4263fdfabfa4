#include "graph/label_reader.h"

#include <algorithm>
#include <array>

#include "vector/builder.h"

namespace sheaf {

LabelReader::LabelReader(TypeId kind, const GraphSchema& schema) : kind_(kind) {
  for (const TableId id : schema.all_tables(kind)) {
    const ElementTable& table = schema.table(kind, id);
    tables_.push_back({.labels = table.labels, .columns = {}});
    for (ColumnId column = 0; column < table.columns.size(); ++column) {
      if (table.columns[column].is_label) tables_.back().columns.push_back({table.columns[column].name, column});
    }
  }
}

void LabelReader::read_flags(const std::string& label, const GraphSnapshot& graph, const Vector& elements,
                             const TableGroup& group, std::uint8_t* flags) const {
  const Table& table = tables_[group.table];
  const std::uint8_t usual = std::ranges::contains(table.labels, label) ? 1 : 0;
  const auto column = std::ranges::find(table.columns, label, &Column::label);
  if (column == table.columns.end()) return group.rows.for_each([&](std::size_t row) { flags[row] = usual; });
  const ElementRows rows{elements.data<ElementId>(), group.rows, elements.size, group.consecutive};
  const VectorPtr stored = flatten(graph.read_column(kind_, group.table, column->id, rows), group.rows);
  group.rows.for_each([&, values = stored->data<std::uint8_t>()](std::size_t row) {
    flags[row] = stored->is_null(row) ? usual : values[row];
  });
}

VectorPtr LabelReader::has(const std::string& label, const GraphSnapshot& graph, const Vector& elements,
                           const TableGroups& groups) const {
  const MutableVectorPtr flags = make_flat(TypeId::Bool, elements.size);
  flags->validity = elements.validity;
  for (const TableGroup& group : groups) read_flags(label, graph, elements, group, flags->data<std::uint8_t>());
  return flags;
}

VectorPtr LabelReader::labels(const GraphSnapshot& graph, const Vector& elements, const TableGroups& groups) const {
  // Each label column splits the rows of each set in two, so only the sets that occur are ever made.
  std::vector<std::vector<std::string>> sets(1);
  Buffer indices = Buffer::of<Row>(elements.size);
  Row* const set_of = indices.as<Row>();
  std::fill_n(set_of, elements.size, 0);
  Array<std::uint8_t> flags(elements.size);
  for (const TableGroup& group : groups) {
    group.rows.for_each([&](std::size_t row) { set_of[row] = static_cast<Row>(sets.size()); });
    sets.push_back(tables_[group.table].labels);
    for (const Column& column : tables_[group.table].columns) {
      read_flags(column.label, graph, elements, group, flags.data());
      std::vector<std::array<Row, 2>> successors(sets.size());
      group.rows.for_each([&](std::size_t row) {
        Row& next = successors[set_of[row]][flags[row]];
        if (next == 0) {
          std::vector<std::string> set = sets[set_of[row]];
          std::erase(set, column.label);
          if (flags[row] != 0) set.insert(std::ranges::lower_bound(set, column.label), column.label);
          next = static_cast<Row>(sets.size());
          sets.push_back(std::move(set));
        }
        set_of[row] = next;
      });
    }
  }
  VectorBuilder lists(Type::list(TypeId::String));
  lists.append_nulls(1);
  for (std::size_t i = 1; i < sets.size(); ++i) lists.append(List(sets[i].begin(), sets[i].end()));
  return make_dictionary(lists.finish(), std::move(indices), elements.size);
}

}  // namespace sheaf
