#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "collection/chunk_list.h"
#include "collection/sort_key.h"

namespace sheaf {

/// Sorted rows in a temporary file.
struct SortedRun {
  StoredChunks blocks;
  StoredChunks fences;  ///< The keys of the first row of each block.
};

/// A stable sort of more rows than fit in memory. Ties go to the earlier morsel, as they do in memory.
///
/// Runs are merged without comparing a value here. Sorting the fences cuts all runs into ranges of keys that each fit
/// in memory. A range's blocks are then sorted together, and the fences that bound it say which rows are its own. So
/// the ranges are independent, and threads share them.
class ExternalSort {
 public:
  /// Its threads together use about `allowance` bytes. Only the first `wanted` rows of the order matter.
  ExternalSort(std::span<const Type> types, std::span<const OrderBy> order, std::uint64_t wanted, SpillSpace& space,
               std::size_t allowance, const WorkContext& work);

  /// Takes the rows of a lane. It has no block if there are none.
  [[nodiscard]] SortedRun make_run(ChunkList& rows) const;
  /// The `payload` columns of the wanted rows from place `begin` on. Each lane's runs come in the order made.
  [[nodiscard]] StoredChunks merge(std::vector<SortedRun> runs, std::uint64_t begin,
                                   std::span<const std::size_t> payload) const;

 private:
  struct Range;
  using Write = std::function<void(const Chunk& all, std::span<const Row> rows, SortedRun& out)>;

  void write_blocks(const Chunk& all, std::span<const Row> rows, SortedRun& out) const;
  [[nodiscard]] std::size_t most_runs(std::span<const SortedRun> runs) const;
  [[nodiscard]] std::vector<Range> cut(std::span<const SortedRun> runs) const;
  [[nodiscard]] SortedRun merge_once(std::span<const SortedRun> runs, std::uint64_t begin, const Write& write) const;

  std::vector<Type> types_;  // The last is the morsel's.
  std::vector<OrderBy> order_;
  std::uint64_t wanted_;
  SpillSpace& space_;
  std::size_t thread_bytes_;
  const WorkContext& work_;
};

}  // namespace sheaf
