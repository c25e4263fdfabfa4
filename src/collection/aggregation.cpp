#include "collection/aggregation.h"

#include <algorithm>
#include <array>

#include "collection/distinct_count.h"
#include "collection/tasks.h"

namespace sheaf {
namespace {

/// Group numbers travel as the one 32-bit type.
constexpr TypeId group_number_type = TypeId::Date;

/// Looks up the selected rows in parallel. The result is indexed by row.
Array<Row> find_all(const GroupTable& table, std::span<const VectorPtr> keys, const Selection& rows,
                    const WorkContext& work) {
  Array<Row> found(rows.end_row());
  const std::size_t shares = share_count(rows.size());
  run_tasks(work, shares, rows.size(), [&](std::size_t share) {
    GroupTable::Scratch scratch;
    for_each_part(share_of(rows, share, shares),
                  [&](const Selection& part) { table.find(keys, part, found.data(), scratch); });
  });
  return found;
}

}  // namespace

Aggregation::Aggregation(std::span<const KeyShape> keys) {
  if (!keys.empty()) groups_.emplace(keys);
}

void Aggregation::add_call(AggregateKind kind, bool distinct, const KeyShape& argument) {
  Call& call = calls_.emplace_back();
  if (distinct && kind == AggregateKind::Count && !groups_ && argument.count != 0) {
    call.accumulator = make_distinct_count(argument);
    return;
  }
  call.accumulator = make_accumulator(kind, argument.type);
  call.accumulator->resize(size());
  if (distinct && kind != AggregateKind::CountRows && kind != AggregateKind::Min && kind != AggregateKind::Max) {
    start_pairs(call, argument);
  }
}

void Aggregation::start_pairs(Call& call, const KeyShape& argument) const {
  const std::array shapes{argument, KeyShape{.type = group_number_type}};
  call.pairs.emplace(std::span(shapes).first(groups_ ? 2 : 1), GroupTable::Use::Set);
}

void Aggregation::assign_groups(std::span<const VectorPtr> keys, const Selection& rows, Row* groups) {
  groups_->insert(keys, rows, groups);
  for (const Call& call : calls_) call.accumulator->resize(size());
}

void Aggregation::add(std::size_t call, const VectorPtr& values, const Assignment& to) {
  std::optional<GroupTable>& pairs = calls_[call].pairs;
  if (!pairs) return calls_[call].accumulator->add(values, to);
  std::array<VectorPtr, 2> keys{values};
  if (groups_) keys[1] = make_flat(group_number_type, values->size, Buffer::borrow(to.groups, nullptr));
  pairs->insert(std::span(keys).first(groups_ ? 2 : 1), not_null(values, to.rows), nullptr);
}

std::size_t Aggregation::held_rows() const {
  std::size_t rows = size();
  for (const Call& call : calls_) rows += call.pairs ? call.pairs->size() : 0;
  return rows;
}

Chunk Aggregation::take_groups() {
  Chunk chunk{.size = size(), .columns = groups_->release_keys()};
  groups_.emplace(std::span<const KeyShape>());  // Frees the index.
  for (Call& call : calls_) chunk.columns.push_back(std::exchange(call.accumulator, nullptr)->save(chunk.size));
  return chunk;
}

void Aggregation::restore(const Chunk& groups) {
  const std::size_t keys = groups.columns.size() - calls_.size();
  const Selection rows = Selection::all(groups.size);
  Array<Row> numbers(groups.size);
  assign_groups(std::span(groups.columns).first(keys), rows, numbers.data());
  for (std::size_t call = 0; call < calls_.size(); ++call) {
    accumulator(call).restore(groups.columns[keys + call], {.rows = rows, .groups = numbers.data()});
  }
}

Chunk Aggregation::take_values(std::size_t call, std::span<const VectorPtr> keys) {
  Chunk chunk{.size = calls_[call].pairs->size(), .columns = {}};
  const std::vector<VectorPtr> pairs = calls_[call].pairs->release_keys();
  start_pairs(calls_[call], {.type = pairs[0]->type});
  for (const VectorPtr& key : keys) chunk.columns.push_back(make_dictionary(key, pairs[1]->values, chunk.size));
  chunk.columns.push_back(pairs[0]);
  return chunk;
}

void Aggregation::add_distinct(std::size_t call, const Chunk& values) {
  Array<Row> numbers(groups_ ? values.size : 0);
  for_each_part(Selection::all(values.size), [&](const Selection& rows) {
    if (groups_) assign_groups(std::span(values.columns).first(values.columns.size() - 1), rows, numbers.data());
    accumulator(call).add(values.columns.back(), {.rows = rows, .groups = groups_ ? numbers.data() : nullptr});
  });
}

void Aggregation::release_keys() {
  if (groups_) keys_ = groups_->release_keys();
  own_groups_ = Selection::all(size());
  for (Call& call : calls_) {
    if (!call.pairs) continue;
    call.released_pairs = call.pairs->release_keys();
    call.unique_pairs = Selection::all(call.pairs->size());
  }
}

void Aggregation::compare_with(Aggregation& earlier, const WorkContext& work) {
  // Even a group whose owner is known may share distinct values with this other lane.
  const bool has_pairs = std::ranges::any_of(calls_, [](const Call& call) { return call.pairs.has_value(); });
  Array<Row> theirs = groups_
                          ? find_all(*earlier.groups_, keys_, has_pairs ? Selection::all(size()) : own_groups_, work)
                          : Array<Row>{0};
  for (std::size_t index = 0; index < calls_.size(); ++index) {
    Call& call = calls_[index];
    if (call.unique_pairs.empty()) continue;
    std::vector<VectorPtr> pairs = call.released_pairs;
    if (groups_) {
      pairs[1] = gather(make_flat(group_number_type, size(), Buffer::borrow(theirs.data(), nullptr)),
                        {pairs[1]->data<Row>(), pairs[1]->size});
    }
    const Array<Row> found = find_all(*earlier.calls_[index].pairs, pairs, call.unique_pairs, work);
    call.unique_pairs = call.unique_pairs.filter([&](std::size_t pair) { return found[pair] == absent; });
  }
  Selection shared = own_groups_.filter([&](std::size_t group) { return theirs[group] != absent; });
  if (shared.empty()) return;
  own_groups_ = own_groups_.filter([&](std::size_t group) { return theirs[group] == absent; });
  handovers_.push_back({.owner = &earlier, .groups = std::move(shared), .owner_groups = std::move(theirs)});
}

void Aggregation::add_unique_pairs(Call& call) const {
  if (!call.pairs) return;
  const Row* groups = groups_ ? call.released_pairs[1]->data<Row>() : nullptr;
  for_each_part(call.unique_pairs, [&](const Selection& part) {
    call.accumulator->add(call.released_pairs[0], {.rows = part, .groups = groups});
  });
  call.pairs.reset();
  call.released_pairs.clear();
}

std::vector<Chunk> Aggregation::finish(std::span<Aggregation* const> lanes, const WorkContext& work) {
  std::size_t rows = 0;
  for (const Aggregation* lane : lanes) rows += lane->held_rows();
  run_tasks(work, lanes.size(), rows, [&](std::size_t lane) { lanes[lane]->release_keys(); });
  for (std::size_t lane = 1; lane < lanes.size(); ++lane) {
    for (Aggregation* earlier : lanes.first(lane)) lanes[lane]->compare_with(*earlier, work);
  }

  const std::size_t calls = lanes[0]->calls_.size();
  run_tasks(work, lanes.size() * calls, rows, [&](std::size_t task) {
    Aggregation& lane = *lanes[task / calls];
    lane.add_unique_pairs(lane.calls_[task % calls]);
  });
  run_tasks(work, calls, rows, [&](std::size_t call) {
    for (Aggregation* lane : lanes) {
      for (const Handover& handover : lane->handovers_) {
        handover.owner->accumulator(call).merge(lane->accumulator(call), nullptr,
                                                {.rows = handover.groups, .groups = handover.owner_groups.data()});
      }
    }
  });

  const std::size_t keys = lanes[0]->keys_.size();
  const std::size_t columns = keys + calls;
  std::vector<Chunk> chunks;
  chunks.reserve(lanes.size());
  for (const Aggregation* lane : lanes) {
    chunks.push_back({.size = lane->own_groups_.size(), .columns = std::vector<VectorPtr>(columns)});
  }
  run_tasks(work, lanes.size() * columns, rows, [&](std::size_t task) {
    Aggregation& lane = *lanes[task / columns];
    const std::size_t column = task % columns;
    if (lane.own_groups_.empty()) return;
    chunks[task / columns].columns[column] = column < keys ? compact(lane.keys_[column], lane.own_groups_)
                                                           : lane.accumulator(column - keys).finish(lane.own_groups_);
  });
  std::erase_if(chunks, [](const Chunk& chunk) { return chunk.size == 0; });
  return chunks;
}

}  // namespace sheaf
