#include "lake/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "lake/table_parts.h"
#include "vector/order.h"

namespace sheaf::lake {
namespace {

std::uint64_t new_version() {
  static std::atomic<std::uint64_t> last{0};
  return ++last;
}

/// Nothing if either is unknown, or comparisons give them no order.
std::optional<int> order_of(const Value& left, const Value& right) {
  const Type first = left.type_id();
  const Type second = right.type_id();
  if (left.is_null() || first.id() >= TypeId::List) return std::nullopt;
  if (first.id() != second.id() && !(first.is_numeric() && second.is_numeric())) return std::nullopt;
  return compare_values(left, right);
}

bool is_below(const Value& value, const std::optional<IndexRange::Bound>& lower) {
  const std::optional<int> order = lower ? order_of(value, lower->value) : std::nullopt;
  return order && (*order < 0 || (*order == 0 && !lower->inclusive));
}

bool is_above(const Value& value, const std::optional<IndexRange::Bound>& upper) {
  const std::optional<int> order = upper ? order_of(value, upper->value) : std::nullopt;
  return order && (*order > 0 || (*order == 0 && !upper->inclusive));
}

/// Whether finer blocks could rule nothing out.
bool lies_within(const ValueBounds& bounds, const ValueRange& range) {
  return bounds.nulls == 0U && (!range.lower || (!bounds.min.is_null() && !is_below(bounds.min, range.lower))) &&
         (!range.upper || (!bounds.max.is_null() && !is_above(bounds.max, range.upper)));
}

void add_candidates(const Table& table, ColumnId column, const ValueRange& range, Grain grain, RowRange within,
                    std::vector<RowRange>& found) {
  for (const Block& block : table.blocks(column, grain, within)) {
    if (!may_hold(block, table.columns()[column].type, range)) continue;
    const RowRange rows{std::max(block.rows.begin, within.begin), std::min(block.rows.end, within.end)};
    if (grain != Grain::Page && !lies_within(block.bounds, range)) {
      add_candidates(table, column, range, grain == Grain::File ? Grain::RowGroup : Grain::Page, rows, found);
    } else if (!found.empty() && found.back().end == rows.begin) {
      found.back().end = rows.end;
    } else {
      found.push_back(rows);
    }
  }
}

/// The first and the last key of some rows whose keys rise.
struct Ends {
  List first;
  List last;

