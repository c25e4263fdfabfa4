#pragma once

#include <functional>

#include "virtual/index_cache.h"
#include "virtual/relation.h"
#include "virtual/shared_build.h"

namespace sheaf::virt {

/// For each row of an edge table, its node at one end or `no_row`. Blocks of rows are filled in as they are needed.
class Link final : public Index {
 public:
  /// Sets `nodes[i]` for row `rows.begin + i`.
  using Fill = std::function<void(RowRange rows, Row* nodes)>;

  /// Comes before any filling.
  void open(Row rows, const WorkContext& work);
  void fill(RowRange rows, const Fill& fill);
  void fill(const ElementRows& rows, const Fill& fill);
  void fill_all(const Crew& crew, const Fill& fill);

  [[nodiscard]] const Buffer& nodes() const { return nodes_; }
  [[nodiscard]] bool is_full() const { return opening_.is_done() && filled_blocks_ == filled_.size(); }
  [[nodiscard]] bool is_mostly_full() const { return opening_.is_done() && filled_blocks_ * 2 >= filled_.size(); }
  [[nodiscard]] bool is_filled(RowRange rows) const;
  /// Whether some row that has been filled in has no node.
  [[nodiscard]] bool has_gaps() const { return has_gaps_; }

 private:
  /// Share a lock, so that one thread reads their pages.
  static constexpr std::size_t blocks_per_stripe = 32;

  [[nodiscard]] bool is_filled(std::size_t block) const { return filled_[block].load(std::memory_order_acquire); }
  void fill_blocks(std::vector<Row> blocks, const Fill& fill);

  SharedBuild opening_;
  Row rows_ = 0;
  Buffer nodes_;
  std::vector<std::atomic<bool>> filled_;
  std::vector<std::mutex> stripes_;
  std::atomic<std::size_t> filled_blocks_{0};
  std::atomic<bool> has_gaps_{false};
};

bool has_gap(const Row* nodes, std::size_t count);

}  // namespace sheaf::virt
