#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/scheduler.h"
#include "collection/spill.h"
#include "vector/builder.h"

namespace sheaf {

/// The rows that one lane keeps, each with the morsel that it came from.
class ChunkList {
 public:
  struct Entry {
    std::uint64_t morsel;
    StoredChunk chunk;
  };

  /// `types` must outlive the list.
  explicit ChunkList(std::span<const Type> types) : types_(types) {}

  /// Morsels never fall.
  void add(std::span<const VectorPtr> columns, const Selection& rows, std::uint64_t morsel);

  /// Moves the rows to `space`, but for a few that wait for more.
  void spill(SpillSpace& space);
  std::vector<Entry> take();
  /// Takes the rows, with an INT64 column of their morsels after the others.
  std::vector<Chunk> take_with_morsels();

  /// Takes the rows of all lists, in the order of their morsels.
  static StoredChunks merge(std::span<ChunkList* const> lists);

 private:
  void flush();

  std::span<const Type> types_;
  std::vector<Entry> entries_;
  std::size_t spilled_entries_ = 0;
  // Small additions are copied, strings and lists too, so that they keep no batch alive.
  std::vector<VectorBuilder> pending_;
  Row pending_rows_ = 0;
  std::uint64_t pending_morsel_ = 0;
};

/// All rows as one chunk, whose columns are flat or dictionaries over a flat base. Long strings are shared.
Chunk concatenate(std::span<const Chunk> chunks, std::span<const Type> types, const WorkContext& work);

/// Joins neighbouring chunks in memory that are too small to be worth a batch each.
StoredChunks merge_small_chunks(StoredChunks chunks, std::span<const Type> types, const WorkContext& work);

}  // namespace sheaf
