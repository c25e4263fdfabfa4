#pragma once

#include <functional>

#include "function/kernel.h"

// What kernels that read or make lists share.

namespace sheaf {

/// The elements of the lists of some rows, side by side.
struct ElementRun {
  Selection rows;
  Row size = 0;
  Buffer places;  ///< For each element, its row in `ListRows::elements`.
  Buffer owners;  ///< For each element, the row of its list.
};

/// The lists of a vector, at the selected rows that are not null.
class ListRows {
 public:
  ListRows(const VectorPtr& lists, const Selection& rows)
      : rows_(not_null(lists, rows)), lists_(rows_.empty() ? Decoded() : decode(lists, rows_)), type_(lists->type) {}

  [[nodiscard]] const Selection& rows() const { return rows_; }
  ListRef operator[](std::size_t row) const { return lists_.at<ListRef>(row); }
  /// Flat. Only the rows that these lists cover need have meaning.
  [[nodiscard]] VectorPtr elements() const;
  [[nodiscard]] VectorPtr elements_of(const ElementRun& run) const;
  /// Visits all elements in order, in runs of whole lists that are small enough to stay in the cache. No run is empty.
  void for_each_run(const std::function<void(const ElementRun&)>& visit) const;

 private:
  Selection rows_;
  Decoded lists_;
  Type type_;
};

/// Throws if one vector cannot hold that many list elements.
void require_list_room(std::size_t elements);
/// The rows of a call at which no argument is null.
Selection rows_without_null(const KernelCall& call);
/// A flat result that is null at the call's rows outside `present`.
MutableVectorPtr start_result(const Type& type, const KernelCall& call, const Selection& present);
/// A vector whose row i is row `rows[i]` of `values`, without a copy.
VectorPtr pick_rows(const VectorPtr& values, const Buffer& rows, Row size);
/// A result that is row `places[row]` of `values` at the rows `found`, and null at the call's others.
VectorPtr pick_or_null(const VectorPtr& values, const Buffer& places, const Selection& found, const KernelCall& call);
/// Lists for the rows `present`, in order, and null at the call's others. `pick` appends the rows of `elements` that
/// make up one row's list.
VectorPtr make_picked_lists(const KernelCall& call, const Selection& present, const VectorPtr& elements,
                            const std::function<void(std::size_t row, Array<Row>& picked)>& pick);
/// For work that throws without telling which row failed. A data exception is recorded for the first, and all are null.
VectorPtr fail_together(const KernelCall& call, const Type& type, const std::function<VectorPtr()>& work);

}  // namespace sheaf
