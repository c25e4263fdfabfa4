#include "exec/sort_sink.h"

#include <iterator>

namespace sheaf {
namespace {

constexpr double share_of_memory = 0.6;

SortSink& sink_of(const std::unique_ptr<Sink>& lane) { return static_cast<SortSink&>(*lane); }

}  // namespace

SortSink::SortSink(const Lane& lane, const SinkColumns& columns, std::span<const OrderBy> order, SortProgress& shared)
    : ChunkSink(lane, columns, share_of_memory), order_(order), shared_(shared) {}

void SortSink::added(const Vectors& vectors, const Selection& rows) {
  constexpr std::size_t bytes_per_sorted_row = 40;
  constexpr std::size_t copies_of_nested = 3;  // They are copied whole, into arrays that double.
  std::size_t bytes = rows.size() * bytes_per_sorted_row;
  for (const VectorPtr& vector : vectors) {
    bytes += vector->type.is_nested() ? (copies_of_nested * footprint(vector, rows)) + (rows.size() * sizeof(Value))
                                      : rows.size() * value_width(vector->type.id());
  }
  working_bytes_ += bytes;
  if (!pressure_.is_high(shared_.working_bytes.fetch_add(bytes, std::memory_order_relaxed) + bytes)) return;
  write_run();
  pressure_.restart(shared_.working_bytes.load(std::memory_order_relaxed));
}

ExternalSort SortSink::sorter() const {
  const Execution& execution = lane_.execution;
  return {columns_.types, order_, shared_.page.end, *execution.spill, pressure_.allowance(), execution.work};
}

void SortSink::write_run() {
  // From here on the budget shows these bytes itself.
  shared_.working_bytes.fetch_sub(std::exchange(working_bytes_, 0), std::memory_order_relaxed);
  runs_.push_back(sorter().make_run(chunks_));
}

bool SortSink::has_runs(std::span<std::unique_ptr<Sink>> lanes) {
  return std::ranges::any_of(lanes, [](const auto& lane) { return !sink_of(lane).runs_.empty(); });
}

StoredChunks SortSink::merge_runs(std::span<std::unique_ptr<Sink>> lanes, std::span<const std::size_t> payload) {
  const SortSink& first = sink_of(lanes[0]);
  first.lane_.execution.work.parallel_for(
      lanes.size(), [&](std::size_t lane, unsigned /*thread*/) { sink_of(lanes[lane]).write_run(); });
  std::vector<SortedRun> runs;
  for (const auto& lane : lanes) std::ranges::move(sink_of(lane).runs_, std::back_inserter(runs));
  return first.sorter().merge(std::move(runs), first.shared_.page.begin, payload);
}

}  // namespace sheaf
