#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/reclaim.h"
#include "lake/table.h"

namespace sheaf::virt {

/// Something that is worked out from versions of tables. It starts empty and fills itself as it is used.
class Index {
 public:
  virtual ~Index() = default;
  std::atomic<std::size_t> bytes{0};
  std::atomic<std::uint64_t> uses{0};  ///< By statements.
};

/// Indexes by what they are of. One that nothing holds is dropped when memory is short or one of its tables is gone.
class IndexCache final : public Reclaimable {
 public:
  using Tables = std::vector<std::weak_ptr<const lake::Table>>;

  explicit IndexCache(std::size_t memory_limit) : memory_limit_(memory_limit) {}

  [[nodiscard]] std::size_t memory_limit() const { return memory_limit_; }

  /// `make` takes nothing from the budget.
  std::shared_ptr<Index> get(const std::string& key, const Tables& tables, std::shared_ptr<Index> (*make)());
  [[nodiscard]] std::shared_ptr<const Index> find(const std::string& key) const;
  void drop_outdated();

  /// The same for the same text, as a rule, and never for another.
  std::uint64_t shape_of(std::string description);

  [[nodiscard]] std::size_t reclaimable() const noexcept override;
  std::size_t reclaim(std::size_t bytes) noexcept override;

 private:
  struct Entry {
    std::shared_ptr<Index> index;
    Tables tables;
    std::uint64_t last_use = 0;

    [[nodiscard]] std::size_t idle_bytes() const { return index.use_count() == 1 ? index->bytes.load() : 0; }
  };

  std::size_t memory_limit_;
  mutable std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
  std::unordered_map<std::string, std::uint64_t> shapes_;
  std::uint64_t clock_ = 0;
};

/// One statement's hold on an index, from its first use on. Threads share it.
template <class T>
class Lease {
 public:
  Lease(IndexCache& cache, std::string key, IndexCache::Tables tables)
      : cache_(cache), key_(std::move(key)), tables_(std::move(tables)) {}

  [[nodiscard]] const std::string& key() const { return key_; }

  [[nodiscard]] std::shared_ptr<T> get() const {
    const std::scoped_lock lock(mutex_);
    if (!held_) {
      held_ = std::static_pointer_cast<T>(
          cache_.get(key_, tables_, []() -> std::shared_ptr<Index> { return std::make_shared<T>(); }));
    }
    return held_;
  }
  /// Null if it has never been used, or was dropped.
  [[nodiscard]] std::shared_ptr<const T> peek() const { return std::static_pointer_cast<const T>(cache_.find(key_)); }

  void release() const {
    const std::scoped_lock lock(mutex_);
    held_.reset();
  }

 private:
  IndexCache& cache_;
  std::string key_;
  IndexCache::Tables tables_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<T> held_;
};

}  // namespace sheaf::virt
