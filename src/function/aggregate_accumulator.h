#pragma once

#include <memory>

#include "function/aggregate.h"
#include "vector/vector.h"
#include "vector/weight.h"

namespace sheaf {

/// Which rows go to which groups. The arrays are indexed by row.
struct Assignment {
  Selection rows;
  const Row* groups = nullptr;      ///< Null sends every row to group 0.
  const Weight* weights = nullptr;  ///< Null when all are 1.
  bool long_runs = false;           ///< A hint that neighbouring rows mostly share their group.
};

/// The states of one aggregate call for groups numbered from 0.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  /// Adds empty groups up to this number.
  virtual void resize(Row groups) = 0;
  /// Folds in the assigned rows of `values` that are not null. Without `values`, a count counts them all.
  virtual void add(const VectorPtr& values, Assignment to) = 0;
  /// Folds in, for each assigned row, group `sources[row]` of an accumulator of the same call, or group `row` if
  /// `sources` is null. For a list, that group is always `row` and weights are absent.
  virtual void merge(const Accumulator& other, const Row* sources, const Assignment& to) = 0;
  /// One row for each selected group. Only these can overflow. Nothing may follow this call.
  virtual VectorPtr finish(const Selection& groups) = 0;

  /// The states of all its `groups`, a row for each. Nothing may follow this call.
  virtual VectorPtr save(Row groups) = 0;
  /// Merges in the assigned rows, which have no weights, of a flat vector of states that the same call saved.
  virtual void restore(const VectorPtr& states, const Assignment& to) = 0;
};

std::unique_ptr<Accumulator> make_accumulator(AggregateKind kind, const Type& argument);

}  // namespace sheaf
