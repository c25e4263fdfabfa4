#include "procedure/kernel/effects.h"

namespace sheaf::procedure {
namespace {

template <class T>
T* extend(Array<T>& array, std::size_t count) {
  array.resize(array.size() + count);
  return array.data() + array.size() - count;
}

}  // namespace

void Effects::clear() {
  exports.clear();
  messages.clear();
  changes_.clear();
  marks_.clear();
  cells_.clear();
  words_.clear();
}

void Effects::combine(AggregatorId aggregator, const Updates& updates, std::size_t width, std::optional<Span> span) {
  if (updates.count == 0) return;
  const bool listed = updates.cells.list != nullptr;
  changes_.push_back({.aggregator = aggregator,
                      .span = span,
                      .listed = listed,
                      .constant = updates.constant,
                      .cells = listed ? cells_.size() : updates.cells.first,
                      .words = words_.size(),
                      .count = updates.count});
  if (listed) std::memcpy(extend(cells_, updates.count), updates.cells.list, updates.count * sizeof(Cell));
  const std::size_t words = updates.constant ? 1 : updates.count * width;
  std::memcpy(extend(words_, words), updates.words, words * sizeof(Word));
}

void Effects::mark(ActiveSet& set, Cells cells, const Selection& rows) {
  if (rows.empty()) return;
  marks_.push_back({.set = &set, .cells = cells_.size(), .count = rows.size()});
  Cell* __restrict out = extend(cells_, rows.size());
  rows.for_each([&out, cells](std::size_t row) { *out++ = cells[row]; });
}

void Effects::apply_marks() const {
  for (const Marks& marks : marks_) marks.set->add({cells_.data() + marks.cells, marks.count});
}

}  // namespace sheaf::procedure
