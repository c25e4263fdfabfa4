#include "exec/outlet.h"

#include <algorithm>
#include <limits>

namespace sheaf {
namespace {

/// What a lane gathers before it passes rows on. It may be twice that ahead of the taker.
constexpr std::size_t part_bytes = std::size_t{2} << 20U;

}  // namespace

void Outlet::Inlet::consume(Batch&& input) {
  const Vectors vectors = columns_.read(input);
  const Selection& rows = input.levels[root_level].active;
  if (rows.empty()) return;
  chunks_.add(vectors, rows, lane_.morsel);
  for (const VectorPtr& vector : vectors) bytes_ += footprint(vector, rows);
}

bool Outlet::Inlet::is_full() const { return bytes_ >= part_bytes; }

std::unique_ptr<Sink> Outlet::open(const Lane& lane) {
  queues_.push_back({.morsel = latest_morsel_});
  return std::make_unique<Inlet>(lane, columns_, queues_.size() - 1);
}

void Outlet::pass(Inlet& inlet, bool finished) {
  Queue& queue = queues_[inlet.number_];
  for (ChunkList::Entry& entry : inlet.chunks_.take()) {
    queue.parts.push_back({.morsel = entry.morsel, .bytes = 0, .chunk = std::move(entry.chunk).load()});
  }
  if (inlet.bytes_ != 0) queue.parts.back().bytes = inlet.bytes_;
  queue.bytes += std::exchange(inlet.bytes_, 0);
  latest_morsel_ = std::max(latest_morsel_, inlet.lane_.morsel);
  queue.morsel = finished ? std::numeric_limits<std::uint64_t>::max() : std::max(queue.morsel, inlet.lane_.morsel);
}

bool Outlet::is_behind(const Inlet& inlet) const { return queues_[inlet.number_].bytes >= 2 * part_bytes; }

StoredChunks Outlet::release() {
  const std::uint64_t reached = std::ranges::min_element(queues_, {}, &Queue::morsel)->morsel;
  StoredChunks ready;
  while (true) {
    Queue* first = nullptr;
    for (Queue& queue : queues_) {
      if (queue.parts.empty() || queue.parts.front().morsel > reached) continue;
      if (first == nullptr || queue.parts.front().morsel < first->parts.front().morsel) first = &queue;
    }
    if (first == nullptr) return ready;
    first->bytes -= first->parts.front().bytes;
    ready.emplace_back(std::move(first->parts.front().chunk));
    first->parts.pop_front();
  }
}

}  // namespace sheaf
