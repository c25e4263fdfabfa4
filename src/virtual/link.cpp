#include "virtual/link.h"

#include <ranges>

namespace sheaf::virt {

SHEAF_VECTORIZED static Row greatest(const Row* nodes, std::size_t count) {
  Row most = 0;
  for (std::size_t i = 0; i < count; ++i) most = std::max(most, nodes[i]);
  return most;
}

bool has_gap(const Row* nodes, std::size_t count) { return greatest(nodes, count) == no_row; }

void Link::open(Row rows, const WorkContext& work) {
  opening_.once(work, [&](const Crew& /*crew*/) {
    const std::size_t blocks = (std::size_t{rows} + step_rows - 1) / step_rows;
    rows_ = rows;
    nodes_ = Buffer::of<Row>(rows);
    filled_ = std::vector<std::atomic<bool>>(blocks);
    stripes_ = std::vector<std::mutex>((blocks + blocks_per_stripe - 1) / blocks_per_stripe);
    bytes = std::size_t{rows} * sizeof(Row);
  });
}

bool Link::is_filled(RowRange rows) const {
  if (!opening_.is_done()) return false;
  for (std::size_t block = rows.begin / step_rows; block * step_rows < rows.end; ++block) {
    if (!is_filled(block)) return false;
  }
  return true;
}

void Link::fill(RowRange rows, const Fill& fill) {
  if (rows.size() == 0) return;
  std::vector<Row> blocks;
  for (Row block = rows.begin / step_rows; block <= (rows.end - 1) / step_rows; ++block) {
    if (!is_filled(block)) blocks.push_back(block);
  }
  fill_blocks(std::move(blocks), fill);
}

void Link::fill(const ElementRows& rows, const Fill& fill) {
  std::vector<Row> blocks;
  rows.selected.for_each([&](std::size_t at) {
    if (const Row block = row_of(rows.ids[at]) / step_rows; !is_filled(block)) blocks.push_back(block);
  });
  std::ranges::sort(blocks);
  blocks.erase(std::ranges::unique(blocks).begin(), blocks.end());
  fill_blocks(std::move(blocks), fill);
}

void Link::fill_all(const Crew& crew, const Fill& fill) {
  if (is_full()) return;
  constexpr std::size_t stripe_rows = blocks_per_stripe * step_rows;
  crew.for_each(stripes_.size(), [&](std::size_t stripe) {
    const std::size_t begin = stripe * stripe_rows;
    this->fill(RowRange{static_cast<Row>(begin), static_cast<Row>(std::min<std::size_t>(rows_, begin + stripe_rows))},
               fill);
  });
}

/// A stripe that another thread has is left until the others are done, so threads that want the same share the work.
void Link::fill_blocks(std::vector<Row> blocks, const Fill& fill) {
  const auto same_stripe = [](Row left, Row right) { return left / blocks_per_stripe == right / blocks_per_stripe; };
  for (bool waits = false; !blocks.empty(); waits = true) {
    for (const auto group : blocks | std::views::chunk_by(same_stripe)) {
      std::unique_lock lock(stripes_[group.front() / blocks_per_stripe], std::try_to_lock);
      if (!lock && !waits) continue;
      if (!lock) lock.lock();
      for (const Row block : group) {
        if (is_filled(block)) continue;
        const Row begin = block * step_rows;
        const RowRange rows{begin, begin + std::min(step_rows, rows_ - begin)};
        Row* nodes = nodes_.as<Row>() + begin;
        fill(rows, nodes);
        if (has_gap(nodes, rows.size())) has_gaps_ = true;
        filled_[block].store(true, std::memory_order_release);
        ++filled_blocks_;
      }
    }
    std::erase_if(blocks, [&](Row block) { return is_filled(block); });
  }
}

}  // namespace sheaf::virt
