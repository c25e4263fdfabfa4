#include "collection/external_sort.h"

#include <algorithm>
#include <iterator>
#include <optional>

#include "collection/sort.h"

namespace sheaf {
namespace {

/// A range also reads one block of each run that mostly belongs to its neighbours. This keeps that waste small.
constexpr std::size_t own_blocks_per_run = 3;
/// Sorting takes about this many times the size of the rows.
constexpr std::size_t sorting_factor = 4;

/// Calls `body(chunk)` with the listed rows and columns, a part at a time.
template <class Body>
void gather_parts(const Chunk& all, std::span<const Row> rows, std::span<const std::size_t> columns, Body body) {
  constexpr std::size_t part_rows = std::size_t{1} << 15U;
  for (std::size_t begin = 0; begin < rows.size(); begin += part_rows) {
    const auto part = rows.subspan(begin, std::min(part_rows, rows.size() - begin));
    Chunk chunk{.size = static_cast<Row>(part.size()), .columns = {}};
    for (const std::size_t column : columns) chunk.columns.push_back(gather(all.columns[column], part));
    body(chunk);
  }
}

}  // namespace

/// The rows from one fence up to another, among the blocks that may hold any.
struct ExternalSort::Range {
  std::vector<ChunkRange> blocks;
  Row first = 0;              ///< The row of the opening fence, in `blocks`.
  std::optional<Row> end;     ///< That of the closing one, which belongs to the next range.
  std::uint64_t skipped = 0;  ///< The rows of earlier blocks.
  std::uint64_t size = 0;
};

ExternalSort::ExternalSort(std::span<const Type> types, std::span<const OrderBy> order, std::uint64_t wanted,
                           SpillSpace& space, std::size_t allowance, const WorkContext& work)
    : types_(types.begin(), types.end()),
      order_(order.begin(), order.end()),
      wanted_(wanted),
      space_(space),
      thread_bytes_(allowance / work.threads()),
      work_(work) {
  order_.push_back({.column = types_.size()});
  types_.emplace_back(TypeId::Int64);
}

SortedRun ExternalSort::make_run(ChunkList& rows) const {
  const Chunk all = concatenate(rows.take_with_morsels(), types_, work_);
  const auto end = static_cast<Row>(std::min<std::uint64_t>(wanted_, all.size));
  SortedRun run;
  write_blocks(all, sorted_rows(all, std::span(order_).first(order_.size() - 1), 0, end, work_), run);
  return run;
}

void ExternalSort::write_blocks(const Chunk& all, std::span<const Row> rows, SortedRun& out) const {
  const std::size_t block_bytes = std::clamp<std::size_t>(thread_bytes_ / 1024, 8U << 10U, 256U << 10U);
  std::vector<std::size_t> columns;
  while (columns.size() < types_.size()) columns.push_back(columns.size());
  const std::size_t first_block = out.blocks.size();
  gather_parts(all, rows, columns, [&](const Chunk& part) {
    work_.cancellation.check();
    space_.write(part, out.blocks, block_bytes);
  });

  Array<Row> fences;
  std::size_t place = 0;
  for (const StoredChunk& block : std::span(out.blocks).subspan(first_block)) {
    fences.push_back(rows[std::exchange(place, place + block.size())]);
  }
  columns.clear();
  for (const OrderBy& key : order_) columns.push_back(key.column);
  gather_parts(all, fences, columns, [&](const Chunk& part) { space_.write(part, out.fences); });
}

std::size_t ExternalSort::most_runs(std::span<const SortedRun> runs) const {
  std::size_t bytes = 1;
  std::size_t blocks = 0;
  for (const SortedRun& run : runs) {
    for (const StoredChunk& block : run.blocks) bytes += block.bytes();
    blocks += run.blocks.size();
  }
  const std::size_t block_bytes = (bytes / std::max<std::size_t>(blocks, 1)) + 1;
  return std::max<std::size_t>(thread_bytes_ / (block_bytes * (own_blocks_per_run + 1) * sorting_factor), 2);
}

std::vector<ExternalSort::Range> ExternalSort::cut(std::span<const SortedRun> runs) const {
  StoredChunks fences;
  Array<std::size_t> run_of_fence;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    fences.insert(fences.end(), runs[run].fences.begin(), runs[run].fences.end());
    run_of_fence.insert(run_of_fence.end(), runs[run].blocks.size(), run);
  }
  std::vector<Type> types;
  std::vector<OrderBy> order = order_;
  for (OrderBy& key : order) {
    types.push_back(types_[key.column]);
    key.column = types.size() - 1;
  }
  const Chunk keys = concatenate(load_all(std::move(fences)), types, work_);
  const Array<Row> sorted = sorted_rows(keys, order, 0, keys.size, work_);

