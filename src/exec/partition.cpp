#include "exec/partition.h"

#include <algorithm>
#include <numeric>

#include "collection/sort.h"
#include "exec/sort_sink.h"
#include "vector/typed_order.h"

namespace sheaf {
namespace {

Row count_of(const Partitions& partitions, const Execution& execution) {
  return execution.bridge<RowsBridge>(partitions.input).chunks[0].size();
}

std::size_t column_of(const RowsBridge& rows, Slot slot) {
  return static_cast<std::size_t>(std::ranges::find(rows.slots, slot) - rows.slots.begin());
}

/// The row of `rows` that each partition has, or `no_row`.
Array<Row> rows_by_partition(const RowsBridge& rows, const Partitions& partitions, const Execution& execution) {
  Array<Row> found(count_of(partitions, execution), no_row);
  const std::size_t column = column_of(rows, partitions.row_number);
  Row row = 0;
  for (const StoredChunk& chunk : rows.chunks) {
    const VectorPtr numbers = flatten(chunk.column(column));
    for (const std::size_t partition : std::span(numbers->data<std::size_t>(), chunk.size())) found[partition] = row++;
  }
  return found;
}

VectorPtr row_numbers(const Batch& batch, const Partitions& partitions) {
  return flatten(batch.columns[partitions.row_number].vector, batch.levels[root_level].active);
}

/// `look_up` of the number of each active root row.
template <class LookUp>
Buffer indices_by_row(const Batch& batch, const Partitions& partitions, LookUp look_up) {
  const Level& root = batch.levels[root_level];
  const VectorPtr numbers = row_numbers(batch, partitions);
  Buffer indices = Buffer::of<Row>(root.size);
  root.active.for_each([&, out = indices.as<Row>(), in = numbers->data<std::size_t>()](std::size_t row) {
    out[row] = look_up(in[row]);
  });
  return indices;
}

class Restore final : public Transform {
 public:
  Restore(const RestoreSpec& spec, const Lane& lane) : spec_(spec) {
    const auto& rows = lane.execution.bridge<RowsBridge>(spec.rows);
    if (spec.partitions) rows_ = rows_by_partition(rows, *spec.partitions, lane.execution);
    for (const TypedSlot& wanted : spec.slots) {
      const std::size_t column = column_of(rows, wanted.slot);
      std::vector<Chunk> parts;
      for (const StoredChunk& chunk : rows.chunks) {
        parts.push_back({.size = chunk.size(), .columns = {chunk.column(column)}});
      }
      values_.push_back(flatten(concatenate(parts, {&wanted.type, 1}, lane.execution.work).columns[0]));
    }
  }

 private:
  void apply(Batch& batch) override {
    const Row size = batch.levels[root_level].size;
    Buffer indices;
    if (values_[0]->size > 1) {
      indices = indices_by_row(batch, *spec_.partitions, [&](std::size_t partition) { return rows_[partition]; });
    }
    for (std::size_t i = 0; i < values_.size(); ++i) {
      batch.columns[spec_.slots[i].slot] = {.vector = indices ? make_dictionary(values_[i], indices, size)
                                                              : make_constant(values_[i], size)};
    }
  }

  const RestoreSpec& spec_;
  Array<Row> rows_;
  Vectors values_;
};

class Unanswered final : public Transform {
 public:
  Unanswered(const UnansweredSpec& spec, const Lane& lane)
      : spec_(spec),
        answers_(rows_by_partition(lane.execution.bridge<RowsBridge>(spec.answered), spec.partitions, lane.execution)) {
  }

 private:
  void apply(Batch& batch) override {
    const VectorPtr numbers = row_numbers(batch, spec_.partitions);
    batch.restrict(root_level,
                   batch.levels[root_level].active.filter([&, in = numbers->data<std::size_t>()](std::size_t row) {
                     return answers_[in[row]] == no_row;
                   }));
  }

  const UnansweredSpec& spec_;
  Array<Row> answers_;
};

class TotalsPlan final : public SinkPlan {
 public:
  TotalsPlan(Partitions partitions, std::vector<AggregateSpec> calls)
      : partitions_(partitions),
        grouped_(make_aggregate({{.input = {partitions.row_number, TypeId::Int64}, .output = partitions.row_number}},
                                calls)),
        ungrouped_(make_aggregate({}, std::move(calls))) {}

