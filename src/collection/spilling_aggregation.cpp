#include "collection/spilling_aggregation.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <iterator>
#include <numeric>

namespace sheaf {
namespace {

/// Tables grow by doubling, and saving them takes a copy.
constexpr double share_of_memory = 0.25;
constexpr std::size_t first_parts = 64;
constexpr std::size_t later_parts = 16;
constexpr unsigned most_rounds = 8;

using Shape = SpillingAggregation::Shape;

std::vector<std::size_t> first_columns(std::size_t count) {
  std::vector<std::size_t> columns(count);
  std::ranges::iota(columns, 0);
  return columns;
}

Aggregation make_groups(const Shape& shape) {
  Aggregation groups(shape.keys);
  for (const auto& call : shape.calls) groups.add_call(call.kind, call.distinct, call.argument);
  return groups;
}

/// Removes repeats from rows of keys and a value.
class DistinctRows {
 public:
  explicit DistinctRows(std::span<const KeyShape> shapes) : table_(shapes, GroupTable::Use::Set) {}

  void restore(const Chunk& rows) { table_.insert(rows.columns, Selection::all(rows.size), nullptr); }
  [[nodiscard]] Row size() const { return table_.size(); }
  Chunk take_groups() { return {.size = table_.size(), .columns = table_.release_keys()}; }

 private:
  GroupTable table_;
};

/// Brings the rows of a spilled part together in tables from `make`, and hands each to `finish`. If they do not fit
/// one table, the part is divided again.
template <class Make, class Finish>
struct Reducer {
  void reduce(StoredChunks part, unsigned round) {
    if (part.empty()) return;
    pressure.restart();
    HashPartitions smaller(space, first_columns(dividing_columns), later_parts, round);
    bool is_divided = false;
    std::optional table(make());
    for (StoredChunk& chunk : part) {
      cancellation.check();
      if (round < most_rounds && table->size() > 1 && pressure.is_high()) {
        smaller.add(table->take_groups());
        table.emplace(make());
        pressure.restart();
        is_divided = true;
      }
      table->restore(std::exchange(chunk, {}).load());
    }
    if (!is_divided) return finish(*table);
    smaller.add(table->take_groups());
    table.reset();
    // Rows that all went the same way have one key, which no further round divides.
    const bool is_one = std::ranges::count(smaller.parts, false, &StoredChunks::empty) == 1;
    for (StoredChunks& rows : smaller.parts) reduce(std::move(rows), is_one ? most_rounds : round + 1);
  }

  SpillSpace& space;
  Cancellation& cancellation;
  Pressure pressure;
  std::size_t dividing_columns;
  Make make;
  Finish finish;
};

}  // namespace

SpillingAggregation::SpillingAggregation(Shape shape, SpillSpace* space)
    : shape_(std::move(shape)), space_(space), pressure_(space, share_of_memory), groups_(make_groups(shape_)) {
  bool can_spill = !shape_.keys.empty();
  for (std::size_t call = 0; call < shape_.calls.size(); ++call) can_spill |= spills_values(call);
  if (!can_spill) pressure_ = Pressure(nullptr, 0);
}

bool SpillingAggregation::spills_values(std::size_t call) const {
  return groups_->keeps_values(call) && (!shape_.keys.empty() || shape_.calls[call].kind != AggregateKind::CollectList);
}

std::size_t SpillingAggregation::dividing_columns(std::size_t call) const {
  // The values of one list stay together, and so in order.
  return shape_.keys.size() + (shape_.calls[call].kind == AggregateKind::CollectList ? 0 : 1);
}

void SpillingAggregation::spill() {
  const std::size_t keys = shape_.keys.size();
  const std::size_t calls = shape_.calls.size();
  for (std::size_t index = spilled_.size(); index <= calls; ++index) {
    spilled_.emplace_back(*space_, first_columns(index < calls ? dividing_columns(index) : keys), first_parts);
  }
  {
    const Chunk states = keys != 0 ? groups_->take_groups() : Chunk{};
    spilled_.back().add(states);
    for (std::size_t call = 0; call < calls; ++call) {
      if (spills_values(call)) spilled_[call].add(groups_->take_values(call, std::span(states.columns).first(keys)));
    }
  }
  if (keys != 0) groups_.emplace(make_groups(shape_));
  pressure_.restart();
}

void SpillingAggregation::take_spilled_from(SpillingAggregation& other) {
  for (std::size_t index = 0; index < spilled_.size(); ++index) spilled_[index].take_from(other.spilled_[index]);
}

std::vector<SpillingAggregation> SpillingAggregation::fold_distinct_values(const WorkContext& work) {
  std::vector<SpillingAggregation> targets;
  targets.reserve(work.threads());
  while (targets.size() < work.threads()) targets.emplace_back(shape_, space_);
  const Pressure pressure(space_, share_of_memory);
  for (std::size_t call = 0; call < shape_.calls.size(); ++call) {
    if (!spills_values(call)) continue;
    std::vector<KeyShape> shapes = shape_.keys;
    shapes.push_back(shape_.calls[call].argument);
    work.parallel_for(first_parts, [&](std::size_t part, unsigned lane) {
      const auto make = [&] { return DistinctRows(shapes); };
      const auto fold = [&, &target = targets[lane]](DistinctRows& rows) {
        target.groups().add_distinct(call, rows.take_groups());
        if (!shape_.keys.empty()) target.spill_if_short();
      };
      Reducer{*space_, work.cancellation, pressure, dividing_columns(call), make, fold}.reduce(
          std::move(spilled_[call].parts[part]), 1);
    });
  }
  return targets;
}

StoredChunks SpillingAggregation::merge_groups(const WorkContext& work) {
  const Pressure pressure(space_, share_of_memory);
  std::vector<StoredChunks> outputs(first_parts);
  work.parallel_for(first_parts, [&](std::size_t part, unsigned /*lane*/) {
    const auto make = [&] { return make_groups(shape_); };
    const auto write = [&](Aggregation& groups) {
      Aggregation* const only = &groups;
      for (const Chunk& chunk : Aggregation::finish({&only, 1}, work)) space_->write(chunk, outputs[part]);
    };
    Reducer{*space_, work.cancellation, pressure, shape_.keys.size(), make, write}.reduce(
        std::move(spilled_.back().parts[part]), 1);
  });
  StoredChunks chunks;
  for (StoredChunks& output : outputs) std::ranges::move(output, std::back_inserter(chunks));
  return chunks;
}

StoredChunks SpillingAggregation::finish(std::span<SpillingAggregation* const> lanes, const WorkContext& work) {
  std::vector<SpillingAggregation> targets;
  if (std::ranges::any_of(lanes, [](const SpillingAggregation* lane) { return !lane->spilled_.empty(); })) {
    SpillingAggregation& all = *lanes[0];
    work.parallel_for(lanes.size(), [&](std::size_t lane, unsigned /*thread*/) { lanes[lane]->spill(); });
    for (SpillingAggregation* lane : lanes.subspan(1)) all.take_spilled_from(*lane);
    targets = all.fold_distinct_values(work);
    if (!all.shape_.keys.empty()) {
      work.parallel_for(targets.size(), [&](std::size_t lane, unsigned /*thread*/) { targets[lane].spill(); });
      for (SpillingAggregation& target : targets) all.take_spilled_from(target);
      return all.merge_groups(work);
    }
  }
  boost::container::small_vector<Aggregation*, 8> states;
  for (SpillingAggregation* lane : lanes) states.push_back(&lane->groups());
  for (SpillingAggregation& target : targets) states.push_back(&target.groups());
  return in_memory(Aggregation::finish(states, work));
}

}  // namespace sheaf
