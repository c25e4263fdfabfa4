#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "lake/lazy.h"
#include "lake/page.h"
#include "lake/page_cache.h"
#include "lake/shared_dictionary.h"

namespace sheaf::lake {

using CachedPtr = std::shared_ptr<const Cached>;

/// A place in the cache. Only its PagedColumn touches more than `rows`.
struct Slot {
  RowRange rows;  ///< Of its page; empty for anything else.
  CachedPtr held;
  std::uint64_t last_use = 0;
  std::size_t place = 0;  ///< Among the column's resident slots.
  /// Not 0 while only single passes have wanted the page: it is dropped once they have read this many more rows.
  Row unread = 0;
  bool loading = false;
};

class PagedColumn;

/// One column in one row group: where its pages come from.
class ColumnChunk {
 public:
  ColumnChunk(RowRange rows, ValueBounds bounds) : block_{rows, std::move(bounds)} {}
  virtual ~ColumnChunk() = default;
  ColumnChunk(const ColumnChunk&) = delete;
  ColumnChunk& operator=(const ColumnChunk&) = delete;

  [[nodiscard]] const Block& block() const { return block_; }
  /// Blocks that cover the chunk, one for each page if the file tells their bounds.
  [[nodiscard]] virtual std::span<const Block> page_blocks() { return {&block_, 1}; }
  /// The number of distinct values, if a glance tells it. At least that many if it is over a quarter of the rows.
  [[nodiscard]] virtual std::optional<Row> distinct_values() { return std::nullopt; }
  /// The chunk that follows in the same file.
  void precede(ColumnChunk& next) { next_ = &next; }

 protected:
  /// The rows of each page; none is empty, and together they are the chunk's.
  virtual std::vector<RowRange> find_pages() = 0;
  /// What decoding any page needs, such as a dictionary. It is cached until every page has been decoded.
  virtual CachedPtr prepare() = 0;
  /// Threads call it at once, for different pages.
  virtual PagePtr decode(std::size_t page, const Cached& prepared) = 0;

  std::vector<Slot>& pages();
  /// For the chunk's bytes in the file, if it keeps them. They are let go with what was prepared.
  Slot& stored() { return stored_; }

 private:
  friend class PagedColumn;
  Block block_;
  ColumnChunk* next_ = nullptr;
  Lazy<std::vector<Slot>> pages_;
  Slot stored_;
  Slot prepared_;
  std::atomic<std::size_t> decoded_{0};
};

/// The cached pages of one column of a table. Threads share it.
class PagedColumn final : private PageCache::Holder {
 public:
  using Locate = std::function<ColumnChunk&(Row row)>;
  enum class Retention : std::uint8_t { Keep, Once };

  /// The chunks must outlive it.
  PagedColumn(Type type, Row rows, Locate locate, std::shared_ptr<PageCache> cache);
  ~PagedColumn();
  PagedColumn(const PagedColumn&) = delete;
  PagedColumn& operator=(const PagedColumn&) = delete;

  [[nodiscard]] const Type& type() const { return type_; }
  [[nodiscard]] Row rows() const { return rows_; }
  [[nodiscard]] SharedDictionary& dictionary() { return dictionary_; }

  /// The page of `wanted.begin`, decoded if need be. `Retention::Once` counts its rows in `wanted` as read.
  PagePtr pin(RowRange wanted, Retention retention);
  /// What a chunk keeps in `slot`, made if need be.
  CachedPtr fetch(Slot& slot, const std::function<CachedPtr()>& make);
  /// Caches a page that was decoded on the way to another. False if a thread is about to decode it too.
  bool offer(Slot& slot, const PagePtr& page);

  /// Finds cached pages without a lock or a count of references for each. While it lives, eviction waits, so the
  /// thread must not allocate from the budget.
  class Finder {
   public:
    explicit Finder(PagedColumn& column);
    /// Null if the page is not at hand.
    [[nodiscard]] SHEAF_INLINE const Page* find(Row row) const {
      const Page* page = tiles_[row >> tile_bits].load(std::memory_order_acquire);
      if (page != nullptr && row < page->rows.end) [[likely]] {
        return page;
      }
      page = tiles_[(row >> tile_bits) + 1].load(std::memory_order_acquire);
      return page != nullptr && row >= page->rows.begin ? page : nullptr;
    }

   private:
    std::shared_lock<std::shared_mutex> lock_;
    const std::atomic<const Page*>* tiles_;
  };

  // What is true of the pages that were decoded so far.
  [[nodiscard]] bool has_nulls() const { return has_nulls_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool all_share_entries() const { return all_share_entries_.load(std::memory_order_relaxed); }
  /// About the most that the strings of a page take outside their views, for each row.
  [[nodiscard]] std::size_t text_bytes() const { return text_bytes_.load(std::memory_order_relaxed); }

 private:
  static constexpr unsigned tile_bits = 10;

  /// Null if another thread is making it and `waits` is false.
  CachedPtr fetch(Slot& slot, bool waits, const std::function<CachedPtr()>& make);
  CachedPtr fetch_page(ColumnChunk& chunk, std::size_t page, bool waits);
  bool decode_ahead(ColumnChunk& chunk, std::size_t page);
  void observe(const Page& page);

  // These need the lock.
  void hold(Slot& slot, CachedPtr cached);
  CachedPtr release(Slot& slot);
  void set_tiles(RowRange rows, const Page* page);
  [[nodiscard]] std::uint64_t last_use(const Slot& slot) const;

  void list_uses(std::vector<PageCache::Use>& uses) override;
  void evict(std::uint64_t time) override;

  Type type_;
  Row rows_;
  Locate locate_;
  std::shared_ptr<PageCache> cache_;
  SharedDictionary dictionary_;
  /// The kept page that has each 1024th row, and then the one that has the last row.
  Array<std::atomic<const Page*>> tiles_;
  std::atomic<bool> has_nulls_{false};
  std::atomic<bool> all_share_entries_{true};
  std::atomic<std::size_t> text_bytes_{0};

  alignas(64) std::shared_mutex finders_;
  std::atomic<std::uint64_t> last_find_{0};
  std::mutex mutex_;  // Guards the slots.
  std::condition_variable loaded_;
  std::vector<Slot*> resident_;
};

/// As Table::read.
VectorPtr read_rows(PagedColumn& column, const ElementRows& rows);
/// As Table::read_once.
VectorPtr read_range_once(PagedColumn& column, RowRange range);

}  // namespace sheaf::lake
