#pragma once

#include <string>
#include <vector>

#include "graph/snapshot.h"
#include "graph/table_groups.h"

namespace sheaf {

/// Reads the labels of elements whose tables may have label columns.
class LabelReader {
 public:
  LabelReader(TypeId kind, const GraphSchema& schema);

  // `elements` is flat. The results have meaning at the rows of `groups`, and are null where `elements` is.

  /// Sorted lists.
  [[nodiscard]] VectorPtr labels(const GraphSnapshot& graph, const Vector& elements, const TableGroups& groups) const;
  [[nodiscard]] VectorPtr has(const std::string& label, const GraphSnapshot& graph, const Vector& elements,
                              const TableGroups& groups) const;

 private:
  struct Column {
    std::string label;
    ColumnId id = 0;
  };
  struct Table {
    std::vector<std::string> labels;
    std::vector<Column> columns;
  };

  /// Sets `flags[r]` for each row of the group.
  void read_flags(const std::string& label, const GraphSnapshot& graph, const Vector& elements, const TableGroup& group,
                  std::uint8_t* flags) const;

  TypeId kind_;
  std::vector<Table> tables_;
};

}  // namespace sheaf
