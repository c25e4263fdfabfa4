#pragma once

#include <unordered_map>
#include <unordered_set>

#include "base/reclaim.h"
#include "remote/answers.h"

namespace sheaf::remote {

/// Whole pieces of the tables of one Link, by their stamps. A piece lasts until no snapshot has its stamp, or room is
/// needed.
///
/// The first time that a place is read, its piece is fetched at once. After it has changed or been dropped, batches are
/// asked for until they have cost as much as the piece would, so neither writes nor a small cache make it thrash.
class Cache final : public Reclaimable {
 public:
  class Entry {
   public:
    /// The piece, or its answer on the way, or null.
    [[nodiscard]] std::shared_ptr<ReadAnswer> answer() const {
      const std::scoped_lock lock(mutex_);
      return answer_;
    }

   private:
    friend class Cache;
    mutable std::mutex mutex_;
    std::shared_ptr<ReadAnswer> answer_;
    std::uint64_t last_use_ = 0;
    std::int64_t spent_ = 0;  // In rows.
    std::size_t place_ = 0;
    std::size_t bytes_ = 0;  // An estimate.
    std::size_t rows_ = 0;
  };
  using EntryPtr = std::shared_ptr<Entry>;

  explicit Cache(std::size_t limit) : limit_(limit) {}

  /// `place` stands for what the piece is of, in any version.
  EntryPtr entry(std::uint64_t stamp, std::size_t place, std::size_t bytes, std::size_t rows);
  [[nodiscard]] bool is_on() const { return limit_ != 0; }
  [[nodiscard]] bool admits(const Entry& entry) const { return is_on() && entry.bytes_ <= limit_ / 2; }

  /// The piece if it is here, and else null.
  std::shared_ptr<ReadAnswer> find(Entry& entry);

  struct Fetch {
    std::function<std::shared_ptr<ReadAnswer>()> make;
    std::function<void(const std::shared_ptr<ReadAnswer>&)> send;
  };
  /// The piece, which may throw NotReady. Null if the caller is to ask for its `rows` alone.
  std::shared_ptr<ReadAnswer> obtain(const EntryPtr& entry, std::size_t rows, const Fetch& fetch);

  [[nodiscard]] std::size_t reclaimable() const noexcept override;
  std::size_t reclaim(std::size_t bytes) noexcept override;

 private:
  bool is_worth_fetching(Entry& entry, std::size_t rows);
  std::shared_ptr<ReadAnswer> start(const EntryPtr& entry, const Fetch& fetch);
  /// Pieces on their way count if `with_awaited`.
  [[nodiscard]] std::size_t held(bool with_awaited) const;

  const std::size_t limit_;
  std::atomic<std::uint64_t> clock_{0};  // Ticks with each fetch.
  mutable std::mutex mutex_;             // Before that of an entry.
  std::unordered_map<std::uint64_t, std::weak_ptr<Entry>> entries_;
  std::size_t entries_at_sweep_ = 0;
  std::vector<std::weak_ptr<Entry>> resident_;
  std::unordered_set<std::size_t> fetched_places_;
};

}  // namespace sheaf::remote
