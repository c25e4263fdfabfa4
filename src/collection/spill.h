#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "vector/vector.h"

// Sorts, groups, joins and results all leave memory the same way: as chunks in temporary files.

namespace sheaf {

class File;

/// A chunk in memory, or in a temporary file that lasts as long as any chunk in it. Any thread may read it.
class StoredChunk {
 public:
  StoredChunk() = default;
  explicit StoredChunk(Chunk chunk) : chunk_(std::move(chunk)) {}

  [[nodiscard]] Row size() const { return chunk_.size; }
  [[nodiscard]] bool is_spilled() const { return spilled_ != nullptr; }
  /// About what it takes in memory. Unless it is spilled, this looks at every string and list.
  [[nodiscard]] std::size_t bytes() const;

  [[nodiscard]] VectorPtr column(std::size_t index) const;
  [[nodiscard]] Chunk load() const&;
  [[nodiscard]] Chunk load() &&;
  /// The same rows with these columns, which may repeat.
  [[nodiscard]] StoredChunk with_columns(std::span<const std::size_t> columns) const;

 private:
  friend class SpillSpace;
  struct Spilled;

  Chunk chunk_;  // Without columns if it is spilled.
  std::shared_ptr<const Spilled> spilled_;
};

using StoredChunks = std::vector<StoredChunk>;

StoredChunks in_memory(std::vector<Chunk> chunks);
std::vector<Chunk> load_all(StoredChunks chunks);
bool any_spilled(std::span<const StoredChunk> chunks);

/// Consecutive rows of one stored chunk.
struct ChunkRange {
  const StoredChunk* chunk;
  Row begin;
  Row size;
};
/// All blocks but the last have exactly `block_rows`.
std::vector<std::vector<ChunkRange>> cut_into_blocks(std::span<const StoredChunk> chunks, Row block_rows);
std::vector<Chunk> load_block(std::span<const ChunkRange> block);

/// About what a copy of the selected rows takes in memory, with their long strings and their lists.
std::size_t footprint(const VectorPtr& vector, const Selection& rows);
std::size_t footprint(const Chunk& chunk);

/// The temporary files of one run of a plan. They have no name, so they end with the process at the latest. Any thread
/// may call it.
class SpillSpace {
 public:
  /// An empty `directory` is the system's temporary one. It must outlive this object. Needs a current budget.
  SpillSpace(std::string_view directory, unsigned threads);

  [[nodiscard]] unsigned threads() const { return threads_; }
  [[nodiscard]] std::uint64_t bytes_written() const;

  StoredChunk write(const Chunk& chunk);
  /// Appends the rows to `out` in chunks of about `chunk_bytes`, by default a size that every thread can afford.
  void write(const Chunk& chunk, StoredChunks& out, std::size_t chunk_bytes = 0);

 private:
  /// Returns the file and the offset.
  std::pair<std::shared_ptr<const File>, std::uint64_t> reserve(std::size_t bytes);

  std::string_view directory_;
  unsigned threads_;
  std::size_t chunk_bytes_;
  mutable std::mutex mutex_;
  std::weak_ptr<const File> file_;
  std::uint64_t file_size_ = 0;
  std::uint64_t written_ = 0;
};

/// Tells one lane of an operator when to spill: once the use of the budget has grown by a share of what was free at
/// the start. It watches the budget and not the operator's own arrays, so it also sees the pages that they keep alive.
/// What caches can give up counts as free.
class Pressure {
 public:
  /// Without a `space` it is never high.
  Pressure(const SpillSpace* space, double share);

  /// The share, in bytes.
  [[nodiscard]] std::size_t allowance() const { return allowance_; }
  /// `coming` is what the operator will need on top of what it holds.
  [[nodiscard]] bool is_high(std::size_t coming = 0) const {
    return budget_ != nullptr && budget_->used() + coming > mark_ && is_high_without_caches(coming);
  }
  /// For a lane that holds nothing now. What others hold must not make it spill again after every batch.
  void restart(std::size_t coming = 0);

 private:
  [[nodiscard]] bool is_high_without_caches(std::size_t coming) const;

  const MemoryBudget* budget_ = nullptr;
  std::size_t threads_ = 1;
  std::size_t allowance_ = 0;
  std::size_t first_mark_ = 0;
  std::size_t mark_ = 0;
};

}  // namespace sheaf
