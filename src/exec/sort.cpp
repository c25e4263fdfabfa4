#include "collection/sort.h"

#include <atomic>
#include <mutex>

#include "collection/tasks.h"
#include "collection/top_k.h"
#include "exec/sort_sink.h"
#include "vector/order.h"

namespace sheaf {
namespace {

struct SortBridge final : SortProgress {
  bool is_top_k = false;
  std::mutex mutex;
  Value threshold;                        ///< A first key that enough rows are known to match or beat.
  std::atomic<std::uint64_t> version{0};  ///< Of `threshold`; 0 while there is none.

  void tighten(const Value& bound, const OrderBy& order) {
    const std::scoped_lock lock(mutex);
    if (version.load(std::memory_order_relaxed) != 0 && !sorts_before(bound, threshold, order)) return;
    threshold = bound;
    version.fetch_add(1, std::memory_order_relaxed);
  }

 private:
  static bool sorts_before(const Value& left, const Value& right, const OrderBy& order) {
    if (left.is_null() || right.is_null())
      return left.is_null() != right.is_null() && left.is_null() == order.nulls_first;
    return order.descending ? compare_values(right, left) < 0 : compare_values(left, right) < 0;
  }
};

/// One lane's copy of the shared threshold.
class Threshold {
 public:
  Threshold(SortBridge& shared, OrderBy order) : shared_(shared), order_(order) {}

  /// The rows that can still be among the first.
  Selection filter(const VectorPtr& first_key, const Selection& rows) {
    if (shared_.version.load(std::memory_order_relaxed) != version_) {
      const std::scoped_lock lock(shared_.mutex);
      value_ = shared_.threshold;
      version_ = shared_.version.load(std::memory_order_relaxed);
    }
    return version_ == 0 ? rows : rows_before(first_key, rows, value_, order_, Ties::Keep);
  }

 private:
  SortBridge& shared_;
  OrderBy order_;
  Value value_;
  std::uint64_t version_ = 0;
};

class TopKSink final : public Sink {
 public:
  TopKSink(const Lane& lane, SortBridge& shared, const SinkColumns& columns, std::span<const OrderBy> order)
      : lane_(lane),
        shared_(shared),
        columns_(columns),
        first_key_(order[0]),
        threshold_(shared, order[0]),
        top_(columns.types, order, static_cast<Row>(shared.page.end)) {}

  void consume(Batch&& input) override {
    if (shared_.page.begin == shared_.page.end) return;
    const Vectors vectors = columns_.read(input);
    const Selection rows = threshold_.filter(vectors[first_key_.column], input.levels[root_level].active);
    if (top_.add(vectors, rows, lane_.morsel, lane_.execution.work)) shared_.tighten(top_.bound()[0], first_key_);
  }

  Chunk release() { return top_.release(); }

 private:
  const Lane& lane_;
  SortBridge& shared_;
  const SinkColumns& columns_;
  OrderBy first_key_;
  Threshold threshold_;
  TopK top_;
};

class SortPlan final : public SinkPlan {
 public:
  SortPlan(const std::vector<SortColumn>& keys, const std::vector<TypedSlot>& payload, PageBounds page)
      : page_(std::move(page)) {
    check(!keys.empty(), "a sort needs a key");
    for (const SortColumn& key : keys) {
      order_.push_back(
          {.column = columns_.include(key.input), .descending = key.descending, .nulls_first = key.nulls_first});
    }
    for (const TypedSlot& column : payload) {
      payload_slots_.push_back(column.slot);
      payload_.push_back(columns_.include(column));
    }
  }

  [[nodiscard]] std::shared_ptr<Bridge> prepare(Execution& execution) const override {
    auto shared = std::make_shared<SortBridge>();
    shared->page = evaluate_page(page_, execution.parameters);
    shared->is_top_k = shared->page.end <= largest_top_k(execution);
    return shared;
  }

  [[nodiscard]] std::unique_ptr<Sink> instantiate(Lane& lane, BridgeId bridge) const override {
    auto& shared = lane.execution.bridge<SortBridge>(bridge);
    if (shared.is_top_k) return std::make_unique<TopKSink>(lane, shared, columns_, order_);
    return std::make_unique<SortSink>(lane, columns_, order_, shared);
  }

