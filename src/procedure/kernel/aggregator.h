#pragma once

#include <memory>

#include "base/scheduler.h"
#include "procedure/kernel/entry_codec.h"
#include "procedure/kernel/reads.h"

namespace sheaf::procedure {

/// The states of one aggregator, one in each cell. Threads may change it together if they keep to different cells.
class Aggregator {
 public:
  virtual ~Aggregator() = default;

  /// Makes `copy`, which is null or an earlier copy, hold the same states.
  virtual void copy_to(std::unique_ptr<Aggregator>& copy, const WorkContext& work) const = 0;

  /// The cells are not fit to be read until they are settled.
  virtual void combine(const Updates& updates) = 0;
  virtual void settle(const Updates& /*updates*/) {}
  [[nodiscard]] virtual bool needs_settling() const { return false; }
  virtual void clear(Cells cells, std::size_t count) = 0;

  /// What `kind` gives for the cell of each selected row. `key` is the argument of a method that has one. The result
  /// may be a view, which shows later changes.
  [[nodiscard]] virtual VectorPtr read(ReadKind kind, Cells cells, const VectorPtr& key, const Selection& rows,
                                       Row size) const = 0;

  /// Whether it is known that no cell has taken an entry yet.
  [[nodiscard]] virtual bool is_untouched() const { return false; }

  // Only for plain aggregators.

  virtual void assign(const Updates& /*updates*/) { fail_internally("only a plain aggregator is assigned"); }
  /// All the entries, combined. There is at least one.
  [[nodiscard]] virtual Word reduce(const Updates& /*updates*/) const { fail_internally("not a plain aggregator"); }
  /// By cell, as a flat vector holds them.
  [[nodiscard]] virtual const void* values() const { return nullptr; }
};

/// plain_aggregator.cpp. An average is one of these too, though it has no start and only the calls common to all.
std::unique_ptr<Aggregator> make_plain_aggregator(const AggregatorType& type, Cell cells, Word start,
                                                  const WorkContext& work);
/// collection_aggregator.cpp. `codec` outlives it.
std::unique_ptr<Aggregator> make_collection_aggregator(EntryCodec& codec, Cell cells);

/// The selected rows of a vector whose row r is element `cells[r]` of `values`. It shares `values` where it can.
VectorPtr read_cells(const Type& type, const Buffer& values, Cells cells, const Selection& rows, Row size);
/// A vector of `size` rows in which the rows `present` are the rows of `packed`, in order, and the other `rows` null.
VectorPtr spread_rows(const VectorPtr& packed, const Selection& present, const Selection& rows, Row size);

}  // namespace sheaf::procedure
