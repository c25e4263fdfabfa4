#pragma once

#include <optional>
#include <span>
#include <vector>

#include "collection/aggregation.h"
#include "collection/hash_partitions.h"

namespace sheaf {

/// One lane's Aggregation, which moves to temporary files and starts afresh whenever memory runs short.
///
/// Groups leave with their partial states, divided by the hash of their keys, and each part is merged by itself at the
/// end. The values of a DISTINCT call are divided by their own hash too, so that one group may have any number.
class SpillingAggregation {
 public:
  struct Call {
    AggregateKind kind;
    bool distinct;
    KeyShape argument;
  };
  struct Shape {
    std::vector<KeyShape> keys;
    std::vector<Call> calls;
  };

  /// Without a `space` it never spills.
  SpillingAggregation(Shape shape, SpillSpace* space);

  /// Valid until the next spill.
  Aggregation& groups() { return *groups_; }
  void spill_if_short() {
    if (pressure_.is_high() && groups_->held_rows() > 1) spill();
  }

  /// As Aggregation::finish.
  static StoredChunks finish(std::span<SpillingAggregation* const> lanes, const WorkContext& work);

 private:
  /// A list without keys gains nothing, as all of it ends in memory.
  [[nodiscard]] bool spills_values(std::size_t call) const;
  /// How many leading columns of a call's keys and values decide their part.
  [[nodiscard]] std::size_t dividing_columns(std::size_t call) const;
  void spill();
  void take_spilled_from(SpillingAggregation& other);
  /// Returns the lanes that the distinct values went to.
  std::vector<SpillingAggregation> fold_distinct_values(const WorkContext& work);
  StoredChunks merge_groups(const WorkContext& work);

  Shape shape_;
  SpillSpace* space_;
  Pressure pressure_;
  std::optional<Aggregation> groups_;
  /// Empty until the first spill. For each call the keys with its distinct values, and then the keys with the states.
  std::vector<HashPartitions> spilled_;
};

}  // namespace sheaf
