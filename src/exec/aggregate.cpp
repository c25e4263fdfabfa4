#include <algorithm>

#include "collection/spilling_aggregation.h"
#include "exec/sink_columns.h"

namespace sheaf {
namespace {

/// Numbers the rows of an element's tables one table after another.
KeyShape shape_of(const Type& type, const TableSet& tables, const GraphSnapshot& graph) {
  KeyShape shape{.type = type};
  if (!type.is_element() || type.is_loaded_element() || tables.empty()) return shape;
  const GraphSchema& schema = graph.schema();
  for (const TableId table : tables) shape.count += schema.table(type.id(), table).rows;
  if (tables.size() == 1) {
    shape.first = static_cast<std::int64_t>(element_id(tables[0], 0));
    return shape;
  }
  std::int64_t next_expected = 0;
  auto next_other = static_cast<std::int64_t>(shape.count);
  for (const TableId table : schema.all_tables(type.id())) {
    std::int64_t& next = contains(tables, table) ? next_expected : next_other;
    shape.table_starts.push_back(std::exchange(next, next + schema.table(type.id(), table).rows));
  }
  return shape;
}

SpillingAggregation::Shape shape_of(std::span<const GroupKey> keys, std::span<const AggregateSpec> calls,
                                    const GraphSnapshot& graph) {
  SpillingAggregation::Shape shape;
  shape.keys.reserve(keys.size());
  shape.calls.reserve(calls.size());
  for (const GroupKey& key : keys) shape.keys.push_back(shape_of(key.input.type, key.tables, graph));
  for (const AggregateSpec& call : calls) {
    shape.calls.emplace_back(
        call.kind, call.distinct,
        call.distinct ? shape_of(call.input.type, call.tables, graph) : KeyShape{.type = call.input.type});
  }
  return shape;
}

/// The multiplicities of `level` within `branch` alone: for each row, the number of ways to choose the other rows at
/// and below `branch`. `parents` are the rows to consider of the level above `branch`.
Batch::Multiplicities multiplicities_within(const Batch& batch, LevelId branch, LevelId level, Selection parents) {
  const LevelId fork = batch.levels[branch].parent;
  Batch part = Batch::of_rows(batch.levels[fork].size, 0);
  part.levels[root_level].active = batch.levels[fork].active;
  boost::container::small_vector<LevelId, 8> renumbered(batch.levels.size(), root_level);
  for (LevelId id = branch; id < batch.levels.size(); ++id) {
    if (!batch.is_above(branch, id)) continue;
    renumbered[id] = static_cast<LevelId>(part.levels.size());
    part.levels.emplace_back(batch.levels[id]).parent = renumbered[batch.levels[id].parent];
  }
  part.restrict(root_level, std::move(parents));
  return part.multiplicities(renumbered[level]);
}

/// Runs this long are worth a mispredicted branch each.
bool has_long_runs(const Selection& rows, const Selection& ancestors) { return rows.size() / 8 >= ancestors.size(); }

class AggregateSink final : public Sink {
 public:
  AggregateSink(std::span<const GroupKey> keys, std::span<const AggregateSpec> calls, const Execution& execution)
      : keys_(keys), calls_(calls), aggregation_(shape_of(keys, calls, execution.graph), execution.spill) {}

  void consume(Batch&& input) override {
    batch_ = &input;
    views_.assign(input.levels.size(), {});
    if (keys_.empty()) {
      key_level_ = level_for_counting();
    } else if (!assign_groups()) {
      return;
    }
    for (std::size_t call = 0; call < calls_.size(); ++call) fold(call);
    aggregation_.spill_if_short();
  }

  SpillingAggregation& aggregation() { return aggregation_; }

 private:
  /// What is known of one level of the batch in hand.
  struct LevelView {
    std::optional<Batch::Multiplicities> alive;
    Buffer groups;
    bool long_runs = false;
  };

  /// In a chain, the last level's rows are the flat rows. In a tree, the root has the fewest weights to add up.
  [[nodiscard]] LevelId level_for_counting() const {
    const auto last = static_cast<LevelId>(batch_->levels.size() - 1);
    for (LevelId level = 1; level <= last; ++level) {
      if (batch_->levels[level].parent != level - 1) return root_level;
    }
    return last;
  }

  const Batch::Multiplicities& alive(LevelId level) {
    std::optional<Batch::Multiplicities>& known = views_[level].alive;
    if (!known) known = batch_->multiplicities(level);
    return *known;
  }

  /// Returns whether the batch stands for any row.
  bool assign_groups() {
    key_level_ = root_level;
    for (const GroupKey& key : keys_) key_level_ = std::max(key_level_, batch_->columns[key.input.slot].level);
    const Selection& rows = alive(key_level_).rows;
    if (rows.empty()) return false;
    Vectors keys;
    for (const GroupKey& key : keys_) keys.push_back(batch_->column_at(key.input.slot, key_level_, rows));
    LevelView& view = views_[key_level_];
    view.groups = Buffer::of<Row>(rows.end_row());
    Row* groups = view.groups.as<Row>();
    aggregation_.groups().assign_groups(keys, rows, groups);
    constexpr Row sample = 16;
    view.long_runs = rows.size() >= sample;
    for (Row i = 1; view.long_runs && i < sample; ++i) view.long_runs = groups[rows[i]] == groups[rows[0]];
    return true;
  }

