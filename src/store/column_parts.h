#pragma once

#include <algorithm>
#include <vector>

#include "collection/tasks.h"
#include "graph/snapshot.h"
#include "store/scratch.h"

namespace sheaf {

/// What every step of a load works with.
struct LoadContext {
  const WorkContext& work;
  Scratch& scratch;
};

/// A column on its way to a segment: vectors of one type, one after another, in which all rows have meaning.
class ColumnParts {
 public:
  explicit ColumnParts(Type type) : type_(std::move(type)) {}

  void add(VectorPtr vector) {
    if (vector->size == 0) return;
    if (vector->size >= no_row - rows()) {
      throw Error(status::limit_exceeded, "a column or its lists may hold at most 4,294,967,294 values");
    }
    firsts_.push_back(rows() + vector->size);
    vectors_.push_back(std::move(vector));
  }

  [[nodiscard]] const Type& type() const { return type_; }
  [[nodiscard]] Row rows() const { return firsts_.back(); }
  [[nodiscard]] std::size_t count() const { return vectors_.size(); }
  [[nodiscard]] const VectorPtr& vector(std::size_t part) const { return vectors_[part]; }
  [[nodiscard]] Row first_row(std::size_t part) const { return firsts_[part]; }

  [[nodiscard]] Value value(Row row) const {
    const std::size_t part = std::ranges::upper_bound(firsts_, row) - firsts_.begin() - 1;
    return value_at(*vectors_[part], row - firsts_[part]);
  }

  /// Calls `body(part)` for every part, in parallel.
  void for_each(const WorkContext& work, const std::function<void(std::size_t)>& body) const {
    run_tasks(work, count(), rows(), body);
  }

 private:
  Type type_;
  std::vector<VectorPtr> vectors_;
  std::vector<Row> firsts_{0};
};

/// Rows in one task of a pass over an array.
inline constexpr std::size_t rows_per_range = std::size_t{1} << 15U;

constexpr std::size_t range_count(std::size_t rows) { return (rows + rows_per_range - 1) / rows_per_range; }

/// Calls `body(begin, end)`, in parallel, for ranges that start at the multiples of `rows_per_range`.
inline void for_each_range(const WorkContext& work, std::size_t rows,
                           const std::function<void(std::size_t, std::size_t)>& body) {
  run_tasks(work, range_count(rows), rows,
            [&](std::size_t index) { body(index * rows_per_range, std::min(rows, (index + 1) * rows_per_range)); });
}

}  // namespace sheaf
