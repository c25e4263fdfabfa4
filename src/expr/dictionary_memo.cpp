#include "expr/dictionary_memo.h"

#include <algorithm>
#include <memory>

namespace sheaf {
namespace {

constexpr std::size_t most_dictionaries = 16;
constexpr Row most_entries = 1U << 20U;

}  // namespace

DictionaryMemo::Entry& DictionaryMemo::entry_for(const VectorPtr& base) {
  if (const auto found = std::ranges::find(entries_, base, &Entry::base); found != entries_.end()) return *found;
  if (entries_.size() < most_dictionaries) return entries_.emplace_back(base);
  return entries_[oldest_++ % most_dictionaries] = {.base = base};
}

VectorPtr DictionaryMemo::results(const VectorPtr& base, Row rows, const std::function<VectorPtr()>& evaluate_all) {
  if (base->size > most_entries) return nullptr;
  Entry& entry = entry_for(base);
  entry.rows_seen += rows;
  if (entry.evaluated || entry.rows_seen < std::uint64_t{2} * base->size) return entry.results;
  entry.evaluated = true;
  try {
    if (const VectorPtr all = evaluate_all()) {
      auto recurring = std::make_shared<Vector>(*flatten(all));
      recurring->recurring = true;
      entry.results = std::move(recurring);
    }
  } catch (const Error& error) {
    // The rows alone may need less room than the whole dictionary.
    if (error.gqlstatus() != status::out_of_memory && error.gqlstatus() != status::limit_exceeded) throw;
  }
  return entry.results;
}

}  // namespace sheaf