  const std::size_t step = own_blocks_per_run * runs.size();
  std::vector<Range> ranges;
  std::vector<std::size_t> begins(runs.size());  // By run, the first block that the range in hand reads.
  std::vector<std::size_t> ends(runs.size());
  std::uint64_t skipped = 0;
  for (std::size_t fence = 0; fence < sorted.size(); fence += step) {
    const std::size_t next = std::min(fence + step, sorted.size());
    const std::size_t opening_run = run_of_fence[sorted[fence]];
    for (std::size_t run = 0; run < runs.size(); ++run) {
      // The last block that began before the range may reach into it.
      const std::size_t begin = run == opening_run || ends[run] == 0 ? ends[run] : ends[run] - 1;
      while (begins[run] < begin) skipped += runs[run].blocks[begins[run]++].size();
    }
    for (std::size_t own = fence; own < next; ++own) ++ends[run_of_fence[sorted[own]]];

    Range& range = ranges.emplace_back();
    range.skipped = skipped;
    for (std::size_t run = 0; run < runs.size(); ++run) {
      if (run == opening_run) range.first = static_cast<Row>(range.size);
      for (const StoredChunk& block : std::span(runs[run].blocks).subspan(begins[run], ends[run] - begins[run])) {
        range.blocks.push_back({.chunk = &block, .begin = 0, .size = block.size()});
        range.size += block.size();
      }
      if (next == sorted.size() || run != run_of_fence[sorted[next]]) continue;
      range.blocks.push_back({.chunk = &runs[run].blocks[ends[run]], .begin = 0, .size = 1});
      range.end = static_cast<Row>(range.size++);
    }
  }
  return ranges;
}

SortedRun ExternalSort::merge_once(std::span<const SortedRun> runs, std::uint64_t begin, const Write& write) const {
  const std::vector<Range> ranges = cut(runs);
  std::vector<SortedRun> outputs(ranges.size());
  work_.parallel_for(ranges.size(), [&](std::size_t index, unsigned /*lane*/) {
    const Range& range = ranges[index];
    if (range.skipped >= wanted_ || range.skipped + range.size <= begin) return;
    const Chunk all = concatenate(load_block(range.blocks), types_, work_);
    const Array<Row> rows = sorted_rows(all, order_, 0, all.size, work_);
    // Between the fences, a row's place in the whole order is its place here plus the rows that were skipped.
    const auto place_of = [&](Row row) { return range.skipped + (std::ranges::find(rows, row) - rows.begin()); };
    const std::uint64_t from = std::max(begin, place_of(range.first));
    const std::uint64_t to = std::min(wanted_, range.end ? place_of(*range.end) : range.skipped + range.size);
    if (from < to) write(all, std::span(rows).subspan(from - range.skipped, to - from), outputs[index]);
    work_.cancellation.report_progress(index + 1, ranges.size());
  });
  SortedRun merged;
  for (SortedRun& output : outputs) {
    std::ranges::move(output.blocks, std::back_inserter(merged.blocks));
    std::ranges::move(output.fences, std::back_inserter(merged.fences));
  }
  return merged;
}

StoredChunks ExternalSort::merge(std::vector<SortedRun> runs, std::uint64_t begin,
                                 std::span<const std::size_t> payload) const {
  std::erase_if(runs, [](const SortedRun& run) { return run.blocks.empty(); });
  const std::size_t most = most_runs(runs);
  // Only neighbours are merged, which keeps the sort stable, and no more of them than must be.
  for (std::size_t first = 0; runs.size() > most; ++first) {
    const std::size_t count = std::min(most, runs.size() - most + 1);
    if (first + count > runs.size()) first = 0;
    const auto group = std::span(runs).subspan(first, count);
    group[0] = merge_once(group, 0, std::bind_front(&ExternalSort::write_blocks, this));
    const auto after = runs.begin() + static_cast<std::ptrdiff_t>(first + 1);
    runs.erase(after, after + static_cast<std::ptrdiff_t>(count - 1));
  }
  const Write write_payload = [&](const Chunk& all, std::span<const Row> rows, SortedRun& out) {
    gather_parts(all, rows, payload, [&](const Chunk& part) { space_.write(part, out.blocks); });
  };
  return merge_once(runs, begin, write_payload).blocks;
}

}  // namespace sheaf