  /// False if `next`, which follows, does not start higher.
  bool extend(Ends next) {
    if (next.first.empty()) return true;
    if (first.empty()) {
      first = std::move(next.first);
    } else if (compare_values(last, next.first) >= 0) {
      return false;
    }
    last = std::move(next.last);
    return true;
  }
};

/// Nothing if the keys of the live rows do not rise.
std::optional<Ends> rising_ends(const Table& table, std::span<const ColumnId> key, RowRange range) {
  const Selection live = table.live_rows(range);
  const Row count = live.size();
  Array<std::uint8_t> tied(count, 1);  // With the next row, in the columns so far.
  Ends ends;
  for (const ColumnId column : key) {
    const VectorPtr read = table.read_once(column, range);
    if (count == 0) continue;
    const VectorPtr flat = flatten(compact(read, live));
    if (not_null(flat, Selection::all(count)).size() != count) return std::nullopt;
    const bool falls = dispatch_primitive(flat->type.id(), [&]<class T>(T /*tag*/) {
      const T* __restrict values = flat->data<T>();
      std::uint8_t* __restrict ties = tied.data();
      unsigned any = 0;
      for (std::size_t i = 0, last = count - 1; i < last; ++i) {
        any |= ties[i] & static_cast<unsigned>(values[i + 1] < values[i]);
        ties[i] &= static_cast<std::uint8_t>(values[i + 1] == values[i]);
      }
      return any != 0;
    });
    if (falls) return std::nullopt;
    ends.first.push_back(value_at(*flat, 0));
    ends.last.push_back(value_at(*flat, count - 1));
  }
  if (count > 1 && std::memchr(tied.data(), 1, count - 1) != nullptr) return std::nullopt;
  return ends;
}

}  // namespace

bool may_hold(const Block& block, const Type& type, const ValueRange& range) {
  if (block.is_all_null()) return false;
  if (type.id() == TypeId::Float64 && block.bounds.may_have_nan) {
    const Value nan = std::nan("");
    if (!is_below(nan, range.lower) && !is_above(nan, range.upper)) return true;
  }
  return !is_below(block.bounds.max, range.lower) && !is_above(block.bounds.min, range.upper);
}

void add_parts(RowRange rows, std::vector<RowRange>& parts) {
  constexpr std::uint64_t longest = std::uint64_t{1} << 18U;
  const std::uint64_t count = (rows.size() + longest - 1) / longest;
  for (std::uint64_t part = 0; part < count; ++part) {
    parts.push_back({static_cast<Row>(rows.begin + (rows.size() * part / count)),
                     static_cast<Row>(rows.begin + (rows.size() * (part + 1) / count))});
  }
}

ValueBounds merge_bounds(std::span<const Block> blocks) {
  ValueBounds merged{.nulls = 0, .may_have_nan = false};
  bool is_first = true;
  const auto widen = [&](Value& bound, const Value& other, int outward) {
    if (is_first || other.is_null() || order_of(other, bound).value_or(0) * outward > 0) bound = other;
  };
  for (const Block& block : blocks) {
    const ValueBounds& bounds = block.bounds;
    merged.nulls = merged.nulls && bounds.nulls ? std::optional(*merged.nulls + *bounds.nulls) : std::nullopt;
    if (block.is_all_null()) continue;
    merged.may_have_nan = merged.may_have_nan || bounds.may_have_nan;
    widen(merged.min, bounds.min, -1);
    widen(merged.max, bounds.max, 1);
    is_first = false;
  }
  return merged;
}

std::optional<double> word_span(const ValueBounds& bounds) {
  const TypeId id = bounds.min.type_id();
  if (id != bounds.max.type_id() || (id != TypeId::Int64 && id != TypeId::Date && id != TypeId::Bool))
    return std::nullopt;
  return std::max(1.0, static_cast<double>(word_of(bounds.max)) - static_cast<double>(word_of(bounds.min)) + 1);
}

Table::Table(std::string name, std::vector<Field> columns, std::uint64_t rows)
    : name_(std::move(name)), version_(new_version()), columns_(std::move(columns)), rows_(static_cast<Row>(rows)) {
  if (rows >= no_row) {
    throw Error(status::limit_exceeded, fmt::format("{} has more than {} rows", name_, no_row - 1), std::nullopt,
                "make several tables of it");
  }
}

std::optional<ColumnId> Table::find_column(std::string_view name) const {
  const auto found = std::ranges::find(columns_, name, &Field::name);
  if (found == columns_.end()) return std::nullopt;
  return static_cast<ColumnId>(found - columns_.begin());
}

Selection Table::live_rows(RowRange range) const {
  const ElementId first = range.begin;
  return without_holes(
      {.ids = &first, .selected = Selection::all(range.size()), .size = range.size(), .consecutive = true});
}

std::vector<RowRange> Table::rows_that_may_hold(ColumnId column, const ValueRange& range, RowRange within) const {
  std::vector<RowRange> found;
  add_candidates(*this, column, range, Grain::File, within, found);
  return found;
}

ValueBounds Table::bounds(ColumnId column) const { return merge_bounds(blocks(column, Grain::File, {0, rows_})); }

ColumnStatistics Table::statistics(ColumnId column) const {
  const ValueBounds all = bounds(column);
  ColumnStatistics statistics{.nulls = std::min<std::uint64_t>(all.nulls.value_or(0), rows_)};
  statistics.distinct = rows_ - statistics.nulls;
  if (const std::optional<double> span = word_span(all)) {
    statistics.distinct = static_cast<std::uint64_t>(std::min(*span, static_cast<double>(statistics.distinct)));
  }
  const Type& type = columns_[column].type;
  if ((type.is_numeric() || type.is_temporal()) && !all.min.is_null() && !all.max.is_null()) {
    statistics.min = all.min;
    statistics.max = all.max;
  }
  return statistics;
}

bool Table::is_increasing(std::span<const ColumnId> key, const WorkContext& work) const {
  const auto has_plain_order = [&](ColumnId column) {
    const TypeId id = columns_[column].type.id();
    return id != TypeId::Null && id != TypeId::Float64 && id < TypeId::List;
  };
  if (key.empty() || !std::ranges::all_of(key, has_plain_order)) return false;
  const std::vector<RowRange> ranges = parts();
  std::vector<Ends> ends(ranges.size());
  std::atomic<bool> rises{true};
  work.parallel_for(ranges.size(), [&](std::size_t part, unsigned /*lane*/) {
    constexpr Row step = 4096;
    for (RowRange rest = ranges[part]; rest.size() != 0 && rises;) {
      const RowRange rows{rest.begin, rest.begin + std::min(step, rest.size())};
      std::optional<Ends> next = rising_ends(*this, key, rows);
      if (!next || !ends[part].extend(*std::move(next))) rises = false;
      rest.begin = rows.end;
    }
  });
  Ends all;
  return rises && std::ranges::all_of(ends, [&](const Ends& next) { return all.extend(next); });
}

}  // namespace sheaf::lake
