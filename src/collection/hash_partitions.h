#pragma once

#include <vector>

#include "collection/spill.h"

namespace sheaf {

/// Spilled rows, divided by the hash of some columns. Rows that group or join together are in one part, in the order
/// in which they came.
class HashPartitions {
 public:
  /// Each `round` divides differently, so a part can be divided again.
  HashPartitions(SpillSpace& space, std::vector<std::size_t> keys, std::size_t count, unsigned round = 0)
      : parts(count), space_(&space), keys_(std::move(keys)), round_(round) {}

  void add(const Chunk& chunk);
  /// Moves the rows of `other`, which divides in the same way, behind those that are here.
  void take_from(HashPartitions& other);

  std::vector<StoredChunks> parts;

 private:
  void add_rows(const Chunk& chunk);

  SpillSpace* space_;
  std::vector<std::size_t> keys_;
  unsigned round_;
};

}  // namespace sheaf
