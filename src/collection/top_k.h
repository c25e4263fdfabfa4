#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/scheduler.h"
#include "collection/sort_key.h"
#include "vector/builder.h"

namespace sheaf {

enum class Ties : std::uint8_t { Keep, Drop };

/// The selected rows that sort before `bound`, which is null or of the vector's type.
Selection rows_before(const VectorPtr& vector, const Selection& rows, const Value& bound, const OrderBy& order,
                      Ties ties);

/// One lane's candidates for the first `limit` rows of a sort. It holds about twice that many at most.
class TopK {
 public:
  /// `order` must outlive it. `limit` is not 0.
  TopK(std::span<const Type> types, std::span<const OrderBy> order, Row limit);

  /// Morsels never fall. Returns whether `bound()` changed.
  bool add(std::span<const VectorPtr> columns, const Selection& rows, std::uint64_t morsel, const WorkContext& work);
  /// The keys of a row that `limit - 1` others precede. Empty until there is one.
  [[nodiscard]] std::span<const Value> bound() const { return bound_; }

  /// Hands over the candidates. Those that tie are in order of arrival. One more column holds their morsels.
  Chunk release();

 private:
  [[nodiscard]] Selection before_bound(std::span<const VectorPtr> columns, Selection rows) const;
  [[nodiscard]] Array<Row> best_of(std::span<const VectorPtr> columns, const Selection& rows,
                                   const WorkContext& work) const;
  void reduce(const WorkContext& work);

  std::span<const OrderBy> order_;
  Row limit_;
  std::vector<VectorBuilder> columns_;
  Array<std::uint64_t> morsels_;
  std::vector<Value> bound_;
};

}  // namespace sheaf
