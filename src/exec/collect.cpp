#include "exec/collect.h"

#include <iterator>

#include "exec/sink_columns.h"

namespace sheaf {
namespace {

class CollectPlan final : public SinkPlan {
 public:
  CollectPlan(std::vector<TypedSlot> columns, std::vector<Slot> slots, bool is_first)
      : slots_(std::move(slots)), is_first_(is_first) {
    for (TypedSlot& column : columns) {
      columns_.slots.push_back(column.slot);
      columns_.types.push_back(std::move(column.type));
    }
  }

  [[nodiscard]] std::unique_ptr<Sink> instantiate(Lane& lane, BridgeId /*bridge*/) const override {
    constexpr double share_of_memory = 0.5;
    return std::make_unique<ChunkSink>(lane, columns_, share_of_memory);
  }

  [[nodiscard]] std::shared_ptr<Bridge> finish(Execution& execution, BridgeId bridge,
                                               std::span<std::unique_ptr<Sink>> lanes) const override {
    StoredChunks chunks = ChunkSink::merge(lanes);
    if (!is_first_) {
      StoredChunks& earlier = execution.bridge<RowsBridge>(bridge).chunks;
      chunks.insert(chunks.begin(), std::move_iterator(earlier.begin()), std::move_iterator(earlier.end()));
    }
    auto rows = std::make_shared<RowsBridge>();
    rows->slots = slots_;
    rows->chunks = merge_small_chunks(std::move(chunks), columns_.types, execution.work);
    return rows;
  }

  [[nodiscard]] const SinkColumns* plain_columns() const {
    return is_first_ && slots_ == columns_.slots ? &columns_ : nullptr;
  }

 private:
  SinkColumns columns_;
  std::vector<Slot> slots_;
  bool is_first_;
};

class Repeat final : public Transform {
 public:
  Repeat(const RepeatSpec& spec, const Lane& /*lane*/) : count_(spec.count) {}

 private:
  void apply(Batch& batch) override {
    batch.scale(root_level, flatten(batch.columns[count_].vector, batch.levels[root_level].active)->values);
  }

  Slot count_;
};

}  // namespace

SinkPlanPtr make_collect(std::vector<TypedSlot> columns) {
  std::vector<Slot> slots;
  for (const TypedSlot& column : columns) slots.push_back(column.slot);
  return make_append(std::move(columns), std::move(slots), true);
}

SinkPlanPtr make_append(std::vector<TypedSlot> columns, std::vector<Slot> slots, bool is_first) {
  return std::make_unique<CollectPlan>(std::move(columns), std::move(slots), is_first);
}

const SinkColumns* collected_columns(const SinkPlan& sink) {
  const auto* collect = dynamic_cast<const CollectPlan*>(&sink);
  return collect != nullptr ? collect->plain_columns() : nullptr;
}

OperatorPlanPtr make_operator(RepeatSpec spec) { return plan_of<Repeat>(spec); }

}  // namespace sheaf
