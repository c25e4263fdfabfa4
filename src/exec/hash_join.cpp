#include "base/reclaim.h"
#include "collection/hash_partitions.h"
#include "collection/join_table.h"
#include "exec/deferred_rows.h"
#include "exec/row_operators.h"
#include "exec/sink_columns.h"

namespace sheaf {
namespace {

template <class Columns>
Vectors pick(const Columns& columns, std::span<const std::size_t> places) {
  Vectors picked;
  for (const std::size_t place : places) picked.push_back(columns[place]);
  return picked;
}

struct BuildColumns : SinkColumns {
  std::vector<std::size_t> keys;  ///< Places among the columns.
  std::vector<std::size_t> payload;
};

/// The build side, or a piece of it, in memory.
struct BuildSide {
  BuildSide(StoredChunks chunks, const BuildColumns& columns, const WorkContext& work)
      : BuildSide(concatenate(load_all(std::move(chunks)), columns.types, work), columns, work) {}
  BuildSide(const Chunk& all, const BuildColumns& columns, const WorkContext& work)
      : table(pick(all.columns, columns.keys), all.size, work), payload(pick(all.columns, columns.payload)) {}

  JoinTable table;
  Vectors payload;
};

struct JoinBridge final : Bridge {
  std::optional<BuildSide> whole;
  /// Otherwise its parts by hash, each in at least one piece. A lane can afford `piece_bytes`. Rows with the same key
  /// may span pieces, so no key is too frequent.
  std::vector<std::vector<StoredChunks>> parts;
  std::size_t piece_bytes = 0;
  const BuildColumns* columns = nullptr;
};

constexpr std::size_t table_bytes_per_row = 64;

/// What it takes to make a BuildSide of a spilled chunk.
std::size_t building_bytes(const StoredChunk& chunk) {
  return (2 * chunk.bytes()) + (chunk.size() * table_bytes_per_row);
}

std::vector<StoredChunks> cut_into_pieces(StoredChunks chunks, std::size_t piece_bytes) {
  std::vector<StoredChunks> pieces(1);
  std::size_t bytes = 0;
  for (StoredChunk& chunk : chunks) {
    const std::size_t more = building_bytes(chunk);
    if (bytes != 0 && bytes + more > piece_bytes) {
      pieces.emplace_back();
      bytes = 0;
    }
    bytes += more;
    pieces.back().push_back(std::move(chunk));
  }
  return pieces;
}

class JoinBuild final : public ChunkSink {
 public:
  JoinBuild(const Lane& lane, const BuildColumns& columns)
      : ChunkSink(lane, columns, share_of_memory), keys_(columns.keys) {}

 private:
  static constexpr double share_of_memory = 0.3;

  [[nodiscard]] Selection wanted(const Vectors& vectors, const Selection& rows) const override {
    return joinable_rows(pick(vectors, keys_), rows);
  }

  std::span<const std::size_t> keys_;
};

class JoinBuildPlan final : public SinkPlan {
 public:
  JoinBuildPlan(const std::vector<TypedSlot>& keys, const std::vector<TypedSlot>& payload) {
    for (const TypedSlot& key : keys) columns_.keys.push_back(columns_.include(key));
    for (const TypedSlot& column : payload) columns_.payload.push_back(columns_.include(column));
  }

  [[nodiscard]] std::unique_ptr<Sink> instantiate(Lane& lane, BridgeId /*bridge*/) const override {
    return std::make_unique<JoinBuild>(lane, columns_);
  }

  [[nodiscard]] std::shared_ptr<Bridge> finish(Execution& execution, BridgeId /*bridge*/,
                                               std::span<std::unique_ptr<Sink>> lanes) const override {
    StoredChunks chunks = ChunkSink::merge(lanes);
    auto bridge = std::make_shared<JoinBridge>();
    if (fits(chunks, execution)) {
      bridge->whole.emplace(std::move(chunks), columns_, execution.work);
    } else {
      divide(std::move(chunks), execution, *bridge);
    }
    return bridge;
  }

 private:
  [[nodiscard]] bool fits(std::span<const StoredChunk> chunks, const Execution& execution) const {
    constexpr double share_of_memory = 0.6;
    std::size_t row_bytes = columns_.keys.empty() ? 0 : table_bytes_per_row;
    for (const Type& type : columns_.types) row_bytes += value_width(type.id());
    std::size_t bytes = 0;
    for (const StoredChunk& chunk : chunks) {
      bytes += chunk.is_spilled() ? building_bytes(chunk) : chunk.size() * row_bytes;
      // The table keeps its own copy of long keys.
      for (std::size_t key = 0; key < columns_.keys.size() && !chunk.is_spilled(); ++key) {
        bytes += footprint(chunk.column(columns_.keys[key]), Selection::all(chunk.size()));
      }
    }
    return chunks.empty() || !Pressure(execution.spill, share_of_memory).is_high(bytes);
  }