  /// With keys, `level` must be at or below theirs.
  Assignment assignment(LevelId level) {
    const Batch::Multiplicities& counted = alive(level);
    LevelView& view = views_[level];
    if (!keys_.empty() && !view.groups) {
      const Buffer ancestors = batch_->ancestor_rows(key_level_, level, counted.rows);
      view.groups = Buffer::of<Row>(counted.rows.end_row());
      counted.rows.for_each([out = view.groups.as<Row>(), groups = views_[key_level_].groups.as<Row>(),
                             above = ancestors.as<Row>()](std::size_t row) { out[row] = groups[above[row]]; });
      view.long_runs = views_[key_level_].long_runs || has_long_runs(counted.rows, alive(key_level_).rows);
    }
    return {.rows = counted.rows,
            .groups = view.groups.as<Row>(),
            .weights = counted.weights.as<Weight>(),
            .long_runs = view.long_runs};
  }

  [[nodiscard]] bool counts_every_row(const AggregateSpec& spec) const {
    if (spec.kind != AggregateKind::Count || spec.distinct) return spec.kind == AggregateKind::CountRows;
    const Column& argument = batch_->columns[spec.input.slot];
    const Selection& active = batch_->levels[argument.level].active;
    return not_null(argument.vector, active).size() == active.size();
  }

  void fold(std::size_t call) {
    const AggregateSpec& spec = calls_[call];
    if (counts_every_row(spec)) return aggregation_.groups().add(call, nullptr, assignment(key_level_));
    const Column& argument = batch_->columns[spec.input.slot];
    if (keys_.empty() || batch_->is_above(key_level_, argument.level)) {
      aggregation_.groups().add(call, argument.vector, assignment(argument.level));
    } else if (batch_->is_above(argument.level, key_level_)) {
      const Assignment to = assignment(key_level_);
      aggregation_.groups().add(call, batch_->column_at(spec.input.slot, key_level_, to.rows), to);
    } else {
      fold_sibling(call, argument);
    }
  }

  /// Folds an argument in another branch once for each row of the level where the branches fork, and merges those
  /// states into the groups.
  void fold_sibling(std::size_t call, const Column& argument) {
    const AggregateSpec& spec = calls_[call];
    check(!spec.distinct && spec.kind != AggregateKind::CollectList, "an aggregate's argument is in a sibling branch");
    LevelId branch = argument.level;
    while (!batch_->is_above(batch_->levels[branch].parent, key_level_)) branch = batch_->levels[branch].parent;
    const LevelId fork = batch_->levels[branch].parent;

    const Selection& forks = alive(fork).rows;
    const Batch::Multiplicities inside = multiplicities_within(*batch_, branch, argument.level, forks);
    const auto partial = make_accumulator(spec.kind, spec.input.type);
    partial->resize(forks.end_row());
    partial->add(argument.vector, {.rows = inside.rows,
                                   .groups = batch_->ancestor_rows(fork, argument.level, inside.rows).as<Row>(),
                                   .weights = inside.weights.as<Weight>(),
                                   .long_runs = has_long_runs(inside.rows, forks)});

    const Batch::Multiplicities outside = batch_->multiplicities(key_level_, branch);
    Assignment to = assignment(key_level_);
    to.weights = outside.weights.as<Weight>();
    aggregation_.groups().accumulator(call).merge(*partial, batch_->ancestor_rows(fork, key_level_, to.rows).as<Row>(),
                                                  to);
  }

  std::span<const GroupKey> keys_;
  std::span<const AggregateSpec> calls_;
  SpillingAggregation aggregation_;
  const Batch* batch_ = nullptr;
  LevelId key_level_ = root_level;
  boost::container::small_vector<LevelView, 4> views_;
};

class AggregatePlan final : public SinkPlan {
 public:
  AggregatePlan(std::vector<GroupKey> keys, std::vector<AggregateSpec> calls)
      : keys_(std::move(keys)), calls_(std::move(calls)) {
    for (const GroupKey& key : keys_) outputs_.push_back(key.output);
    for (const AggregateSpec& call : calls_) outputs_.push_back(call.output);
  }

  [[nodiscard]] std::unique_ptr<Sink> instantiate(Lane& lane, BridgeId /*bridge*/) const override {
    return std::make_unique<AggregateSink>(keys_, calls_, lane.execution);
  }

  [[nodiscard]] std::shared_ptr<Bridge> finish(Execution& execution, BridgeId /*bridge*/,
                                               std::span<std::unique_ptr<Sink>> lanes) const override {
    boost::container::small_vector<SpillingAggregation*, 8> states;
    for (const auto& lane : lanes) states.push_back(&static_cast<AggregateSink&>(*lane).aggregation());
    auto rows = std::make_shared<RowsBridge>();
    rows->slots = outputs_;
    rows->chunks = SpillingAggregation::finish(states, execution.work);
    return rows;
  }

 private:
  std::vector<GroupKey> keys_;
  std::vector<AggregateSpec> calls_;
  std::vector<Slot> outputs_;
};

}  // namespace

SinkPlanPtr make_aggregate(std::vector<GroupKey> keys, std::vector<AggregateSpec> calls) {
  return std::make_unique<AggregatePlan>(std::move(keys), std::move(calls));
}

}  // namespace sheaf
