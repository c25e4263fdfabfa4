#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "exec/sink_columns.h"

namespace sheaf {

/// Puts the rows of a running pipeline's lanes in the order of one thread, so that they can leave before it ends.
/// Lanes claim rising morsels, so rows are in order once every unfinished lane has reached their morsel.
///
/// The driver calls it under one lock. Only an inlet's `consume` and `is_full` run outside that.
class Outlet {
 public:
  /// Where one lane's rows go.
  class Inlet final : public Sink {
   public:
    Inlet(const Lane& lane, const SinkColumns& columns, std::size_t number)
        : lane_(lane), columns_(columns), chunks_(columns.types), number_(number) {}

    void consume(Batch&& input) override;
    /// Whether the lane should stop and `pass` its rows.
    [[nodiscard]] bool is_full() const;

   private:
    friend class Outlet;
    const Lane& lane_;
    const SinkColumns& columns_;
    ChunkList chunks_;
    std::size_t number_;
    std::size_t bytes_ = 0;
  };

  explicit Outlet(const SinkColumns& columns) : columns_(columns) {}

  /// Before the lane claims a morsel.
  std::unique_ptr<Sink> open(const Lane& lane);
  /// Takes over the rows of a lane that is not running.
  void pass(Inlet& inlet, bool finished);
  /// Whether the lane is so far ahead of the taker that it must wait for a `release`.
  [[nodiscard]] bool is_behind(const Inlet& inlet) const;
  /// The rows that no lane can precede any more, or none.
  StoredChunks release();

 private:
  struct Part {
    std::uint64_t morsel;
    std::size_t bytes;
    Chunk chunk;
  };
  struct Queue {
    std::uint64_t morsel;  ///< The lane gives no more rows of earlier ones.
    std::size_t bytes = 0;
    std::deque<Part> parts;
  };

  const SinkColumns& columns_;
  std::vector<Queue> queues_;
  std::uint64_t latest_morsel_ = 0;
};

}  // namespace sheaf
