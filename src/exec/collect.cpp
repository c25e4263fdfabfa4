#include "exec/sink_columns.h"

namespace sheaf {
namespace {

class CollectPlan final : public SinkPlan {
 public:
  explicit CollectPlan(std::vector<TypedSlot> columns) {
    for (TypedSlot& column : columns) {
      columns_.slots.push_back(column.slot);
      columns_.types.push_back(std::move(column.type));
    }
  }

  [[nodiscard]] std::unique_ptr<Sink> instantiate(Lane& lane, BridgeId /*bridge*/) const override {
    return std::make_unique<ChunkSink>(lane, columns_);
  }

  [[nodiscard]] std::shared_ptr<Bridge> finish(Execution& execution, BridgeId /*bridge*/,
                                               std::span<std::unique_ptr<Sink>> lanes) const override {
    auto rows = std::make_shared<RowsBridge>();
    rows->slots = columns_.slots;
    rows->chunks = merge_small_chunks(ChunkSink::merge(lanes), columns_.types, execution.work);
    return rows;
  }

 private:
  SinkColumns columns_;
};

}  // namespace

SinkPlanPtr make_collect(std::vector<TypedSlot> columns) { return std::make_unique<CollectPlan>(std::move(columns)); }

}  // namespace sheaf
