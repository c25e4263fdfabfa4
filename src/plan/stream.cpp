#include "plan/stream.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "graph/pushdown.h"
#include "plan/estimate.h"
#include "plan/frame.h"

namespace sheaf::planner {
namespace {

/// Keeps estimates finite and their ratios defined.
double bounded(double rows) { return std::clamp(rows, 1e-6, 1e30); }

}  // namespace

std::string describe(const CountUse& use, const Context& context) {
  constexpr std::array names{"as weight", "as weight or 1", "semi", "anti"};
  return use.kind == CountUse::Kind::Flag ? "as " + context.name_of(use.flag)
                                          : names[static_cast<std::size_t>(use.kind)];
}

Stream Stream::reading(Context& context, BridgeId bridge, std::span<const Slot> slots, double rows) {
  return reading(context, *context.run_once, bridge, slots, rows);
}

Stream Stream::reading(Context& context, Frame& frame, BridgeId bridge, std::span<const Slot> slots, double rows) {
  Stream stream(context);
  stream.frame = &frame;
  stream.levels_[root_level].rows = bounded(rows);
  for (const Slot slot : slots) stream.bind({.slot = slot});
  if (frame.partitions) {
    stream.row_number_ = frame.partitions->row_number;
    if (!stream.is_bound(*stream.row_number_)) stream.bind({.slot = *stream.row_number_});
  }
  stream.emit(root_level, 0, [&] {
    return Stage{.name = "Read", .detail = context.names_of(slots), .source = [bridge](Row morsel_rows) {
                   return make_operator(ReadRowsSpec{.rows = bridge, .morsel_rows = morsel_rows});
                 }};
  });
  stream.untouched = bridge;
  return stream;
}

Stream Stream::subplan(LevelId level, const Slots& imports, Slot row_number) const {
  Stream inner(*context_);
  inner.frame = nullptr;
  inner.levels_[root_level].rows = rows(level);
  inner.row_number_ = row_number;
  inner.bind({.slot = row_number});
  for (const Slot slot : imports)
    inner.bind({.slot = slot, .in_order = find(slot)->in_order, .repeats = repeats(slot, level)});
  return inner;
}

Stream Stream::sketch() const {
  Stream copy = *this;
  copy.stages_ = nullptr;
  copy.known.clear();
  return copy;
}

const Stream::Binding* Stream::find(Slot slot) const {
  const auto found = std::ranges::find(bindings_, slot, &Binding::slot);
  return found == bindings_.end() ? nullptr : &*found;
}

Slots Stream::bound_slots() const {
  Slots all;
  for (const Binding& binding : bindings_) all.push_back(binding.slot);
  return all;
}

Slots Stream::bound_among(const SlotSet& slots) const {
  Slots found;
  for (const Binding& binding : bindings_) {
    if (slots.contains(binding.slot)) found.push_back(binding.slot);
  }
  return found;
}

bool Stream::is_above(LevelId upper, LevelId lower) const {
  while (lower > upper) lower = levels_[lower].parent;
  return lower == upper;
}

double Stream::unweighted_rows() const {
  double total = rows(root_level);
  for (LevelId id = 1; id < levels_.size(); ++id) total = bounded(total * rows(id) / rows(levels_[id].parent));
  return total;
}

double Stream::visits(LevelId level) const {
  double total = rows(level);
  for (LevelId id = 1; id < levels_.size(); ++id) total *= is_above(id, level) ? 1 : levels_[id].passes;
  return bounded(total);
}

double Stream::flat_rows() const {
  double total = unweighted_rows();
  for (const LevelShape& level : levels_) total = bounded(total * level.weight);
  return total;
}

double Stream::repeats(Slot slot, LevelId level) const {
  const Binding& binding = *find(slot);
  return binding.repeats * std::max(rows(level) / rows(binding.level), 1.0);
}

double Stream::access_cost(Slot slot, LevelId level) const {
  constexpr double sequential = 0.2;
  const Type& type = context_->query.slots[slot].type;
  if (find(slot)->in_order) return sequential;
  const double miss = miss_cost(count_rows(context_->schema, type.id(), context_->facts[slot].tables));
  return sequential + (miss / repeats(slot, level));
}

LevelId Stream::cheapest_under(LevelId level) const {
  LevelId best = level;
  for (LevelId id = level + 1; id < levels_.size(); ++id) {
    if (rows(id) < rows(best) && is_above(level, id)) best = id;
  }
  return best;
}

std::optional<LevelId> Stream::level_seeing(std::span<const Slot> slots) const {
  LevelId tip = root_level;
  for (const Slot slot : slots) {
    check(is_bound(slot), "a slot is planned to be read where it is not bound");
    const LevelId level = find(slot)->level;
    if (!is_above(std::min(tip, level), std::max(tip, level))) return std::nullopt;
    tip = std::max(tip, level);
  }
  return cheapest_under(tip);
}

LevelId Stream::unite(std::span<const Slot> slots) {
  if (const auto level = level_seeing(slots)) return *level;
  flatten(true);
  return root_level;
}

void Stream::keep_only(const SlotSet& kept) {
  std::erase_if(known, [&](const auto& value) {
    return !std::ranges::all_of(slots_read(*value.first), [&](Slot slot) { return kept.contains(slot); });
  });
  const auto dropped = std::ranges::remove_if(bindings_, [&](const Binding& binding) {
    return !kept.contains(binding.slot) && binding.slot != row_number_ && binding.slot != found &&
           !std::ranges::contains(known, binding.slot, &std::pair<ExprPtr, Slot>::second);
  });
  bindings_.erase(dropped.begin(), dropped.end());
}

LevelId Stream::add_level(LevelId parent, double fan_out, double passes) {
  // A row that has many paths mostly finds its match in the first batch of them.
  if (found)
    fan_out = std::min(fan_out, std::max(rows(root_level) * context_->settings.batch_size / rows(parent), 1.0));
  levels_.push_back({.parent = parent, .rows = bounded(rows(parent) * fan_out), .passes = std::max(passes, 1.0)});
  only_scan.reset();
  return static_cast<LevelId>(levels_.size() - 1);
}

void Stream::narrow(LevelId level, double share) {
  for (LevelId id = level; id < levels_.size(); ++id) {
    if (is_above(level, id)) levels_[id].rows = bounded(rows(id) * share);
  }
}

void Stream::weigh(LevelId level, double mean_count) {
  weighted = true;
  levels_[level].weight = bounded(levels_[level].weight * mean_count);
}

void Stream::become_scan(Slot node, double table_rows) {
  only_scan = stage_count_ == 0 && !is_subplan() ? std::optional(node) : std::nullopt;
  for (Binding& binding : bindings_) binding.repeats *= std::max(table_rows, 1.0);
  narrow(root_level, table_rows);
  bind({.slot = node, .in_order = true});
}

void Stream::flatten(bool keep_weights) { flatten(view(bound_slots()), keep_weights); }

void Stream::flatten(std::span<const Slot> slots, bool keep_weights) {
  if (levels_.size() == 1 && (keep_weights || !weighted)) return;
  const double all_rows = flat_rows();
  const auto tip = level_seeing(slots);
  double cost = 0;
  for (const LevelShape& level : levels_) cost += level.rows;
  const double made = !keep_weights ? all_rows : (tip ? rows(*tip) : unweighted_rows());
  if (!tip) cost += made * 8;

  decltype(bindings_) kept;
  for (const Slot slot : slots) {
    const Binding& binding = *find(slot);
    kept.push_back({.slot = slot,
                    .in_order = binding.in_order,
                    .repeats = binding.repeats * std::max(tip ? made / rows(binding.level) : 1.0, 1.0)});
  }
  // Levels that hold none of the slots turn into weights.
  weighted = keep_weights && (weighted || levels_.size() > 1);
  bindings_ = std::move(kept);
  std::erase_if(known, [&](const auto& value) { return !is_bound(value.second); });
  levels_ = {LevelShape{.rows = made, .weight = all_rows / made}};
  only_scan.reset();
  emit(root_level, cost, [&] {
    return Stage{
        .name = "Flatten",
        .detail = context_->names_of(slots),
        .plan = make_operator(FlattenSpec{.slots = {slots.begin(), slots.end()}, .keep_weights = keep_weights})};
  });
}

void Stream::record(LevelId level, Stage stage) {
  stage.level = level;
  stage.rows = rows(level);
  stage.cost_so_far = cost_;
  stages_->push_back(std::move(stage));
  untouched.reset();
}

/// All lanes repeat the operators before the point where they part, so an early point is best, if it has enough rows.
bool Stream::share_out(Row& source_morsel, std::size_t& source) {
  constexpr double morsels_per_thread = 32;
  constexpr double least_morsel_cost = 20'000;
  const Settings& settings = context_->settings;
  std::vector<Stage>& stages = *stages_;
  std::optional<std::size_t> best;
  double best_time = 0;
  for (std::size_t i = 0; i < stages.size() && !stages[i].unrepeatable; ++i) {
    const Stage& stage = stages[i];
    if (!stage.source && !stage.adds_level) continue;
    const double repeated = stage.source ? (i == 0 ? 0 : stages[i - 1].cost_so_far) : stage.cost_so_far;
    constexpr double skew = 4;
    const double time = repeated + ((cost_ - repeated) * std::min(1.0, (1.0 / settings.threads) + (skew / stage.rows)));
    if (!best || time < best_time) std::tie(best, best_time) = std::pair(i, time);
  }
  // Lanes that repeat nearly all of the work only get in each other's way.
  constexpr double most_repeated = 0.8;
  if (!best) return false;
  if (const Stage& parted = stages[*best];
      !settings.eager_parallelism && !parted.source && parted.cost_so_far > most_repeated * cost_)
    return false;

  const Stage& stage = stages[*best];
  const double cost_per_row = std::max(cost_ - stage.cost_so_far, 1.0) / stage.rows;
  const double wanted = settings.eager_parallelism ? 1
                                                   : std::max(stage.rows / (morsels_per_thread * settings.threads),
                                                              least_morsel_cost / cost_per_row);
  const Pushdown* service = context_->schema.pushdown;
  const double fewest = service != nullptr && !service->has_cache() ? settings.batch_size : 1;
  const double least = settings.eager_parallelism ? stage.rows / 256 : fewest;
  const auto morsel_rows = static_cast<Row>(std::clamp<double>(std::max(wanted, least), 1, settings.batch_size));
  if (stage.source) {
    source = *best;
    source_morsel = morsel_rows;
  } else {
    stages.insert(stages.begin() + static_cast<std::ptrdiff_t>(*best + 1),
                  Stage{.name = "Split",
                        .detail = fmt::format("morsels of {}", morsel_rows),
                        .plan = make_operator(SplitSpec{.level = stage.level, .morsel_rows = morsel_rows}),
                        .level = stage.level,
                        .rows = stage.rows});
  }
  return true;
}

OperatorPlanPtr Stream::build(Stage& stage, Row morsel_rows, std::vector<PlanLine>& lines) const {
  OperatorPlanPtr plan = std::move(stage.plan);
  if (stage.source) plan = stage.source(morsel_rows);
  if (stage.count) plan = stage.count(stage.level, stage.use);
  if (stage.count) stage.detail += ", " + describe(stage.use, *context_);
  PlanLine line{.name = std::move(stage.name), .detail = std::move(stage.detail), .estimated_rows = stage.rows};
  if (context_->mode.profile) {
    line.counters = std::make_shared<Counters>();
    plan = profiled(std::move(plan), stage.level, *line.counters);
  }
  lines.push_back(std::move(line));
  for (PlanLine& inner : stage.subplan) ++lines.emplace_back(std::move(inner)).depth;
  return plan;
}

void Stream::finish(BridgeId bridge, SinkPlanPtr sink, PlanLine line, double sink_cost, bool parallel) {
  constexpr double surely_long = 1e6;
  check(frame != nullptr, "a subplan cannot end a pipeline");
  const Settings& settings = context_->settings;
  charge(sink_cost);
  frame->cost += cost_;
  // The lanes of the outer pipeline share out its rows, unless there are too few.
  if (frame->partitions) {
    parallel =
        parallel && frame->outer_rows < 2.0 * settings.threads && (settings.eager_parallelism || cost_ > surely_long);
  }
  Pipeline pipeline{.sink = std::move(sink), .output = bridge, .graph = context_->graph};
  Row morsel_rows = 0;
  std::size_t source = 0;
  if (parallel && settings.threads > 1 && share_out(morsel_rows, source)) {
    pipeline.parallelism =
        settings.eager_parallelism || cost_ > surely_long ? Parallelism::AtOnce : Parallelism::OnDemand;
  }

  const std::size_t first_line = frame->lines.size();
  for (std::size_t i = 0; i < stages_->size(); ++i) {
    pipeline.operators.push_back(build((*stages_)[i], i == source ? morsel_rows : 0, frame->lines));
  }
  if (context_->mode.profile) {
    line.counters = std::make_shared<Counters>();
    pipeline.sink = profiled(std::move(pipeline.sink), *line.counters);
  }
  frame->lines.push_back(std::move(line));
  frame->pipelines.push_back(std::move(pipeline));
  for (PlanLine& added : std::span(frame->lines).subspan(first_line)) added.pipeline = frame->pipelines.size();
}

std::vector<OperatorPlanPtr> Stream::finish_subplan(std::vector<PlanLine>& lines) {
  std::vector<OperatorPlanPtr> operators;
  for (Stage& stage : *stages_) operators.push_back(build(stage, 0, lines));
  return operators;
}

}  // namespace sheaf::planner
