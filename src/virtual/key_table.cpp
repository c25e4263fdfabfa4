#include "virtual/key_table.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "collection/bit_packing.h"
#include "collection/sort.h"
#include "vector/builder.h"

namespace sheaf::virt {
namespace {

constexpr std::uint64_t keys_per_rank = 32;

struct Spread {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  std::int64_t greatest = std::numeric_limits<std::int64_t>::min();
  bool rises = true;
};

SHEAF_VECTORIZED Spread measure(const std::int64_t* keys, const Selection& rows) {
  Spread spread;
  if (rows.empty()) return spread;
  spread.rises = rows.is_dense();
  if (spread.rises) {
    std::uint64_t falls = 0;
    for (std::size_t row = rows.begin_row() + 1, end = rows.end_row(); row < end; ++row) {
      falls |= static_cast<std::uint64_t>(keys[row] <= keys[row - 1]);
    }
    if (falls == 0) return {.least = keys[rows.begin_row()], .greatest = keys[rows.end_row() - 1]};
  }
  std::int64_t least = spread.least;
  std::int64_t greatest = spread.greatest;
  rows.for_each([&](std::size_t row) {
    least = std::min(least, keys[row]);
    greatest = std::max(greatest, keys[row]);
  });
  return {.least = least, .greatest = greatest, .rises = false};
}

SHEAF_VECTORIZED void find_in_run(const std::int64_t* keys, const Selection& rows, std::int64_t least,
                                  std::uint64_t span, Row first, Row* __restrict found) {
  rows.for_each([=](std::size_t row) {
    const std::uint64_t offset = distance(least, keys[row]);
    found[row] = offset < span ? first + static_cast<Row>(offset) : no_row;
  });
}

/// `ranks` has an empty entry for the offset `span`.
SHEAF_VECTORIZED void find_ranked(const std::int64_t* keys, const Selection& rows, std::int64_t least,
                                  std::uint64_t span, const KeyTable::Ranks* ranks, Row* __restrict found) {
  rows.for_each([=](std::size_t row) __attribute__((always_inline)) {
    const std::uint64_t offset = std::min(distance(least, keys[row]), span);
    const KeyTable::Ranks entry = ranks[offset / keys_per_rank];
    const std::uint32_t own = std::uint32_t{1} << (offset % keys_per_rank);
    const Row place = entry.first + static_cast<Row>(__builtin_popcount(entry.present & (own - 1)));
    found[row] = place | (static_cast<Row>((entry.present & own) != 0) - 1);
  });
}

}  // namespace

struct KeyTable::Piece {
  RowRange range;
  std::vector<VectorPtr> key;
  Selection rows;  // Live, and without a null.
  Row null_row = no_row;
  Spread spread;  // Of the first integer.

