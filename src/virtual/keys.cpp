#include "virtual/keys.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <limits>

#include "collection/bit_packing.h"
#include "collection/join_table.h"
#include "vector/exact_value.h"

namespace sheaf::virt {
namespace {

/// A table with fewer rows is indexed at once, and no stretch is much shorter than a quarter of this.
constexpr Row least_divided_rows = Row{1} << 18U;
/// Uniqueness is proven without an index, if it can be, for a table with more rows.
constexpr Row most_indexed_rows = Row{1} << 22U;

struct Bounds {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  std::int64_t greatest = std::numeric_limits<std::int64_t>::min();
};

SHEAF_VECTORIZED Bounds bounds_of(const std::int64_t* keys, const Selection& rows) {
  std::int64_t least = Bounds().least;
  std::int64_t greatest = Bounds().greatest;
  rows.for_each([&](std::size_t row) {
    least = std::min(least, keys[row]);
    greatest = std::max(greatest, keys[row]);
  });
  return {least, greatest};
}

std::optional<Bounds> integer_bounds(const lake::ValueBounds& bounds) {
  if (bounds.min.type_id() != TypeId::Int64 || bounds.max.type_id() != TypeId::Int64) return std::nullopt;
  return Bounds{bounds.min.as<std::int64_t>(), bounds.max.as<std::int64_t>()};
}

bool is_column(const ExprPtr& value) { return value->kind == ExprKind::Column; }

/// One bit for each integer in the column's range tells whether they all differ. False proves nothing.
bool are_distinct_integers(const KeySpec& spec, const Crew& crew) {
  constexpr std::uint64_t most_bits_per_row = 16;
  const lake::Table& table = *spec.rows.table;
  const ColumnId column = spec.key[0]->index;
  const std::optional<Bounds> bounds = integer_bounds(table.bounds(column));
  const std::uint64_t reach = bounds ? distance(bounds->least, bounds->greatest) : 0;
  if (!bounds || reach / most_bits_per_row > table.rows()) return false;
  Array<std::uint64_t> seen(bitmap_words(reach + 1), 0);
  std::atomic<bool> differ{true};
  const std::vector<RowRange> parts = table.parts();
  crew.for_each(parts.size(), [&](std::size_t part) {
    for_each_step(parts[part], [&](RowRange step) {
      if (!differ) return;
      const VectorPtr keys = flatten(table.read_once(column, step));
      live_rows(spec.rows, step).for_each([&](std::size_t row) {
        const std::uint64_t offset = distance(bounds->least, keys->data<std::int64_t>()[row]);
        const std::uint64_t own = std::uint64_t{1} << (offset % 64);
        if (keys->is_null(row) || offset > reach ||
            (std::atomic_ref(seen[offset / 64]).fetch_or(own, std::memory_order_relaxed) & own) != 0) {
          differ = false;
        }
      });
    });
  });
  return differ;
}

}  // namespace

/// What a look at every row has shown. It is small, so it outlasts the index.
class Verdict final : public Index {
 public:
  SharedBuild build;
  Row repeated_row = no_row;
  Row null_row = no_row;
};

class KeyIndex final : public Index {
 public:
  struct Stretch {
    RowRange rows;
    Bounds bounds;  ///< Of the key's first part.
    SharedBuild build;
    std::optional<KeyTable> table;
  };

  /// In the order of their rows and of their keys. None if the table does not divide.
  std::deque<Stretch>& stretches(const Keys& keys) {
    division_.once(keys.work_, [&](const Crew& /*crew*/) { divide(keys.spec_); });
    return stretches_;
  }

  const KeyTable& table_of(Stretch& stretch, const Keys& keys) { return build(stretch, stretch.rows, keys); }
  const KeyTable& whole(const Keys& keys) { return build(whole_, {0, keys.spec_.rows.table->rows()}, keys); }
  [[nodiscard]] bool has_whole() const { return whole_.build.is_done(); }

  std::atomic<std::uint64_t> indexed_rows{0};

