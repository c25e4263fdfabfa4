#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <memory>
#include <span>
#include <vector>

#include "collection/chunk_list.h"
#include "exec/relational.h"

namespace sheaf {

using Vectors = boost::container::small_vector<VectorPtr, 8>;

/// The slots that a sink keeps of its flat input.
struct SinkColumns {
  std::vector<Slot> slots;
  std::vector<Type> types;

  /// The column of a slot, which is added if it is new.
  std::size_t include(const TypedSlot& column) {
    const auto index = static_cast<std::size_t>(std::ranges::find(slots, column.slot) - slots.begin());
    if (index == slots.size()) {
      slots.push_back(column.slot);
      types.push_back(column.type);
    }
    return index;
  }

  [[nodiscard]] Vectors read(const Batch& batch) const {
    check(batch.levels.size() == 1 && !batch.levels[root_level].weights, "a sink needs flat input");
    Vectors vectors;
    for (const Slot slot : slots) vectors.push_back(batch.columns[slot].vector);
    return vectors;
  }
};

/// Keeps all rows: in memory until they have taken a share of it, and from then on in temporary files.
class ChunkSink : public Sink {
 public:
  ChunkSink(const Lane& lane, const SinkColumns& columns, double share_of_memory)
      : lane_(lane), columns_(columns), chunks_(columns.types), pressure_(lane.execution.spill, share_of_memory) {}

  void consume(Batch&& input) final {
    const Vectors vectors = columns_.read(input);
    const Selection rows = wanted(vectors, input.levels[root_level].active);
    chunks_.add(vectors, rows, lane_.morsel);
    added(vectors, rows);
  }

  /// The rows of all lanes, which are ChunkSinks, in morsel order.
  static StoredChunks merge(std::span<std::unique_ptr<Sink>> lanes) {
    boost::container::small_vector<ChunkList*, 8> lists;
    for (const auto& lane : lanes) lists.push_back(&static_cast<ChunkSink&>(*lane).chunks_);
    return ChunkList::merge(lists);
  }

 protected:
  const Lane& lane_;
  const SinkColumns& columns_;
  ChunkList chunks_;
  Pressure pressure_;

 private:
  [[nodiscard]] virtual Selection wanted(const Vectors& /*vectors*/, const Selection& rows) const { return rows; }
  virtual void added(const Vectors& /*vectors*/, const Selection& /*rows*/) {
    spills_ = spills_ || pressure_.is_high();
    if (spills_) chunks_.spill(*lane_.execution.spill);
  }

  bool spills_ = false;
};

}  // namespace sheaf