  [[nodiscard]] std::unique_ptr<Sink> instantiate(Lane& lane, BridgeId bridge) const override {
    return grouped_->instantiate(lane, bridge);
  }

  [[nodiscard]] std::shared_ptr<Bridge> finish(Execution& execution, BridgeId bridge,
                                               std::span<std::unique_ptr<Sink>> lanes) const override {
    std::shared_ptr<Bridge> result = grouped_->finish(execution, bridge, lanes);
    auto& rows = static_cast<RowsBridge&>(*result);
    const Array<Row> groups = rows_by_partition(rows, partitions_, execution);
    const Selection missing = Selection::all(static_cast<Row>(groups.size())).filter([&](std::size_t partition) {
      return groups[partition] == no_row;
    });
    if (missing.empty()) return result;

    auto numbers = make_flat(TypeId::Int64, missing.size());
    for (Row i = 0; i < missing.size(); ++i) numbers->data<std::int64_t>()[i] = missing[i];
    Chunk filler{.size = missing.size(), .columns = {std::move(numbers)}};
    const Chunk totals = totals_of_nothing(execution, bridge);
    for (const VectorPtr& total : totals.columns) filler.columns.push_back(make_constant(flatten(total), filler.size));
    rows.chunks.emplace_back(std::move(filler));
    return result;
  }

 private:
  Chunk totals_of_nothing(Execution& execution, BridgeId bridge) const {
    Morsels morsels;
    Lane lane{.execution = execution, .morsels = morsels};
    std::unique_ptr<Sink> sink = ungrouped_->instantiate(lane, bridge);
    return static_cast<RowsBridge&>(*ungrouped_->finish(execution, bridge, {&sink, 1})).chunks[0].load();
  }

  Partitions partitions_;
  SinkPlanPtr grouped_;
  SinkPlanPtr ungrouped_;
};

/// An integer that never orders two values the wrong way, though it may make them tie.
std::int64_t rank_of(auto number) { return ordinal(number); }
std::int64_t rank_of(const StringView& text) {
  const std::string_view bytes = text.view();
  std::int64_t rank = 0;
  for (std::size_t i = 0; i < 7; ++i)
    rank = (rank << 8) | (i < bytes.size() ? static_cast<unsigned char>(bytes[i]) : 0);
  return rank;
}

/// Keeps only the rows that may be among the first `limit` of their partition, as their first key tells.
class CandidateSink final : public SortSink {
 public:
  CandidateSink(const Lane& lane, const SinkColumns& columns, std::span<const OrderBy> order, SortProgress& shared,
                Row partitions, Row limit)
      : SortSink(lane, columns, order, shared),
        row_number_(order[0].column),
        key_(order[1]),
        limit_(limit),
        sizes_(partitions, 0),
        bounds_(partitions, std::numeric_limits<std::int64_t>::max()),
        heaps_(std::size_t{partitions} * limit) {}

 private:
  [[nodiscard]] Selection wanted(const Vectors& vectors, const Selection& rows) const override {
    rank(vectors[key_.column], rows);
    const VectorPtr numbers = flatten(vectors[row_number_], rows);
    const auto* partitions = numbers->data<std::size_t>();
    rows.for_each([&](std::size_t row) {
      if (ranks_[row] < bounds_[partitions[row]]) offer(partitions[row], ranks_[row]);
    });
    return rows.filter([&](std::size_t row) { return ranks_[row] <= bounds_[partitions[row]]; });
  }

  void rank(const VectorPtr& keys, const Selection& rows) const {
    using Limits = std::numeric_limits<std::int64_t>;
    const Decoded values = decode(keys, rows);
    const std::int64_t of_null = key_.nulls_first ? Limits::min() : Limits::max();
    const std::int64_t flip = key_.descending ? -1 : 0;
    ranks_.resize(rows.end_row());
    dispatch_primitive(keys->type.id(), [&]<class T>(T /*tag*/) {
      rows.for_each(
          [&](std::size_t row) { ranks_[row] = values.is_null(row) ? of_null : rank_of(values.at<T>(row)) ^ flip; });
    });
  }