 private:
  const KeyTable& build(Stretch& stretch, RowRange rows, const Keys& keys) {
    stretch.build.once(keys.work_, [&](const Crew& crew) {
      bytes += stretch.table.emplace(keys.spec_, rows, crew).bytes();
      indexed_rows += rows.size();
    });
    return *stretch.table;  // NOLINT(bugprone-unchecked-optional-access)
  }

  void divide(const KeySpec& spec) {
    stretches_.clear();
    const lake::Table& table = *spec.rows.table;
    if (table.rows() < least_divided_rows || !is_column(spec.key[0]) || spec.key[0]->type.id() != TypeId::Int64) return;
    const std::vector<lake::Block> blocks = table.blocks(spec.key[0]->index, lake::Grain::RowGroup, {0, table.rows()});
    std::vector<Bounds> onward(blocks.size() + 1);  // The least of the blocks from here on; the greatest of this one.
    for (std::size_t i = blocks.size(); i-- > 0;) {
      const std::optional<Bounds> own = integer_bounds(blocks[i].bounds);
      if (!own) return;
      onward[i] = {std::min(own->least, onward[i + 1].least), own->greatest};
    }
    std::size_t first = 0;
    std::int64_t greatest = Bounds().greatest;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      greatest = std::max(greatest, onward[i].greatest);
      const RowRange rows{blocks[first].rows.begin, blocks[i].rows.end};
      const bool ends = greatest < onward[i + 1].least && rows.size() >= least_divided_rows / 4;
      if (!ends && i + 1 < blocks.size()) continue;
      stretches_.emplace_back(rows, Bounds{onward[first].least, greatest});
      first = i + 1;
    }
    if (stretches_.size() == 1) stretches_.clear();
  }

  SharedBuild division_;
  std::deque<Stretch> stretches_;
  Stretch whole_;
};

Keys::Keys(KeySpec spec, std::optional<Constraint> constraint, IndexCache& cache, const WorkContext& work)
    : spec_(std::move(spec)),
      constraint_(std::move(constraint)),
      work_(work),
      name_(fingerprint(spec_.rows) + fingerprint(spec_.key) + fingerprint(spec_.order)),
      index_(cache, "keys " + name_, {spec_.rows.table}),
      verdict_(cache, "verdict " + name_, {spec_.rows.table}) {
  if (constraint_) name_ += '!';
}

void Keys::find(std::span<const VectorPtr> key, const Selection& rows, Row* found) const {
  std::vector<VectorPtr> sought;
  for (std::size_t part = 0; part < key.size(); ++part)
    sought.push_back(as_key(key[part], rows, spec_.key[part]->type));
  const Selection present = joinable_rows(sought, rows);
  const auto clear = [&] { rows.for_each([=](std::size_t row) { found[row] = no_row; }); };
  const auto search = [&](const KeyTable& table, const Selection& own) {
    enforce(table);
    table.find(sought, own, found);
  };
  if (present.size() != rows.size()) clear();
  if (present.empty()) return;

  const std::shared_ptr<KeyIndex> index = index_.get();
  if (index->has_whole() || index->stretches(*this).empty()) return search(index->whole(*this), present);
  std::deque<KeyIndex::Stretch>& stretches = index->stretches(*this);
  sought[0] = flatten(sought[0], present);
  const auto* integers = sought[0]->data<std::int64_t>();
  const Bounds wanted = bounds_of(integers, present);
  const auto first = std::ranges::partition_point(
      stretches, [&](const KeyIndex::Stretch& stretch) { return stretch.bounds.greatest < wanted.least; });
  const auto last = std::partition_point(first, stretches.end(), [&](const KeyIndex::Stretch& stretch) {
    return stretch.bounds.least <= wanted.greatest;
  });
  if (last - first == 1) return search(index->table_of(*first, *this), present);
  constexpr std::ptrdiff_t most_stretches = 3;
  constexpr Row few_keys = 8;
  if (last - first > most_stretches && present.size() > few_keys) return search(index->whole(*this), present);
  clear();
  for (KeyIndex::Stretch& stretch : std::ranges::subrange(first, last)) {
    const Selection own = present.filter([=, bounds = stretch.bounds](std::size_t row) {
      return integers[row] >= bounds.least && integers[row] <= bounds.greatest;
    });
    if (!own.empty()) search(index->table_of(stretch, *this), own);
  }
}

