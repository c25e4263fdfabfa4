#include "collection/join_table.h"
#include "exec/row_operators.h"
#include "exec/sink_columns.h"

namespace sheaf {
namespace {

struct JoinBridge final : Bridge {
  std::optional<JoinTable> table;
  std::vector<VectorPtr> payload;
};

template <class Columns>
Vectors pick(const Columns& columns, std::span<const std::size_t> places) {
  Vectors picked;
  for (const std::size_t place : places) picked.push_back(columns[place]);
  return picked;
}

class JoinBuild final : public ChunkSink {
 public:
  JoinBuild(const Lane& lane, const SinkColumns& columns, std::span<const std::size_t> keys)
      : ChunkSink(lane, columns), keys_(keys) {}

 private:
  [[nodiscard]] Selection wanted(const Vectors& vectors, const Selection& rows) const override {
    return joinable_rows(pick(vectors, keys_), rows);
  }

  std::span<const std::size_t> keys_;
};

class JoinBuildPlan final : public SinkPlan {
 public:
  JoinBuildPlan(const std::vector<TypedSlot>& keys, const std::vector<TypedSlot>& payload) {
    for (const TypedSlot& key : keys) keys_.push_back(columns_.include(key));
    for (const TypedSlot& column : payload) payload_.push_back(columns_.include(column));
  }

  [[nodiscard]] std::unique_ptr<Sink> instantiate(Lane& lane, BridgeId /*bridge*/) const override {
    return std::make_unique<JoinBuild>(lane, columns_, keys_);
  }

  [[nodiscard]] std::shared_ptr<Bridge> finish(Execution& execution, BridgeId /*bridge*/,
                                               std::span<std::unique_ptr<Sink>> lanes) const override {
    const Chunk all = concatenate(ChunkSink::merge(lanes), columns_.types, execution.work);
    auto bridge = std::make_shared<JoinBridge>();
    bridge->table.emplace(pick(all.columns, keys_), all.size, execution.work);
    for (const std::size_t column : payload_) bridge->payload.push_back(all.columns[column]);
    return bridge;
  }

 private:
  SinkColumns columns_;
  std::vector<std::size_t> keys_;  // Places in `columns_`.
  std::vector<std::size_t> payload_;
};

struct ProbeSpec {
  BridgeId build;
  LevelId level;
  std::vector<Slot> keys;
  std::vector<Slot> payload;
  CountUse use;

  [[nodiscard]] Vectors read_keys(const Batch& batch) const {
    Vectors vectors;
    for (const Slot slot : keys) vectors.push_back(batch.column_at(slot, level, batch.levels[level].active));
    return vectors;
  }
};

class JoinCount final : public Transform {
 public:
  JoinCount(const ProbeSpec& spec, const Lane& lane)
      : spec_(spec), build_(lane.execution.bridge<JoinBridge>(spec.build)) {}

 private:
  void apply(Batch& batch) override {
    const Level& level = batch.levels[spec_.level];
    Buffer counts = zero_counts(level);
    const Selection matched = build_.table->probe(spec_.read_keys(batch), level.active, matches_, scratch_);
    for (Row i = 0; i < matched.size(); ++i) counts.as<Weight>()[matched[i]] = matches_[i].end - matches_[i].begin;
    spec_.use.apply(batch, spec_.level, std::move(counts));
  }

  const ProbeSpec& spec_;
  const JoinBridge& build_;
  GroupTable::Scratch scratch_;
  Array<JoinTable::Matches> matches_;
};

class JoinProbe final : public Operator {
 public:
  JoinProbe(const ProbeSpec& spec, const Lane& lane)
      : spec_(spec), build_(lane.execution.bridge<JoinBridge>(spec.build)), batch_size_(lane.execution.batch_size) {}

  void consume(Batch&& input) override {
    input_ = std::move(input);
    matched_ = build_.table->probe(spec_.read_keys(input_), input_.levels[spec_.level].active, matches_, scratch_);
    next_ = 0;
    left_ = 0;
    for (const JoinTable::Matches& matches : matches_) left_ += matches.end - matches.begin;
  }

  Step produce(Batch& output) override {
    if (build_.table->rows() == 0) return Step::Finished;
    if (left_ == 0) return Step::NeedsInput;
    const auto size = static_cast<Row>(std::min<std::uint64_t>(left_, batch_size_));
    Buffer parents = Buffer::of<Row>(size);
    const Buffer build_rows = Buffer::of<Row>(size);
    take_matches(size, parents.as<Row>(), build_rows.as<Row>());
    left_ -= size;

    if (left_ == 0) {
      output = std::move(input_);
    } else {
      output = input_;
    }
    const LevelId level = output.add_level(spec_.level, size, std::move(parents));
    for (std::size_t i = 0; i < spec_.payload.size(); ++i) {
      output.columns[spec_.payload[i]] = {.vector = make_dictionary(build_.payload[i], build_rows, size),
                                          .level = level};
    }
    return left_ == 0 ? Step::LastOutput : Step::Output;
  }

 private:
  void take_matches(Row count, Row* __restrict parents, Row* __restrict build_rows) {
    Row next = next_;
    for (Row filled = 0; filled < count;) {
      JoinTable::Matches& matches = matches_[next];
      const Row parent = matched_[next];
      for (; matches.begin < matches.end && filled < count; ++filled) {
        parents[filled] = parent;
        build_rows[filled] = matches.begin++;
      }
      next += static_cast<Row>(matches.begin == matches.end);
    }
    next_ = next;
    // Apart from the loop above, whose branches would keep these cache misses from overlapping.
    const JoinTable& table = *build_.table;
    for (Row i = 0; i < count; ++i) build_rows[i] = table.row_at(build_rows[i]);
  }

  const ProbeSpec& spec_;
  const JoinBridge& build_;
  Row batch_size_;
  GroupTable::Scratch scratch_;
  Batch input_;
  Selection matched_;
  Array<JoinTable::Matches> matches_;  // What is still to be sent for each of `matched_`.
  Row next_ = 0;
  std::uint64_t left_ = 0;
};

}  // namespace

SinkPlanPtr make_join_build(std::vector<TypedSlot> keys, std::vector<TypedSlot> payload) {
  return std::make_unique<JoinBuildPlan>(std::move(keys), std::move(payload));
}

OperatorPlanPtr make_join_count(BridgeId build, LevelId level, std::vector<Slot> keys, CountUse use) {
  return plan_of<JoinCount>(ProbeSpec{.build = build, .level = level, .keys = std::move(keys), .use = use});
}

OperatorPlanPtr make_join_probe(BridgeId build, LevelId level, std::vector<Slot> keys, std::vector<Slot> payload) {
  return plan_of<JoinProbe>(
      ProbeSpec{.build = build, .level = level, .keys = std::move(keys), .payload = std::move(payload)});
}

}  // namespace sheaf