  void offer(std::size_t partition, std::int64_t rank) const {
    std::int64_t* heap = heaps_.data() + (partition * limit_);
    Row& size = sizes_[partition];
    if (size == limit_) std::pop_heap(heap, heap + size--);
    heap[size++] = rank;
    std::push_heap(heap, heap + size);
    if (size == limit_) bounds_[partition] = heap[0];
  }

  std::size_t row_number_;
  OrderBy key_;
  Row limit_;
  mutable Array<Row> sizes_;
  mutable Array<std::int64_t> bounds_;  // The worst rank in a heap that is full.
  mutable Array<std::int64_t> heaps_;   // The best ranks of each partition so far.
  mutable Array<std::int64_t> ranks_;
};

class PartitionSortPlan final : public SinkPlan {
 public:
  PartitionSortPlan(Partitions partitions, const std::vector<SortColumn>& keys, const std::vector<TypedSlot>& payload,
                    PageBounds page)
      : partitions_(partitions), page_(std::move(page)) {
    order_.push_back({.column = columns_.include({partitions.row_number, TypeId::Int64})});
    for (const SortColumn& key : keys) {
      order_.push_back(
          {.column = columns_.include(key.input), .descending = key.descending, .nulls_first = key.nulls_first});
    }
    for (const TypedSlot& column : payload) payload_.push_back(columns_.include(column));
    payload_.push_back(order_[0].column);
  }

  [[nodiscard]] std::shared_ptr<Bridge> prepare(Execution& /*execution*/) const override {
    return std::make_shared<SortProgress>();
  }

  [[nodiscard]] std::unique_ptr<Sink> instantiate(Lane& lane, BridgeId bridge) const override {
    constexpr std::uint64_t most_ranks = std::uint64_t{1} << 20U;
    auto& shared = lane.execution.bridge<SortProgress>(bridge);
    const Row partitions = count_of(partitions_, lane.execution);
    const std::uint64_t limit = evaluate_page(page_, lane.execution.parameters).end;
    if (limit == 0 || limit > most_ranks / partitions || !is_primitive(columns_.types[order_[1].column])) {
      return std::make_unique<SortSink>(lane, columns_, order_, shared);
    }
    return std::make_unique<CandidateSink>(lane, columns_, order_, shared, partitions, static_cast<Row>(limit));
  }

  [[nodiscard]] std::shared_ptr<Bridge> finish(Execution& execution, BridgeId /*bridge*/,
                                               std::span<std::unique_ptr<Sink>> lanes) const override {
    const PageRange page = evaluate_page(page_, execution.parameters);
    auto result = std::make_shared<RowsBridge>();
    for (const std::size_t column : payload_) result->slots.push_back(columns_.slots[column]);
    Array<std::uint64_t> seen(count_of(partitions_, execution), 0);
    // Takes the next rows of the order.
    const auto keep_pages = [&](Chunk payload, Array<Row> rows) {
      const VectorPtr numbers = flatten(payload.columns.back());
      Row kept = 0;
      for (const Row row : rows) {
        const std::uint64_t place = seen[numbers->data<std::size_t>()[row]]++;
        rows[kept] = row;
        kept += static_cast<Row>(place >= page.begin && place < page.end);
      }
      payload.size = kept;
      for (VectorPtr& column : payload.columns) column = gather(column, {rows.data(), kept});
      return payload;
    };
    if (!SortSink::has_runs(lanes)) {
      Chunk all = concatenate(load_all(ChunkSink::merge(lanes)), columns_.types, execution.work);
      if (all.size == 0) return result;
      Array<Row> rows = sorted_rows(all, order_, 0, all.size, execution.work);
      Chunk kept = keep_pages(StoredChunk(std::move(all)).with_columns(payload_).load(), std::move(rows));
      if (kept.size != 0) result->chunks.emplace_back(std::move(kept));
      return result;
    }
    for (const StoredChunk& sorted : SortSink::merge_runs(lanes, payload_)) {
      execution.work.cancellation.check();
      Array<Row> rows(sorted.size());
      std::ranges::iota(rows, Row{0});
      execution.spill->write(keep_pages(sorted.load(), std::move(rows)), result->chunks);
    }
    return result;
  }

