#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/scheduler.h"
#include "vector/builder.h"

namespace sheaf {

/// The rows that one lane keeps, each with the morsel that it came from.
class ChunkList {
 public:
  /// `types` must outlive the list.
  explicit ChunkList(std::span<const Type> types) : types_(types) {}

  /// Morsels never fall.
  void add(std::span<const VectorPtr> columns, const Selection& rows, std::uint64_t morsel);

  /// Takes the rows of all lists, in the order of their morsels.
  static std::vector<Chunk> merge(std::span<ChunkList* const> lists);

 private:
  struct Entry {
    std::uint64_t morsel;
    Chunk chunk;
  };
  void flush();

  std::span<const Type> types_;
  std::vector<Entry> entries_;
  // Small additions are copied, strings and lists too, so that they keep no batch alive.
  std::vector<VectorBuilder> pending_;
  Row pending_rows_ = 0;
  std::uint64_t pending_morsel_ = 0;
};

/// All rows as one chunk, whose columns are flat or dictionaries over a flat base. Long strings are shared.
Chunk concatenate(std::span<const Chunk> chunks, std::span<const Type> types, const WorkContext& work);

/// Joins neighbouring chunks that are too small to be worth a batch each.
std::vector<Chunk> merge_small_chunks(std::vector<Chunk> chunks, std::span<const Type> types, const WorkContext& work);

}  // namespace sheaf
