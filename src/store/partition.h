#pragma once

#include <vector>

#include "store/column_parts.h"

namespace sheaf {

/// Enough entries to pay for a task, and few enough to be worked on in the cache.
inline constexpr std::size_t entries_per_partition = std::size_t{1} << 14U;
/// More would make the pass that fills them miss the cache and the TLB.
inline constexpr std::size_t max_partitions = 2048;

template <class Entry>
struct Partitions {
  Buffer entries;
  std::vector<std::size_t> starts;  ///< One more than there are partitions.

  [[nodiscard]] std::span<Entry> operator[](std::size_t partition) const {
    return {entries.as<Entry>() + starts[partition], entries.as<Entry>() + starts[partition + 1]};
  }
};

/// Deals `total` entries out to `count` partitions, in each of which they keep their order.
/// `each(piece, visit)` calls `visit(partition, entry)` for the entries of one of `pieces` pieces; it runs twice.
template <class Entry, class Each>
Partitions<Entry> partition_entries(std::size_t pieces, std::size_t total, std::size_t count, const LoadContext& load,
                                    const Each& each) {
  constexpr std::size_t tasks_per_thread = 8;
  const std::size_t tasks = std::min(pieces, tasks_per_thread * load.work.threads());
  std::vector<Array<Row>> cursors(tasks, Array<Row>(count, 0));
  const auto pass = [&](const auto& visit) {
    run_tasks(load.work, tasks, total, [&](std::size_t task) {
      for (std::size_t piece = pieces * task / tasks; piece < pieces * (task + 1) / tasks; ++piece) {
        load.work.cancellation.check();
        each(piece, [visit, cursor = cursors[task].data()](std::size_t partition, const Entry& entry) {
          visit(cursor[partition]++, entry);
        });
      }
    });
  };
  pass([](Row /*place*/, const Entry& /*entry*/) {});

  Partitions<Entry> partitions{.entries = load.scratch.allocate<Entry>(total), .starts = {0}};
  Row next = 0;
  for (std::size_t partition = 0; partition < count; ++partition) {
    for (Array<Row>& cursor : cursors) next += std::exchange(cursor[partition], next);
    partitions.starts.push_back(next);
  }
  pass([out = partitions.entries.template as<Entry>()](Row place, const Entry& entry) { out[place] = entry; });
  return partitions;
}

}  // namespace sheaf
