#include "plan/frame.h"

#include <algorithm>

namespace sheaf::planner {

bool is_streaming(const logical::Clause& clause) {
  if (const auto* optional = std::get_if<logical::Optional>(&clause)) return is_streaming(optional->body);
  return std::holds_alternative<logical::Match>(clause) || std::holds_alternative<logical::Filter>(clause) ||
         std::holds_alternative<logical::Let>(clause) || std::holds_alternative<logical::For>(clause) ||
         std::holds_alternative<logical::Call>(clause);
}

bool is_streaming(const logical::Clauses& clauses) {
  return std::ranges::all_of(clauses, [](const logical::Clause& clause) { return is_streaming(clause); });
}

Stream start_of_frame(Context& context, Frame& frame) {
  if (!frame.partitions) return Stream(context);
  std::vector<Slot> imports;
  for (const auto& [slot, bridge] : frame.constants) {
    if (bridge == frame.partitions->input) imports.push_back(slot);
  }
  return Stream::reading(context, frame, frame.partitions->input, imports, frame.outer_rows);
}

void restore_constants(Stream& stream, const SlotSet& needed) {
  if (stream.frame == nullptr || stream.frame->constants.empty()) return;
  const Frame& frame = *stream.frame;
  std::map<BridgeId, std::vector<Slot>> missing;
  for (const Slot slot : needed) {
    const auto constant = frame.constants.find(slot);
    if (constant != frame.constants.end() && !stream.is_bound(slot)) missing[constant->second].push_back(slot);
  }
  const double rows = stream.rows(root_level);
  for (const auto& [bridge, slots] : missing) {
    for (const Slot slot : slots) stream.bind({.slot = slot, .repeats = std::max(rows / frame.outer_rows, 1.0)});
    stream.emit(root_level, frame.partitions ? rows : 0, [&] {
      return Stage{.name = "Restore",
                   .detail = stream.context().names_of(slots),
                   .plan = make_operator(RestoreSpec{
                       .rows = bridge, .slots = typed(stream.context(), slots), .partitions = frame.partitions})};
    });
  }
}

void drop_answered(Stream& stream) {
  for (const BridgeId answered : stream.frame->answered) {
    stream.emit(root_level, stream.rows(root_level), [&] {
      return Stage{
          .name = "Unanswered",
          .plan = make_operator(UnansweredSpec{.partitions = *stream.frame->partitions, .answered = answered})};
    });
  }
}

std::vector<TypedSlot> typed(const Context& context, std::span<const Slot> slots) {
  std::vector<TypedSlot> columns;
  for (const Slot slot : slots) columns.push_back(context.typed(slot));
  return columns;
}

std::vector<Slot> with_row_number(const Stream& stream, std::span<const Slot> slots) {
  std::vector<Slot> all(slots.begin(), slots.end());
  if (stream.row_number()) all.push_back(*stream.row_number());
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

BridgeId collect(Stream& stream, std::span<const Slot> slots, bool parallel) {
  Context& context = stream.context();
  const BridgeId bridge = context.add_bridge();
  const double rows = stream.rows(root_level);
  stream.finish(bridge, make_collect(typed(context, slots)),
                {.name = "Collect", .detail = context.names_of(slots), .estimated_rows = rows},
                rows * 3 * static_cast<double>(slots.size()), parallel);
  return bridge;
}

Junction::Junction(Stream& stream) : frame_(*stream.frame), ordered_(stream.ordered) {
  if (stream.stage_count() == 0) return;
  slots_ = with_row_number(stream, view(stream.bound_slots()));
  stream.flatten(slots_, false);
  rows_ = stream.rows(root_level);
  bridge_ = stream.untouched ? *stream.untouched : collect(stream, slots_, true);
}

Stream Junction::resume(Context& context) const {
  if (!bridge_) return Stream(context);
  Stream stream = Stream::reading(context, frame_, *bridge_, slots_, rows_);
  stream.ordered = ordered_;
  return stream;
}

}  // namespace sheaf::planner
