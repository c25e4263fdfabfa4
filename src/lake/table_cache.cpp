#include "lake/table_cache.h"

#include <algorithm>
#include <list>
#include <mutex>

#include "lake/csv.h"
#include "lake/file_set.h"
#include "lake/memory_table.h"
#include "lake/page_cache.h"

namespace sheaf::lake {
namespace {

TablePtr load_csv(const FileSet& set, const WorkContext& work) {
  const std::unique_ptr<TableSource> source = open_csv(set);
  mark_csv_keys(*source, {});
  TablePtr table = load_table(*source, work);
  for (const FileStatus& file : set.files) {
    if (set.file_system->status(file.location) != file) fail_as_changed(file.location);
  }
  return table;
}

}  // namespace

struct TableCache::State {
  struct Entry {
    std::string key;
    std::string fingerprint;
    std::weak_ptr<const Table> table;
    /// Absent for a table that is all in memory, which cannot give way and so lasts only while someone uses it.
    TablePtr kept;
  };

  TablePtr find(const std::string& key, const std::string& fingerprint) {
    std::list<Entry> stale;  // Dies outside the lock.
    const std::scoped_lock lock(mutex);
    const auto entry = std::ranges::find(entries, key, &Entry::key);
    if (entry == entries.end()) return nullptr;
    TablePtr table = entry->fingerprint == fingerprint ? entry->table.lock() : nullptr;
    (table ? entries : stale).splice(table ? entries.begin() : stale.begin(), entries, entry);
    return table;
  }

  /// Gives the table of another thread that was quicker, if there is one.
  TablePtr add(std::string key, std::string fingerprint, TablePtr table, bool keeps) {
    constexpr std::size_t most_tables = 256;
    if (TablePtr earlier = find(key, fingerprint)) return earlier;
    std::list<Entry> oldest;
    const std::scoped_lock lock(mutex);
    entries.push_front({std::move(key), std::move(fingerprint), table, keeps ? table : nullptr});
    if (entries.size() > most_tables) oldest.splice(oldest.begin(), entries, std::prev(entries.end()));
    return table;
  }

  std::shared_ptr<PageCache> pages;
  std::mutex mutex;
  std::list<Entry> entries;  // The most recently used first.
};

TableCache::TableCache(const std::shared_ptr<MemoryBudget>& budget) : state_(std::make_unique<State>()) {
  state_->pages = PageCache::create(*budget);
}

TableCache::~TableCache() = default;

TablePtr TableCache::open(std::span<const std::string> locations, const Record& options, const WorkContext& work) {
  std::string key = Value(List(locations.begin(), locations.end())).to_json() + Value(options).to_json();
  if (std::optional<TableVersion> version = find_iceberg(locations, options)) {
    if (TablePtr known = state_->find(key, version->fingerprint)) return known;
    TablePtr table = open_parquet_table(version->describe(work), state_->pages);
    return state_->add(std::move(key), std::move(version->fingerprint), std::move(table), /*keeps=*/true);
  }
  const FileSet set = find_files(locations, options);
  std::string fingerprint = set.fingerprint();
  if (TablePtr known = state_->find(key, fingerprint)) return known;
  const bool is_paged = set.format == InputFormat::Parquet;
  TablePtr table = is_paged ? open_parquet_table(describe_parquet(set, &work), state_->pages) : load_csv(set, work);
  return state_->add(std::move(key), std::move(fingerprint), std::move(table), is_paged);
}

void TableCache::clear() {
  std::list<State::Entry> all;
  const std::scoped_lock lock(state_->mutex);
  all.swap(state_->entries);
}

}  // namespace sheaf::lake
