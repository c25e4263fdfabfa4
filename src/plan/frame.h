#pragma once

#include <map>
#include <optional>
#include <vector>

#include "exec/partition.h"
#include "plan/stream.h"

namespace sheaf::planner {

/// Pipelines that run one after another: those of a query, or those that an Apply operator runs.
struct Frame {
  std::vector<Pipeline> pipelines;
  std::vector<PlanLine> lines;
  double cost = 0;
  std::optional<Partitions> partitions;  ///< Absent if it runs only once.
  double outer_rows = 1;
  /// The RowsBridge that has each constant, for each partition.
  std::map<Slot, BridgeId> constants;
  /// Within an arm of OTHERWISE, the partitions that have a row in one of these take no part.
  std::vector<BridgeId> answered;
};

/// Whether the clauses keep nothing from one row to the next, and so need no pipeline of their own.
bool is_streaming(const logical::Clause& clause);
bool is_streaming(const logical::Clauses& clauses);

/// One row, or one for each partition.
Stream start_of_frame(Context& context, Frame& frame);
/// Binds the constants among `needed` that the stream lacks.
void restore_constants(Stream& stream, const SlotSet& needed);
/// Drops the rows of the partitions that an earlier arm of OTHERWISE has answered.
void drop_answered(Stream& stream);

std::vector<TypedSlot> typed(const Context& context, std::span<const Slot> slots);
/// Sorted and without repeats, and with the stream's row number if it has one.
std::vector<Slot> with_row_number(const Stream& stream, std::span<const Slot> slots);

/// Ends the stream, which is flat, in a RowsBridge of just those slots.
BridgeId collect(Stream& stream, std::span<const Slot> slots, bool parallel);

/// The rows of a stream that has ended, from which others may go on.
class Junction {
 public:
  explicit Junction(Stream& stream);
  [[nodiscard]] Stream resume(Context& context) const;

 private:
  Frame& frame_;
  std::optional<BridgeId> bridge_;  // Absent for one row without columns.
  std::vector<Slot> slots_;
  double rows_ = 1;
  bool ordered_;
};

}  // namespace sheaf::planner
