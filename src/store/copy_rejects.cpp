#include "store/copy_rejects.h"

#include <fmt/format.h>

#include <algorithm>

#include "vector/builder.h"

namespace sheaf {

void Rejects::add(InputRow row, const Error& error, std::optional<InputRow> other) {
  if (!skips()) {
    throw Error(error.gqlstatus(),
                fmt::format("{}: {}{}", scan_.locate(row.part, row.row), error.message(),
                            other ? scan_.locate(other->part, other->row) : ""),
                std::nullopt, error.hint());
  }
  const std::scoped_lock lock(mutex_);
  ++count_;
  if (policy_ == OnError::SkipAndList) entries_.push_back({row, other, reasons_.add(error.message())});
}

Selection Rejects::remove(std::size_t part, const Selection& rows, const Selection& bad,
                          const std::function<Error(Row)>& error_of) {
  if (bad.empty()) return rows;
  for (Row index = 0; index < bad.size(); ++index) add({.part = part, .row = bad[index]}, error_of(bad[index]));
  return rows.without(bad);
}

Selection Rejects::readable_rows(const TableScan::Part& part) {
  Selection all = Selection::all(part.chunk.size);
  if (part.bad_rows.empty()) return all;
  Array<std::uint8_t> readable(part.chunk.size, 1);
  for (const auto& [row, reason] : part.bad_rows) {
    if (std::exchange(readable[row], 0) != 0) add({.part = part.number, .row = row}, {status::data_exception, reason});
  }
  return all.filter([&](std::size_t row) { return readable[row]; });
}

Chunk Rejects::list() {
  std::ranges::sort(entries_, {}, &Entry::row);
  Array<InputRow> rows;
  for (const Entry& entry : entries_) {
    rows.push_back(entry.row);
    if (entry.other) rows.push_back(*entry.other);
  }
  std::ranges::sort(rows);
  const Array<RowPlace> places = scan_.places(rows);
  const auto place_of = [&](InputRow row) { return places[std::ranges::lower_bound(rows, row) - rows.begin()]; };

  VectorBuilder files(TypeId::String);
  VectorBuilder lines(TypeId::Int64);
  VectorBuilder reasons(TypeId::String);
  for (const auto& [row, other, reason] : entries_) {
    const RowPlace place = place_of(row);
    files.append(place.input);
    lines.append(static_cast<std::int64_t>(place.number));
    reasons.append(fmt::format("{}{}", reason.view(), other ? place_of(*other).to_string() : ""));
  }
  return {.size = files.size(), .columns = {files.finish(), lines.finish(), reasons.finish()}};
}

}  // namespace sheaf
