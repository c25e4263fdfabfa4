#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/scheduler.h"
#include "collection/group_table.h"
#include "function/aggregate_accumulator.h"

namespace sheaf {

/// One lane's groups, with their aggregates so far. Without keys there is always exactly one group.
class Aggregation {
 public:
  explicit Aggregation(std::span<const KeyShape> keys);

  /// Calls are numbered in the order added, before any row is.
  void add_call(AggregateKind kind, bool distinct, const KeyShape& argument);

  /// Sets `groups[row]` for each selected row, adding the groups that are new.
  void assign_groups(std::span<const VectorPtr> keys, const Selection& rows, Row* groups);
  void add(std::size_t call, const VectorPtr& values, const Assignment& to);
  /// Of a call that is not DISTINCT.
  Accumulator& accumulator(std::size_t call) { return *calls_[call].accumulator; }

  [[nodiscard]] Row size() const { return groups_ ? groups_->size() : 1; }
  /// Groups and distinct values.
  [[nodiscard]] std::size_t held_rows() const;

  /// The keys, of which there are some, and then each call's saved states. Only `take_values` may follow.
  Chunk take_groups();
  /// Merges in rows of what `take_groups` gave.
  void restore(const Chunk& groups);
  /// Whether the call holds its distinct values back until the end.
  [[nodiscard]] bool keeps_values(std::size_t call) const { return calls_[call].pairs.has_value(); }
  /// Takes those values away, each after the `keys` of its group.
  Chunk take_values(std::size_t call, std::span<const VectorPtr> keys);
  /// Folds in rows of that form, none of which any lane will get again.
  void add_distinct(std::size_t call, const Chunk& values);

  /// The keys and then the results of the groups of all lanes, which are used up.
  ///
  /// A group belongs to the first lane that has it. The tables are only read, in parallel, to find that lane, so
  /// nothing is inserted or copied a second time.
  static std::vector<Chunk> finish(std::span<Aggregation* const> lanes, const WorkContext& work);

 private:
  struct Call {
    std::unique_ptr<Accumulator> accumulator;
    /// For DISTINCT, the values with their groups. They reach the accumulator once the lanes' repeats are known.
    std::optional<GroupTable> pairs;
    std::vector<VectorPtr> released_pairs;
    Selection unique_pairs;  ///< Those in no earlier lane.
  };
  /// Groups of this lane that belong to an earlier one.
  struct Handover {
    Aggregation* owner;
    Selection groups;
    Array<Row> owner_groups;  ///< By this lane's group.
  };

  void start_pairs(Call& call, const KeyShape& argument) const;
  void release_keys();
  void compare_with(Aggregation& earlier, const WorkContext& work);
  void add_unique_pairs(Call& call) const;

  std::optional<GroupTable> groups_;
  std::vector<Call> calls_;
  std::vector<VectorPtr> keys_;
  Selection own_groups_;  // Those in no earlier lane.
  std::vector<Handover> handovers_;
};

}  // namespace sheaf
