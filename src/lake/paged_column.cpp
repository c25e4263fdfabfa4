#include "lake/paged_column.h"

#include <algorithm>

namespace sheaf::lake {

std::vector<Slot>& ColumnChunk::pages() {
  return pages_.get([&] {
    std::vector<Slot> slots;
    for (const RowRange rows : find_pages()) slots.push_back({.rows = rows});
    return slots;
  });
}

PagedColumn::PagedColumn(Type type, Row rows, Locate locate, std::shared_ptr<PageCache> cache)
    : type_(std::move(type)),
      rows_(rows),
      locate_(std::move(locate)),
      cache_(std::move(cache)),
      dictionary_(type_),
      tiles_((rows >> tile_bits) + 2) {
  cache_->add(*this);
}

PagedColumn::~PagedColumn() {
  cache_->remove(*this);
  for (const Slot* slot : resident_) cache_->discount(slot->held->bytes);
}

PagedColumn::Finder::Finder(PagedColumn& column) : lock_(column.finders_), tiles_(column.tiles_.data()) {
  column.last_find_.store(column.cache_->time(), std::memory_order_relaxed);
}

PagePtr PagedColumn::pin(RowRange wanted, Retention retention) {
  ColumnChunk& chunk = locate_(wanted.begin);
  std::vector<Slot>& pages = chunk.pages();
  const auto found = std::ranges::upper_bound(pages, wanted.begin, {}, [](const Slot& slot) { return slot.rows.end; });
  const auto index = static_cast<std::size_t>(found - pages.begin());
  Slot& slot = *found;

  std::unique_lock lock(mutex_);
  CachedPtr cached = slot.held;
  if (!cached) {
    lock.unlock();
    cached = fetch_page(chunk, index, /*waits=*/false);
    // Lanes tend to want the same page at once. The later one does work that they will both need next.
    while (!cached) cached = fetch_page(chunk, index, /*waits=*/!decode_ahead(chunk, index));
    lock.lock();
  }
  PagePtr page = std::static_pointer_cast<const Page>(std::move(cached));
  if (slot.held != page) return page;
  slot.last_use = cache_->time();
  if (slot.unread == 0) return page;
  if (retention == Retention::Keep) {
    slot.unread = 0;
    set_tiles(slot.rows, page.get());
  } else if (const Row read = std::min(wanted.end, slot.rows.end) - wanted.begin; read < slot.unread) {
    slot.unread -= read;
  } else {
    release(slot);
  }
  return page;
}

CachedPtr PagedColumn::fetch_page(ColumnChunk& chunk, std::size_t page, bool waits) {
  std::vector<Slot>& pages = chunk.pages();
  return fetch(pages[page], waits, [&]() -> CachedPtr {
    const CachedPtr prepared = fetch(chunk.prepared_, waits, [&] { return chunk.prepare(); });
    if (!prepared) return nullptr;
    const PagePtr decoded = chunk.decode(page, *prepared);
    observe(*decoded);
    if (++chunk.decoded_ % pages.size() == 0) {
      const std::scoped_lock lock(mutex_);
      release(chunk.prepared_);
      release(chunk.stored_);
    }
    return decoded;
  });
}

/// Decodes one of the next few pages that nobody else is at, if there is one.
bool PagedColumn::decode_ahead(ColumnChunk& chunk, std::size_t page) {
  const auto try_pages = [&](ColumnChunk& in, std::size_t first) {
    constexpr std::size_t reach = 4;
    std::vector<Slot>& pages = in.pages();
    for (std::size_t index = first; index < std::min(pages.size(), first + reach); ++index) {
      std::unique_lock lock(mutex_);
      if (pages[index].held || pages[index].loading) continue;
      lock.unlock();
      return fetch_page(in, index, /*waits=*/false) != nullptr;
    }
    return false;
  };
  try {
    return try_pages(chunk, page + 1) || (chunk.next_ != nullptr && try_pages(*chunk.next_, 0));
  } catch (const Error&) {
    return false;  // It is for whoever needs that page to fail.
  }
}

CachedPtr PagedColumn::fetch(Slot& slot, const std::function<CachedPtr()>& make) {
  return fetch(slot, /*waits=*/true, make);
}

CachedPtr PagedColumn::fetch(Slot& slot, bool waits, const std::function<CachedPtr()>& make) {
  std::unique_lock lock(mutex_);
  if (waits) loaded_.wait(lock, [&] { return !slot.loading; });
  if (slot.held || slot.loading) {
    slot.last_use = cache_->time();
    return slot.held;
  }
  slot.loading = true;
  lock.unlock();
  CachedPtr made;
  std::exception_ptr failure;
  try {
    made = make();
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  slot.loading = false;
  loaded_.notify_all();
  if (failure) std::rethrow_exception(failure);
  if (made) hold(slot, made);
  lock.unlock();
  cache_->trim();
  return made;
}

bool PagedColumn::offer(Slot& slot, const PagePtr& page) {
  observe(*page);
  return fetch(slot, /*waits=*/false, [&] { return page; }) != nullptr;
}

void PagedColumn::observe(const Page& page) {
  if (page.validity) has_nulls_.store(true, std::memory_order_relaxed);
  if (page.shares_entries || page_kind(type_) != PageKind::Texts) return;
  all_share_entries_.store(false, std::memory_order_relaxed);
  constexpr Row samples = 64;
  const Row step = (page.rows.size() / samples) + 1;
  std::size_t bytes = 0;
  std::size_t count = 0;
  for (std::size_t index = 0; index < page.rows.size(); index += step, ++count) {
    if (page.is_null(static_cast<Row>(index))) continue;
    const StringView& text = page.entries->data<StringView>()[page.entry(static_cast<Row>(index))];
    bytes += text.is_inline() ? 0 : text.size();
  }
  text_bytes_.store(std::max(text_bytes(), (bytes + count - 1) / count), std::memory_order_relaxed);
}

void PagedColumn::hold(Slot& slot, CachedPtr cached) {
  resident_.push_back(&slot);
  slot.place = resident_.size() - 1;
  cache_->count(cached->bytes);
  slot.held = std::move(cached);
  slot.unread = slot.rows.size();
  slot.last_use = cache_->time();
}

CachedPtr PagedColumn::release(Slot& slot) {
  if (!slot.held) return nullptr;
  if (slot.unread == 0) set_tiles(slot.rows, nullptr);
  resident_[slot.place] = resident_.back();
  resident_[slot.place]->place = slot.place;
  resident_.pop_back();
  cache_->discount(slot.held->bytes);
  return std::exchange(slot.held, nullptr);
}

void PagedColumn::set_tiles(RowRange rows, const Page* page) {
  if (rows.size() == 0) return;
  const auto tile_from = [](std::size_t row) { return (row + (1U << tile_bits) - 1) >> tile_bits; };
  const std::size_t end = rows.end == rows_ ? tiles_.size() : tile_from(rows.end);
  for (std::size_t tile = tile_from(rows.begin); tile < end; ++tile) {
    tiles_[tile].store(page, std::memory_order_release);
  }
}

/// A Finder does not say which pages it used.
std::uint64_t PagedColumn::last_use(const Slot& slot) const {
  const bool is_findable = slot.unread == 0 && slot.rows.size() != 0;
  return std::max(slot.last_use, is_findable ? last_find_.load(std::memory_order_relaxed) : 0);
}

void PagedColumn::list_uses(std::vector<PageCache::Use>& uses) {
  const std::scoped_lock lock(mutex_);
  for (const Slot* slot : resident_) uses.push_back({last_use(*slot), slot->held->bytes});
}

void PagedColumn::evict(std::uint64_t time) {
  std::vector<CachedPtr> evicted;
  {
    const std::scoped_lock lock(mutex_);
    evicted.reserve(resident_.size());
    for (std::size_t place = resident_.size(); place-- > 0;) {
      if (last_use(*resident_[place]) <= time) evicted.push_back(release(*resident_[place]));
    }
  }
  if (evicted.empty()) return;
  const std::scoped_lock after_finders(finders_);
}

}  // namespace sheaf::lake