std::shared_ptr<const KeyTable> Keys::whole() const {
  const std::shared_ptr<KeyIndex> index = index_.get();
  return {index, &index->whole(*this)};
}

const Verdict& Keys::examine(Verdict& verdict) const {
  verdict.build.once(work_, [&](const Crew& crew) {
    const lake::Table& table = *spec_.rows.table;
    // Where keys repeat at all, the first rows mostly show it.
    if (table.rows() >= least_divided_rows && spec_.order.empty()) {
      verdict.repeated_row = KeyTable(spec_, {0, step_rows}, crew).repeated_row();
      if (verdict.repeated_row != no_row) return;
    }
    // A join is likely to want the index of a dimension's key, so that is built at once.
    if (std::ranges::all_of(spec_.key, is_column) && (!spec_.is_one_integer() || table.rows() > most_indexed_rows)) {
      std::vector<ColumnId> columns;
      for (const ExprPtr& part : spec_.key) columns.push_back(part->index);
      if (table.is_increasing(columns, work_) || (spec_.is_one_integer() && are_distinct_integers(spec_, crew))) return;
    }
    const std::shared_ptr<KeyIndex> index = index_.get();
    std::deque<KeyIndex::Stretch>& stretches = index->stretches(*this);
    std::mutex mutex;
    const auto note = [&](const KeyTable& keys) {
      const std::scoped_lock lock(mutex);
      verdict.repeated_row = std::min(verdict.repeated_row, keys.repeated_row());
      verdict.null_row = std::min(verdict.null_row, keys.null_row());
    };
    if (stretches.empty() || index->has_whole()) return note(index->whole(*this));
    crew.for_each(stretches.size(), [&](std::size_t i) {
      if (table.rows() <= most_indexed_rows) return note(index->table_of(stretches[i], *this));
      SharedBuild().once(work_, [&](const Crew& own) { note(KeyTable(spec_, stretches[i].rows, own)); });
    });
  });
  return verdict;
}

bool Keys::is_unique() const { return examine(*verdict_.get()).repeated_row == no_row; }

void Keys::enforce() const {
  if (!constraint_) return;
  const std::shared_ptr<Verdict> verdict = verdict_.get();
  const Verdict& found = examine(*verdict);
  refuse(found.repeated_row, found.null_row);
}

void Keys::enforce(const KeyTable& table) const { refuse(table.repeated_row(), table.null_row()); }

void Keys::refuse(Row repeated_row, Row null_row) const {
  const Row row = std::min(null_row, spec_.order.empty() ? repeated_row : no_row);
  if (!constraint_ || row == no_row) return;
  const lake::Table& table = *spec_.rows.table;
  std::vector<std::string> parts;
  for (std::size_t part = 0; part < spec_.key.size(); ++part) {
    parts.push_back(
        fmt::format("{} = {}", constraint_->names[part], show_value(read_value(table, *spec_.key[part], row))));
  }
  const lake::Table::Place place = table.place(row);
  const std::string where = fmt::format(fmt::runtime(place.input.starts_with('$') ? "{} row {}" : "'{}' row {}"),
                                        place.input, std::uint64_t{place.row} + 1);
  if (row == null_row) {
    throw Error(status::null_not_allowed, fmt::format("{}: the key of a {} node cannot be null: {}", where,
                                                      constraint_->owner, fmt::join(parts, ", ")));
  }
  throw Error(status::key_violation,
              fmt::format("{}: two {} nodes have the key {}", where, constraint_->owner, fmt::join(parts, ", ")),
              std::nullopt, "to keep one row for each key, add DUPLICATE KEYS KEEP MIN to CREATE VIRTUAL GRAPH");
}

bool Keys::is_built() const {
  const std::shared_ptr<const KeyIndex> index = index_.peek();
  return index && index->indexed_rows * 2 >= spec_.rows.table->rows();
}

}  // namespace sheaf::virt