  void divide(StoredChunks chunks, const Execution& execution, JoinBridge& bridge) const {
    constexpr std::size_t share_of_memory = 5;  // The rest of the probing pipeline needs memory too.
    constexpr std::size_t most_parts = 256;
    SpillSpace& space = *execution.spill;
    StoredChunks spilled;
    for (StoredChunk& chunk : chunks) {
      execution.work.cancellation.check();
      if (chunk.is_spilled()) {
        spilled.push_back(std::move(chunk));
      } else {
        space.write(std::move(chunk).load(), spilled);
      }
    }
    std::size_t bytes = 0;
    for (const StoredChunk& chunk : spilled) bytes += building_bytes(chunk);
    bridge.columns = &columns_;
    bridge.piece_bytes = (obtainable(*MemoryBudget::current()) / share_of_memory / execution.work.threads()) + 1;
    // Some more than the least, so that an uneven part is still one piece.
    const std::size_t count =
        columns_.keys.empty() ? 1 : std::min(most_parts, (bytes / 4 * 5 / bridge.piece_bytes) + 1);

    std::vector<StoredChunks> pieces = cut_into_pieces(std::move(spilled), bridge.piece_bytes);
    std::vector<HashPartitions> divided(pieces.size(), HashPartitions(space, columns_.keys, count));
    execution.work.parallel_for(pieces.size(), [&](std::size_t piece, unsigned /*lane*/) {
      divided[piece].add(concatenate(load_all(std::move(pieces[piece])), columns_.types, execution.work));
    });
    for (HashPartitions& later : std::span(divided).subspan(1)) divided[0].take_from(later);
    for (StoredChunks& part : divided[0].parts) {
      bridge.parts.push_back(cut_into_pieces(std::move(part), bridge.piece_bytes));
    }
  }

  BuildColumns columns_;
};

struct ProbeSpec {
  BridgeId build;
  LevelId level;
  std::vector<Slot> keys;
  std::vector<Slot> payload;
  std::optional<CountUse> use;  ///< If the matches are only counted.

  [[nodiscard]] Vectors read_keys(const Batch& batch) const {
    Vectors vectors;
    for (const Slot slot : keys) vectors.push_back(batch.column_at(slot, level, batch.levels[level].active));
    return vectors;
  }
};

class JoinCount final : public Transform {
 public:
  JoinCount(const ProbeSpec& spec, const BuildSide& build) : spec_(spec), build_(build) {}

  Buffer count(const Batch& batch) {
    const Level& level = batch.levels[spec_.level];
    Buffer counts = zero_counts(level);
    const Selection matched = build_.table.probe(spec_.read_keys(batch), level.active, matches_, scratch_);
    for (Row i = 0; i < matched.size(); ++i) counts.as<Weight>()[matched[i]] = matches_[i].end - matches_[i].begin;
    return counts;
  }

 private:
  void apply(Batch& batch) override { spec_.use->apply(batch, spec_.level, count(batch)); }

  const ProbeSpec& spec_;
  const BuildSide& build_;
  GroupTable::Scratch scratch_;
  Array<JoinTable::Matches> matches_;
};

class JoinProbe final : public Operator {
 public:
  JoinProbe(const ProbeSpec& spec, const BuildSide& build, Row batch_size)
      : spec_(spec), build_(build), batch_size_(batch_size) {}

  void consume(Batch&& input) override {
    input_ = std::move(input);
    matched_ = build_.table.probe(spec_.read_keys(input_), input_.levels[spec_.level].active, matches_, scratch_);
    next_ = 0;
    left_ = 0;
    for (const JoinTable::Matches& matches : matches_) left_ += matches.end - matches.begin;
  }

  Step produce(Batch& output) override {
    if (build_.table.rows() == 0) return Step::Finished;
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
    const JoinTable& table = build_.table;
    for (Row i = 0; i < count; ++i) build_rows[i] = table.row_at(build_rows[i]);
  }

  const ProbeSpec& spec_;
  const BuildSide& build_;
  Row batch_size_;
  GroupTable::Scratch scratch_;
  Batch input_;
  Selection matched_;
  Array<JoinTable::Matches> matches_;  // What is still to be sent for each of `matched_`.
  Row next_ = 0;
  std::uint64_t left_ = 0;
};

/// Probes or counts against a build side that is in temporary files. It divides all of its input in the same way, and
/// then runs each part of it past each piece of that part of the build side.
class SpilledJoin final : public Operator {
 public:
  SpilledJoin(const ProbeSpec& spec, const JoinBridge& bridge, Lane& lane)
      : spec_(spec),
        bridge_(bridge),
        execution_(lane.execution),
        input_(lane, spec.keys, bridge.parts.size(), bridge.piece_bytes / 4) {}

