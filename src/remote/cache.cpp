#include "remote/cache.h"

#include <algorithm>

namespace sheaf::remote {
namespace {

/// A round trip takes about as long as fetching this many rows.
constexpr std::size_t rows_per_round_trip = 4096;
/// No first read waits for more.
constexpr std::size_t most_rows_at_once = std::size_t{1} << 25U;
/// Beyond its stored bytes, while it is on its way.
constexpr std::size_t transit_bytes_per_row = 16;
constexpr std::size_t most_places = std::size_t{1} << 16U;

}  // namespace

Cache::EntryPtr Cache::entry(std::uint64_t stamp, std::size_t place, std::size_t bytes, std::size_t rows) {
  const std::scoped_lock lock(mutex_);
  std::weak_ptr<Entry>& known = entries_[stamp];
  EntryPtr entry = known.lock();
  if (entry) {
    require(entry->place_ == place && entry->rows_ == rows, "a stamp is of two pieces");
    return entry;
  }
  known = entry = std::make_shared<Entry>();
  entry->place_ = place;
  entry->bytes_ = bytes;
  entry->rows_ = rows;
  if (entries_.size() > 2 * entries_at_sweep_) {
    std::erase_if(entries_, [](const auto& other) { return other.second.expired(); });
    entries_at_sweep_ = entries_.size();
  }
  return entry;
}

std::shared_ptr<ReadAnswer> Cache::find(Entry& entry) {
  const std::scoped_lock lock(entry.mutex_);
  if (!entry.answer_ || !entry.answer_->is_done() || entry.answer_->failure() != nullptr) return nullptr;
  entry.last_use_ = clock_.load(std::memory_order_relaxed);
  return entry.answer_;
}

std::shared_ptr<ReadAnswer> Cache::obtain(const EntryPtr& entry, std::size_t rows, const Fetch& fetch) {
  if (!admits(*entry)) return nullptr;
  std::shared_ptr<ReadAnswer> answer = entry->answer();
  if (!answer && is_worth_fetching(*entry, rows)) answer = start(entry, fetch);
  if (!answer) return nullptr;
  answer->await();
  const Error* failure = answer->failure();
  if (failure == nullptr) return answer;
  if (failure->gqlstatus() == status::protocol_violation) throw Error(*failure);
  // A batch may need less memory, or miss the damage. If the service is lost, it fails too.
  constexpr std::int64_t patience = 8;
  const std::scoped_lock lock(entry->mutex_);
  if (entry->answer_ == answer) entry->answer_ = nullptr;
  entry->spent_ = -patience * static_cast<std::int64_t>(entry->rows_ + rows_per_round_trip);
  return nullptr;
}

bool Cache::is_worth_fetching(Entry& entry, std::size_t rows) {
  const std::scoped_lock lock(mutex_, entry.mutex_);
  if (fetched_places_.size() == most_places) fetched_places_.clear();
  if (entry.rows_ <= most_rows_at_once && fetched_places_.insert(entry.place_).second) return true;
  entry.spent_ += static_cast<std::int64_t>(rows + rows_per_round_trip);
  if (std::cmp_less(entry.spent_, entry.rows_)) return false;
  entry.spent_ = 0;
  return true;
}

std::shared_ptr<ReadAnswer> Cache::start(const EntryPtr& entry, const Fetch& fetch) {
  const std::size_t in_transit = entry->bytes_ + (entry->rows_ * transit_bytes_per_row);
  const MemoryBudget* budget = MemoryBudget::current();
  if (budget != nullptr && in_transit > obtainable(*budget) / 3) return nullptr;
  if (const std::size_t needed = held(true) + entry->bytes_; needed > limit_) {
    if (reclaim(needed - limit_) < needed - limit_) return nullptr;
  }
  std::shared_ptr<ReadAnswer> answer = fetch.make();
  answer->reserve(charge_for(in_transit));
  {
    const std::scoped_lock lock(mutex_, entry->mutex_);
    if (entry->answer_) return entry->answer_;
    entry->answer_ = answer;
    entry->last_use_ = ++clock_;
    std::erase_if(resident_,
                  [&](const std::weak_ptr<Entry>& other) { return other.expired() || other.lock() == entry; });
    resident_.push_back(entry);
  }
  try {
    fetch.send(answer);
  } catch (const Error& error) {
    answer->fail(error);
  }
  return answer;
}

std::size_t Cache::held(bool with_awaited) const {
  std::size_t bytes = 0;
  const std::scoped_lock lock(mutex_);
  for (const std::weak_ptr<Entry>& resident : resident_) {
    const EntryPtr entry = resident.lock();
    const std::shared_ptr<ReadAnswer> answer = entry ? entry->answer() : nullptr;
    if (answer) bytes += answer->is_done() ? answer->bytes() : with_awaited ? entry->bytes_ : 0;
  }
  return bytes;
}

std::size_t Cache::reclaimable() const noexcept { return held(false); }

std::size_t Cache::reclaim(std::size_t bytes) noexcept {
  std::size_t freed = 0;
  const std::scoped_lock lock(mutex_);
  while (freed < bytes) {
    EntryPtr oldest;
    std::uint64_t oldest_use = UINT64_MAX;
    for (const std::weak_ptr<Entry>& resident : resident_) {
      const EntryPtr entry = resident.lock();
      if (!entry) continue;
      const std::scoped_lock entry_lock(entry->mutex_);
      if (!entry->answer_ || !entry->answer_->is_done() || entry->last_use_ >= oldest_use) continue;
      oldest = entry;
      oldest_use = entry->last_use_;
    }
    if (!oldest) break;
    const std::scoped_lock entry_lock(oldest->mutex_);
    if (oldest->answer_) freed += oldest->answer_->bytes();
    oldest->answer_ = nullptr;
  }
  return freed;
}

}  // namespace sheaf::remote