  [[nodiscard]] std::shared_ptr<Bridge> finish(Execution& execution, BridgeId bridge,
                                               std::span<std::unique_ptr<Sink>> lanes) const override {
    const auto& shared = execution.bridge<SortBridge>(bridge);
    const WorkContext& work = execution.work;
    auto result = std::make_shared<RowsBridge>();
    result->slots = payload_slots_;
    if (!shared.is_top_k && SortSink::has_runs(lanes)) {
      result->chunks = SortSink::merge_runs(lanes, payload_);
      return result;
    }
    std::vector<OrderBy> order = order_;
    const Chunk all = shared.is_top_k ? merge_candidates(lanes, order, work)
                                      : concatenate(load_all(ChunkSink::merge(lanes)), columns_.types, work);
    const auto place = [&](std::uint64_t wanted) {
      return static_cast<Row>(std::min<std::uint64_t>(wanted, all.size));
    };
    result->chunks =
        gather_payload(all, sorted_rows(all, order, place(shared.page.begin), place(shared.page.end), work), work);
    return result;
  }

 private:
  /// A top-k cannot spill, and each lane holds several times its rows.
  [[nodiscard]] std::uint64_t largest_top_k(const Execution& execution) const {
    constexpr std::uint64_t always = 1024;
    // Beyond this, selecting as rows arrive costs more than one partial sort at the end.
    constexpr std::uint64_t most = std::uint64_t{1} << 22U;
    constexpr std::size_t bytes_per_value = 256;
    if (execution.spill == nullptr) return most;
    const std::size_t bytes = MemoryBudget::current()->limit() / execution.threads;
    return std::clamp<std::uint64_t>(bytes / (bytes_per_value * (columns_.types.size() + 1)), always, most);
  }

  /// Extends `order` so that ties between lanes go to the earlier morsel.
  Chunk merge_candidates(std::span<std::unique_ptr<Sink>> lanes, std::vector<OrderBy>& order,
                         const WorkContext& work) const {
    if (lanes.size() == 1) return static_cast<TopKSink&>(*lanes[0]).release();
    std::vector<Chunk> chunks;
    for (const auto& lane : lanes) chunks.push_back(static_cast<TopKSink&>(*lane).release());
    std::erase_if(chunks, [](const Chunk& chunk) { return chunk.size == 0; });
    std::vector<Type> types = columns_.types;
    order.push_back({.column = types.size()});
    types.emplace_back(TypeId::Int64);
    return concatenate(chunks, types, work);
  }

  [[nodiscard]] StoredChunks gather_payload(const Chunk& all, std::span<const Row> rows,
                                            const WorkContext& work) const {
    constexpr std::size_t chunk_rows = std::size_t{1} << 16U;
    std::vector<Chunk> chunks((rows.size() + chunk_rows - 1) / chunk_rows);
    run_tasks(work, chunks.size(), rows.size(), [&](std::size_t index) {
      const auto part = rows.subspan(index * chunk_rows, std::min(chunk_rows, rows.size() - (index * chunk_rows)));
      Chunk& chunk = chunks[index];
      chunk.size = static_cast<Row>(part.size());
      chunk.columns.reserve(payload_.size());
      for (const std::size_t column : payload_) chunk.columns.push_back(gather(all.columns[column], part));
    });
    return in_memory(std::move(chunks));
  }

  SinkColumns columns_;
  std::vector<OrderBy> order_;
  std::vector<std::size_t> payload_;  // Places in `columns_`.
  std::vector<Slot> payload_slots_;
  PageBounds page_;
};

struct ThresholdSpec {
  BridgeId sort;
  SortColumn key;
};

class ThresholdFilter final : public Transform {
 public:
  ThresholdFilter(const ThresholdSpec& spec, const Lane& lane)
      : slot_(spec.key.input.slot),
        threshold_(lane.execution.bridge<SortBridge>(spec.sort),
                   {.descending = spec.key.descending, .nulls_first = spec.key.nulls_first}) {}

 private:
  void apply(Batch& batch) override {
    const Column& key = batch.columns[slot_];
    const Selection& active = batch.levels[key.level].active;
    Selection kept = threshold_.filter(key.vector, active);
    if (kept.size() < active.size()) batch.restrict(key.level, std::move(kept));
  }

  Slot slot_;
  Threshold threshold_;
};

}  // namespace

SinkPlanPtr make_sort(std::vector<SortColumn> keys, std::vector<TypedSlot> payload, PageBounds page) {
  return std::make_unique<SortPlan>(std::move(keys), std::move(payload), std::move(page));
}

OperatorPlanPtr make_threshold_filter(BridgeId sort, SortColumn first_key) {
  return plan_of<ThresholdFilter>(ThresholdSpec{.sort = sort, .key = std::move(first_key)});
}

}  // namespace sheaf