  [[nodiscard]] const std::int64_t* integers() const { return key[0]->data<std::int64_t>(); }
};

KeyTable::KeyTable(const KeySpec& spec, RowRange range, const Crew& crew) : range_(range) {
  std::vector<Piece> pieces = read_pieces(spec, range, crew);
  for (const Piece& piece : pieces) null_row_ = std::min(null_row_, piece.null_row);
  if (spec.is_one_integer() && index_integers(pieces, crew)) return;
  if (spec.is_two_integers() && index_pairs(pieces)) return;
  index_by_hash(spec, pieces, crew.work);
  if (repeated_row_ != no_row && !spec.order.empty()) keep_least(spec, crew.work);
}

std::vector<KeyTable::Piece> KeyTable::read_pieces(const KeySpec& spec, RowRange range, const Crew& crew) {
  const lake::Table& table = *spec.rows.table;
  std::vector<Piece> pieces;
  std::vector<std::size_t> starts{0};
  for (const RowRange part : parts_within(table, range)) {
    for_each_step(part, [&](RowRange step) { pieces.push_back({.range = step}); });
    starts.push_back(pieces.size());
  }
  crew.for_each(starts.size() - 1, [&](std::size_t part) {
    for (Piece& piece : std::span(pieces).subspan(starts[part], starts[part + 1] - starts[part])) {
      crew.work.cancellation.check();
      const Selection live = live_rows(spec.rows, piece.range);
      piece.rows = live;
      for (const ExprPtr& part_of_key : spec.key) {
        piece.key.push_back(read_once(table, *part_of_key, piece.range, live));
        piece.rows = not_null(piece.key.back(), piece.rows);
      }
      if (piece.rows.size() != live.size()) piece.null_row = piece.range.begin + live.without(piece.rows)[0];
      if (!spec.is_one_integer() && !spec.is_two_integers()) continue;
      for (VectorPtr& integers : piece.key) integers = flatten(integers, piece.rows);
      piece.spread = measure(piece.integers(), piece.rows);
    }
  });
  return pieces;
}

/// Returns false if the keys are too sparse, or repeat.
bool KeyTable::index_integers(std::span<const Piece> pieces, const Crew& crew) {
  constexpr std::uint64_t most_ranked_gap = 64;
  constexpr std::uint64_t most_direct_gap = 8;
  Spread all;
  std::uint64_t count = 0;
  for (const Piece& piece : pieces) {
    all.rises = all.rises && piece.spread.rises && (count == 0 || all.greatest < piece.spread.least);
    all.least = std::min(all.least, piece.spread.least);
    all.greatest = std::max(all.greatest, piece.spread.greatest);
    count += piece.rows.size();
  }
  if (count == 0) return true;
  const bool in_order = all.rises && count == range_.size();
  const std::uint64_t reach = distance(all.least, all.greatest);
  if (reach >= count * (in_order ? most_ranked_gap : most_direct_gap)) return false;
  least_ = all.least;
  span_ = reach + 1;
  if (in_order && span_ == count) return true;

  if (in_order) {
    form_ = Form::Ranked;
    ranks_.resize((span_ / keys_per_rank) + 1);
    // Each entry is written whole, so that no store waits for the one before.
    std::uint64_t last = 0;
    Ranks entry{.present = 0, .first = range_.begin};
    for (const Piece& piece : pieces) {
      const std::int64_t* keys = piece.integers();
      for (Row row = 0; row < piece.range.size(); ++row) {
        const std::uint64_t offset = distance(least_, keys[row]);
        const bool goes_on = offset / keys_per_rank == last;
        last = offset / keys_per_rank;
        entry.present = (goes_on ? entry.present : 0) | (std::uint32_t{1} << (offset % keys_per_rank));
        entry.first = goes_on ? entry.first : piece.range.begin + row;
        ranks_[last] = entry;
      }
    }
    return true;
  }

  form_ = Form::Direct;
  rows_.assign(span_ + 1, no_row);
  Row taken = no_row;
  for (const Piece& piece : pieces) {
    crew.work.cancellation.check();
    piece.rows.for_each([&, keys = piece.integers(), places = rows_.data()](std::size_t row) {
      taken &= std::exchange(places[distance(least_, keys[row])], piece.range.begin + static_cast<Row>(row));
    });
    if (taken != no_row) return false;
  }
  return true;
}

/// Returns false unless the rows are in the order of a dense first part, few to each value, and no key repeats.
bool KeyTable::index_pairs(std::span<const Piece> pieces) {
  constexpr std::uint64_t most_gap = 4;
  constexpr Row longest_run = 16;
  const auto is_whole = [](const Piece& piece) { return piece.rows.size() == piece.range.size(); };
  if (pieces.empty() || !std::ranges::all_of(pieces, is_whole)) return false;
  const std::int64_t least = pieces.front().spread.least;
  const std::uint64_t reach = distance(least, pieces.back().spread.greatest);
  if (reach >= range_.size() * most_gap) return false;
  Array<Row> starts(reach + 3);
  Array<std::int64_t> seconds(range_.size());
  std::uint64_t started = 0;  // The runs before this one have begun.
  Row row = 0;
  for (const Piece& piece : pieces) {
    const std::int64_t* own_seconds = piece.key[1]->data<std::int64_t>();
    for (Row at = 0; at < piece.range.size(); ++at, ++row) {
      const std::uint64_t run = distance(least, piece.integers()[at]);
      if (run > reach || run + 1 < started) return false;
      while (started <= run) starts[started++] = row;
      if (row - starts[run] >= longest_run) return false;
      for (Row earlier = starts[run]; earlier < row; ++earlier) {
        if (seconds[earlier] == own_seconds[at]) return false;
      }
      seconds[row] = own_seconds[at];
    }
  }
  while (started < starts.size()) starts[started++] = row;
  form_ = Form::Pairs;
  least_ = least;
  span_ = reach + 1;
  rows_ = std::move(starts);
  seconds_ = std::move(seconds);
  return true;
}

/// The runs are found in a loop of their own, so that the cache misses overlap.
void KeyTable::find_pairs(std::span<const VectorPtr> key, const Selection& rows, Row* found) const {
  const VectorPtr firsts = flatten(key[0], rows);
  const VectorPtr seconds = flatten(key[1], rows);
  const auto run_of = [&](std::size_t row) {
    return std::min(distance(least_, firsts->data<std::int64_t>()[row]), span_);
  };
  rows.for_each([&](std::size_t row) { __builtin_prefetch(seconds_.data() + rows_[run_of(row)]); });
  rows.for_each([&](std::size_t row) {
    const std::int64_t second = seconds->data<std::int64_t>()[row];
    Row match = no_row;
    for (Row at = rows_[run_of(row)], end = rows_[run_of(row) + 1]; at < end; ++at) {
      match = seconds_[at] == second ? range_.begin + at : match;
    }
    found[row] = match;
  });
}

void KeyTable::index_by_hash(const KeySpec& spec, std::span<Piece> pieces, const WorkContext& work) {
  form_ = Form::Hashed;
  rows_ = Array<Row>();
  std::vector<KeyShape> shapes;
  for (const ExprPtr& part : spec.key) shapes.push_back({.type = part->type});
  GroupTable& table = groups_.emplace(shapes);
  table.expect(range_.size());
  Array<Row> groups(step_rows);
  Array<Row> last;  // Of each group, once a key has repeated.
  for (Piece& piece : pieces) {
    work.cancellation.check();
    table.insert(piece.key, piece.rows, groups.data());
    piece.key.clear();
    piece.rows.for_each([&](std::size_t at) {
      const Row row = piece.range.begin + static_cast<Row>(at);
      if (groups[at] == rows_.size()) {
        rows_.push_back(row);
        if (!next_.empty()) last.push_back(row);
        return;
      }
      if (next_.empty()) {
        repeated_row_ = row;
        next_.assign(range_.size(), no_row);
        last = rows_;
      }
      next_[std::exchange(last[groups[at]], row) - range_.begin] = row;
    });
  }
  table.release_keys();
}

void KeyTable::keep_least(const KeySpec& spec, const WorkContext& work) {
  struct Rival {
    Row row;
    Row group;
  };
  Array<Rival> rivals;
  for (Row group = 0; group < rows_.size(); ++group) {
    if (next(rows_[group]) == no_row) continue;
    for (Row row = rows_[group]; row != no_row; row = next(row)) rivals.push_back({row, group});
  }
  std::ranges::sort(rivals, {}, &Rival::row);
  const auto count = static_cast<Row>(rivals.size());

  Chunk values{.size = count};
  std::vector<OrderBy> order;
  Array<ElementId> ids(step_rows);
  for (const ExprPtr& value : spec.order) {
    VectorBuilder builder(value->type);
    for_each_step({0, count}, [&](RowRange step) {
      work.cancellation.check();
      for (Row i = 0; i < step.size(); ++i) ids[i] = rivals[step.begin + i].row;
      const Selection all = Selection::all(step.size());
      builder.append(read(*spec.rows.table, *value, {.ids = ids.data(), .selected = all, .size = all.size()}), all);
    });
    order.push_back({.column = values.columns.size()});
    values.columns.push_back(builder.finish());
  }
  const Array<Row> sorted = sorted_rows(values, order, 0, count, work);
  for (Row place = count; place-- > 0;) rows_[rivals[sorted[place]].group] = rivals[sorted[place]].row;
  next_ = Array<Row>();
}

void KeyTable::find(std::span<const VectorPtr> key, const Selection& rows, Row* found) const {
  if (groups_) {
    GroupTable::Scratch scratch;
    groups_->find(key, rows, found, scratch);
    return rows.for_each([&](std::size_t row) { found[row] = found[row] == absent ? no_row : rows_[found[row]]; });
  }
  if (form_ == Form::Pairs) return find_pairs(key, rows, found);
  const VectorPtr flat = flatten(key[0], rows);
  const auto* keys = flat->data<std::int64_t>();
  if (form_ == Form::Run) return find_in_run(keys, rows, least_, span_, range_.begin, found);
  if (form_ == Form::Ranked) return find_ranked(keys, rows, least_, span_, ranks_.data(), found);
  rows.for_each([=, least = least_, span = span_, places = rows_.data()](std::size_t row) {
    found[row] = places[std::min(distance(least, keys[row]), span)];
  });
}

std::size_t KeyTable::bytes() const {
  constexpr std::size_t bytes_per_group = 24;
  return (ranks_.size() * sizeof(Ranks)) + (seconds_.size() * sizeof(std::int64_t)) +
         ((rows_.size() + next_.size()) * sizeof(Row)) + (groups_ ? groups_->size() * bytes_per_group : 0);
}

}  // namespace sheaf::virt
