#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "collection/external_sort.h"
#include "exec/page.h"
#include "exec/sink_columns.h"

namespace sheaf {

/// What the lanes of a sort share while it runs.
struct SortProgress : Bridge {
  PageRange page;
  /// The bytes that sorting the rows held by all lanes will take on top of them.
  std::atomic<std::size_t> working_bytes{0};
};

/// Keeps all rows for a sort, and writes them out as a sorted run whenever they would be too many to sort in memory.
class SortSink : public ChunkSink {
 public:
  SortSink(const Lane& lane, const SinkColumns& columns, std::span<const OrderBy> order, SortProgress& shared);

  /// Whether any of the lanes, which are SortSinks, has written a run. If not, `merge` gives their rows.
  static bool has_runs(std::span<std::unique_ptr<Sink>> lanes);
  /// The `payload` columns of the sorted rows within the page.
  static StoredChunks merge_runs(std::span<std::unique_ptr<Sink>> lanes, std::span<const std::size_t> payload);

 private:
  void added(const Vectors& vectors, const Selection& rows) final;
  [[nodiscard]] ExternalSort sorter() const;
  void write_run();

  std::span<const OrderBy> order_;
  SortProgress& shared_;
  std::size_t working_bytes_ = 0;
  std::vector<SortedRun> runs_;
};

}  // namespace sheaf
