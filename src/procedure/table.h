#pragma once

#include <span>
#include <vector>

#include "vector/builder.h"

namespace sheaf::procedure {

/// The rows of a TABLE variable, in the order in which they came.
class Table {
 public:
  /// `row` is a record.
  explicit Table(Type row);

  void append(std::span<const Value> row);
  void append(Chunk rows);
  [[nodiscard]] Row size() const { return size_; }
  /// A flat vector, which later changes leave as it is.
  VectorPtr records();

 private:
  struct Column {
    std::vector<VectorPtr> parts;
    VectorBuilder latest;
  };

  void count(Row rows);
  void close_latest();

  Type row_;
  std::vector<Column> columns_;
  Row size_ = 0;
};

/// One row: the list of all of `elements`, which is flat.
VectorPtr list_of(VectorPtr elements);

}  // namespace sheaf::procedure