 private:
  Partitions partitions_;
  PageBounds page_;
  SinkColumns columns_;
  std::vector<OrderBy> order_;
  std::vector<std::size_t> payload_;  // Places in `columns_`.
};

struct FullPages final : Bridge {
  Buffer flags;  ///< An INT64 for each partition.
};

class WatchPage final : public Transform {
 public:
  WatchPage(const WatchPageSpec& spec, const Lane& lane) : spec_(spec) {
    const Row partitions = count_of(spec.partitions, lane.execution);
    auto full = std::make_shared<FullPages>();
    full->flags = Buffer::of_zeros<std::int64_t>(partitions);
    flags_ = make_flat(TypeId::Int64, partitions, full->flags);
    lane.execution.bridges[spec.full] = std::move(full);
  }

 private:
  void apply(Batch& batch) override {
    Buffer indices =
        indices_by_row(batch, spec_.partitions, [](std::size_t number) { return static_cast<Row>(number); });
    batch.columns[spec_.found] = {.vector = make_dictionary(flags_, std::move(indices), batch.levels[root_level].size)};
  }

  const WatchPageSpec& spec_;
  VectorPtr flags_;
};

class PartitionPager final : public Operator {
 public:
  PartitionPager(const PartitionPageSpec& spec, const Lane& lane)
      : spec_(spec),
        page_(evaluate_page(spec.page, lane.execution.parameters)),
        seen_(count_of(spec.partitions, lane.execution), 0),
        open_(page_.begin < page_.end ? seen_.size() : 0),
        full_(spec.full ? lane.execution.bridge<FullPages>(*spec.full).flags : Buffer()) {}

  void consume(Batch&& input) override { batch_ = std::move(input); }

  Step produce(Batch& output) override {
    if (open_ == 0) return Step::Finished;
    const VectorPtr numbers = row_numbers(batch_, spec_.partitions);
    Level& level = batch_.levels[root_level];
    const Buffer weights = std::exchange(level.weights, {});
    const Buffer taken = Buffer::of<Weight>(level.size);
    level.active.for_each([&](std::size_t row) {
      const std::size_t partition = numbers->data<std::size_t>()[row];
      const std::uint64_t before = seen_[partition];
      const std::uint64_t after = seen_[partition] = add_weights(before, weights ? weights.as<Weight>()[row] : 1);
      if (before < page_.end && after >= page_.end) close(partition);
      taken.as<Weight>()[row] = std::clamp(after, page_.begin, page_.end) - std::clamp(before, page_.begin, page_.end);
    });
    batch_.scale(root_level, taken);
    output = std::move(batch_);
    // After the last row, one more call finishes the pipeline without waiting for more input.
    return open_ == 0 ? Step::Output : Step::LastOutput;
  }

 private:
  void close(std::size_t partition) {
    --open_;
    if (full_) full_.as<std::int64_t>()[partition] = 1;
  }

  const PartitionPageSpec& spec_;
  PageRange page_;
  Array<std::uint64_t> seen_;
  std::size_t open_;
  Buffer full_;
  Batch batch_;
};

}  // namespace

OperatorPlanPtr make_operator(RestoreSpec spec) { return plan_of<Restore>(std::move(spec)); }
OperatorPlanPtr make_operator(UnansweredSpec spec) { return plan_of<Unanswered>(spec); }
OperatorPlanPtr make_operator(PartitionPageSpec spec) { return plan_of<PartitionPager>(std::move(spec)); }
OperatorPlanPtr make_operator(WatchPageSpec spec) { return plan_of<WatchPage>(spec); }

SinkPlanPtr make_partition_totals(Partitions partitions, std::vector<AggregateSpec> calls) {
  return std::make_unique<TotalsPlan>(partitions, std::move(calls));
}

SinkPlanPtr make_partition_sort(Partitions partitions, const std::vector<SortColumn>& keys,
                                const std::vector<TypedSlot>& payload, PageBounds page) {
  return std::make_unique<PartitionSortPlan>(partitions, keys, payload, std::move(page));
}

}  // namespace sheaf
