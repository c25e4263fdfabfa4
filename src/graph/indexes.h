#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/writer.h"

namespace sheaf {

/// Whether the index is for elements of this kind, and some elements of the table may have its label.
bool concerns(const IndexDefinition& index, TypeId kind, const ElementTable& table);

/// The parts of `indexes` that a table with these labels and columns must have.
std::vector<IndexDescription> indexes_for(std::span<const IndexDefinition> indexes, TypeId kind,
                                          const ElementTable& table);

/// Gives a table the parts of `indexes` that its new columns call for. The parts that it has keep their places.
void add_indexes(std::span<const IndexDefinition> indexes, TableChange& change);

/// The columns that order the index: all but a label column.
std::span<const ColumnId> ordering_columns(const IndexDescription& index, const ElementTable& table);

/// Such as `Person(name, age)`.
std::string describe(const IndexDefinition& index);

}  // namespace sheaf
