#include "store/copy_repeats.h"

#include <algorithm>

#include "collection/group_table.h"
#include "vector/builder.h"

namespace sheaf {
namespace {

struct Run {
  const CopyTarget* target;
  StagedRows* rows;
  Buffer keys;  ///< The number of each row's key.
};

/// Tables may give one property different types.
std::vector<KeyShape> key_shapes(std::span<const Run> runs) {
  std::vector<KeyShape> shapes;
  const CopyTarget* seen = nullptr;
  for (const Run& run : runs) {
    if (std::exchange(seen, run.target) == run.target) continue;
    const std::vector<VectorPtr> key = run.target->key_of(*run.rows);
    shapes.resize(key.size());
    for (std::size_t part = 0; part < key.size(); ++part) {
      shapes[part].type = common_type(shapes[part].type, key[part]->type);
    }
  }
  return shapes;
}

/// Returns how many keys there are.
Row number_keys(std::span<Run> runs, std::span<const KeyShape> shapes, Row rows, const LoadContext& load) {
  GroupTable table(shapes);
  table.expect(rows);
  for (Run& run : runs) {
    load.work.cancellation.check();
    std::vector<VectorPtr> key = run.target->key_of(*run.rows);
    for (std::size_t part = 0; part < key.size(); ++part)
      key[part] = widen(key[part], run.rows->all(), shapes[part].type);
    run.keys = load.scratch.allocate<Row>(run.rows->rows.size());
    table.insert(key, run.rows->all(), run.keys.as<Row>());
  }
  return table.size();
}

}  // namespace

std::uint64_t drop_repeated_keys(std::span<CopyTarget* const> targets, const CopyContext& context) {
  std::vector<Run> runs;
  std::uint64_t total = 0;
  for (CopyTarget* target : targets) {
    for (StagedRows& rows : target->staged()) {
      runs.push_back({.target = target, .rows = &rows});
      total += rows.rows.size();
    }
  }
  const std::vector<KeyShape> shapes = key_shapes(runs);
  if (shapes.empty()) return 0;
  if (total >= no_row) throw Error(status::limit_exceeded, "one COPY can check the keys of at most 4,294,967,294 rows");
  const Row keys = number_keys(runs, shapes, static_cast<Row>(total), context.load);
  if (keys == total) return 0;

  const OnConflict policy = context.plan.on_conflict;
  const bool last_wins = policy == OnConflict::Update;
  const Buffer memory = context.load.scratch.allocate<InputRow>(keys);
  const std::span winners(memory.as<InputRow>(), keys);
  std::ranges::fill(winners, InputRow{.part = last_wins ? 0 : SIZE_MAX, .row = 0});
  for (const Run& run : runs) {
    for (Row index = 0; index < run.rows->rows.size(); ++index) {
      InputRow& winner = winners[run.keys.as<Row>()[index]];
      const InputRow row = run.rows->input_row(index);
      winner = last_wins ? std::max(winner, row) : std::min(winner, row);
    }
  }
  for (const Run& run : runs) {
    StagedRows& rows = *run.rows;
    const auto winner = [&](std::size_t index) { return winners[run.keys.as<Row>()[index]]; };
    const Selection losers =
        rows.all().filter([&](std::size_t index) { return winner(index) != rows.input_row(static_cast<Row>(index)); });
    if (losers.empty()) continue;
    for (Row at = 0; policy == OnConflict::Error && at < losers.size(); ++at) {
      context.rejects.add(rows.input_row(losers[at]),
                          {status::key_violation, run.target->describe_key(rows, losers[at]) + " is also at "},
                          winner(losers[at]));
    }
    rows = rows.subset(rows.all().without(losers), context.load.scratch);
  }
  return policy == OnConflict::Error ? 0 : total - keys;
}

}  // namespace sheaf