  void consume(Batch&& input) override { input_.consume(std::move(input)); }
  [[nodiscard]] bool defers() const override { return true; }
  void end_input() override {
    input_.flush();
    has_ended_ = true;
  }

  Step produce(Batch& output) override {
    if (!has_ended_) return input_.store() ? Step::Output : Step::NeedsInput;
    if (!build_) return load_piece() ? Step::Output : Step::NeedsInput;
    if (!is_probing_) {
      Batch batch;
      if (!input_.read(batch)) {
        drop_piece();
      } else if (spec_.use) {
        count(std::move(batch), output);
      } else {
        probe_->consume(std::move(batch));
        is_probing_ = true;
      }
      return Step::Output;
    }
    is_probing_ = probe_->produce(output) == Step::Output;
    return Step::Output;
  }

 private:
  [[nodiscard]] bool is_last_piece() const { return piece_ + 1 == bridge_.parts[part_].size(); }

  /// Returns false after the last, ready for new input.
  bool load_piece() {
    while (part_ < bridge_.parts.size() && !input_.has_rows(part_)) ++part_;
    if (part_ == bridge_.parts.size()) {
      input_.clear();
      part_ = 0;
      has_ended_ = false;
      return false;
    }
    build_.emplace(bridge_.parts[part_][piece_], *bridge_.columns, execution_.work);
    if (spec_.use) {
      counter_.emplace(spec_, *build_);
    } else {
      probe_.emplace(spec_, *build_, execution_.batch_size);
    }
    input_.rewind(part_);
    return true;
  }

  void drop_piece() {
    probe_.reset();
    counter_.reset();
    build_.reset();
    earlier_counts_ = std::exchange(counts_, {});
    next_counts_ = 0;
    if (is_last_piece()) {
      ++part_;
      piece_ = 0;
    } else {
      ++piece_;
    }
  }

  /// A row goes on only with its matches in all pieces.
  void count(Batch batch, Batch& output) {
    const Row size = batch.levels[spec_.level].size;
    Buffer counts = counter_->count(batch);
    if (piece_ != 0) {
      const VectorPtr earlier = earlier_counts_[next_counts_++].column(0);
      for (Row row = 0; row < size; ++row) counts.as<Weight>()[row] += earlier->data<Weight>()[row];
    }
    if (is_last_piece()) {
      output = std::move(batch);
      spec_.use->apply(output, spec_.level, std::move(counts));
    } else {
      counts_.push_back(execution_.spill->write({.size = size, .columns = {make_flat(TypeId::Int64, size, counts)}}));
    }
  }

  const ProbeSpec& spec_;
  const JoinBridge& bridge_;
  const Execution& execution_;
  DeferredRows input_;
  bool has_ended_ = false;
  std::size_t part_ = 0;
  std::size_t piece_ = 0;
  std::optional<BuildSide> build_;
  std::optional<JoinProbe> probe_;
  bool is_probing_ = false;
  std::optional<JoinCount> counter_;
  StoredChunks counts_;  // For each batch of the part, up to the piece in hand.
  StoredChunks earlier_counts_;
  std::size_t next_counts_ = 0;
};

class ProbePlan final : public OperatorPlan {
 public:
  explicit ProbePlan(ProbeSpec spec) : spec_(std::move(spec)) {}

  [[nodiscard]] std::unique_ptr<Operator> instantiate(Lane& lane) const override {
    const auto& bridge = lane.execution.bridge<JoinBridge>(spec_.build);
    if (!bridge.whole) return std::make_unique<SpilledJoin>(spec_, bridge, lane);
    if (spec_.use) return std::make_unique<JoinCount>(spec_, *bridge.whole);
    return std::make_unique<JoinProbe>(spec_, *bridge.whole, lane.execution.batch_size);
  }

 private:
  ProbeSpec spec_;
};

}  // namespace

SinkPlanPtr make_join_build(std::vector<TypedSlot> keys, std::vector<TypedSlot> payload) {
  return std::make_unique<JoinBuildPlan>(std::move(keys), std::move(payload));
}

OperatorPlanPtr make_join_count(BridgeId build, LevelId level, std::vector<Slot> keys, CountUse use) {
  return std::make_unique<ProbePlan>(ProbeSpec{.build = build, .level = level, .keys = std::move(keys), .use = use});
}

OperatorPlanPtr make_join_probe(BridgeId build, LevelId level, std::vector<Slot> keys, std::vector<Slot> payload) {
  return std::make_unique<ProbePlan>(
      ProbeSpec{.build = build, .level = level, .keys = std::move(keys), .payload = std::move(payload)});
}

}  // namespace sheaf
