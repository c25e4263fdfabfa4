#include "exec/batch.h"

#include <algorithm>
#include <cstring>

namespace sheaf {
namespace {

using Multiplicities = Batch::Multiplicities;
using PerLevel = boost::container::small_vector<Multiplicities, 4>;

/// The bits set in any of the weights, and whether one is 0.
struct WeightSummary {
  Weight bits = 0;
  Weight zeros = 0;
};

SHEAF_VECTORIZED WeightSummary summarize(const Weight* weights, const Selection& rows) {
  Weight bits = 0;
  Weight zeros = 0;
  rows.for_each([&](std::size_t row) {
    bits |= weights[row];
    zeros += static_cast<Weight>(weights[row] == 0);
  });
  return {.bits = bits, .zeros = zeros};
}

/// Returns false if some factor is so large that a product may have wrapped.
SHEAF_VECTORIZED bool multiply_small(const Weight* left, const Weight* right, const Selection& rows,
                                     Weight* __restrict out) {
  Weight bits = 0;
  rows.for_each([&](std::size_t row) {
    bits |= left[row] | right[row];
    out[row] = Weight{static_cast<std::uint32_t>(left[row])} * static_cast<std::uint32_t>(right[row]);
  });
  return (bits >> 32U) == 0;
}

/// Either factor may be absent, which means all ones.
Buffer multiplied(const Buffer& left, const Buffer& right, const Selection& rows) {
  if (!left || !right) return left ? left : right;
  Buffer product = Buffer::of<Weight>(rows.end_row());
  const auto* a = left.as<Weight>();
  const auto* b = right.as<Weight>();
  auto* out = product.as<Weight>();
  if (!multiply_small(a, b, rows, out))
    rows.for_each([=](std::size_t row) { out[row] = multiply_weights(a[row], b[row]); });
  return product;
}

SHEAF_VECTORIZED void flag_nonzero(const Weight* weights, std::size_t begin, std::size_t end,
                                   std::uint8_t* __restrict flags) {
  for (std::size_t row = begin; row < end; ++row) flags[row] = weights[row] != 0;
}

Selection with_weight(const Selection& rows, const Weight* weights) {
  if (!rows.is_dense()) return rows.filter([weights](std::size_t row) { return weights[row] != 0; });
  const Buffer flags = Buffer::of<std::uint8_t>(rows.end_row());
  flag_nonzero(weights, rows.begin_row(), rows.end_row(), flags.as<std::uint8_t>());
  return rows.where(flags.as<std::uint8_t>());
}

void scale_rows(Multiplicities& target, const Buffer& factors) {
  const auto* values = factors.as<Weight>();
  const WeightSummary summary = summarize(values, target.rows);
  if (summary.zeros != 0) target.rows = with_weight(target.rows, values);
  if (summary.bits > 1) target.weights = multiplied(target.weights, factors, target.rows);
}

/// The rows among `rows` whose parent is in `kept`.
Selection with_parent_in(const Level& level, const Selection& rows, const Selection& kept) {
  if (kept.empty() || rows.empty()) return {};
  const Row* parents = level.parents.as<Row>();
  const auto first_reaching = [&](Row parent) {
    Row low = 0;
    for (Row high = rows.size(); low < high;) {
      const Row middle = low + ((high - low) / 2);
      if (parents[rows[middle]] < parent) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  };
  Selection in_range = rows.slice(first_reaching(kept.begin_row()), first_reaching(kept.end_row()));
  if (kept.is_dense() || in_range.empty()) return in_range;
  const Row first = kept.begin_row();
  const Buffer buffer = Buffer::of_zeros<std::uint8_t>(kept.end_row() - first);
  auto* alive = buffer.as<std::uint8_t>();
  kept.for_each([=](std::size_t row) { alive[row - first] = 1; });
  return in_range.filter([=](std::size_t row) { return alive[parents[row] - first]; });
}

/// For each of `parent_rows`, the total weight of its children among `children`.
Buffer sum_by_parent(const Level& level, const Multiplicities& children, const Selection& parent_rows) {
  Buffer buffer = Buffer::of<Weight>(parent_rows.end_row());
  auto* sums = buffer.as<Weight>();
  const Row first = parent_rows.begin_row();
  const Row end = parent_rows.end_row();
  std::fill(sums + first, sums + end, 0);
  const Row* parents = level.parents.as<Row>();
  const auto* weights = children.weights.as<Weight>();

  if (weights != nullptr && (summarize(weights, children.rows).bits >> 32U) != 0) {
    children.rows.for_each(
        [=](std::size_t row) { sums[parents[row]] = add_weights(sums[parents[row]], weights[row]); });
    return buffer;
  }
  // Each parent gets the running total after its last child, and then the differences are taken. Unlike adding into
  // the parent, this neither branches nor waits for the previous store.
  Weight total = 0;
  if (weights != nullptr) {
    children.rows.for_each([&](std::size_t row) { sums[parents[row]] = total += weights[row]; });
  } else {
    children.rows.for_each([&](std::size_t row) { sums[parents[row]] = ++total; });
  }
  Weight before = 0;
  for (Row row = first; row < end; ++row) {
    const Weight after = std::max(sums[row], before);
    sums[row] = after - before;
    before = after;
  }
  return buffer;
}

/// Counts from the leaves up to `top`, passing over the levels that `stops_at` names.
template <class Predicate>
PerLevel count_upwards(const Batch& batch, LevelId top, Predicate stops_at) {
  PerLevel counts;
  for (const Level& level : batch.levels) counts.push_back({.rows = level.active, .weights = level.weights});
  for (auto id = static_cast<LevelId>(batch.levels.size() - 1); id > top; --id) {
    if (!batch.is_above(top, id) || stops_at(id)) continue;
    const Level& level = batch.levels[id];
    scale_rows(counts[level.parent], sum_by_parent(level, counts[id], batch.levels[level.parent].active));
  }
  return counts;
}

}  // namespace

Batch Batch::of_rows(Row size, std::size_t slots) {
  Batch batch;
  batch.levels.push_back({.size = size, .active = Selection::all(size), .parents = {}, .weights = {}});
  batch.columns.resize(slots);
  return batch;
}

bool Batch::empty() const {
  return levels.empty() || std::ranges::any_of(levels, [](const Level& level) { return level.active.empty(); });
}

bool Batch::is_above(LevelId upper, LevelId lower) const {
  while (lower > upper) lower = levels[lower].parent;
  return lower == upper;
}

Buffer Batch::ancestor_rows(LevelId upper, LevelId lower, const Selection& rows) const {
  Buffer found = levels[lower].parents;
  for (LevelId id = levels[lower].parent; id != upper; id = levels[id].parent) {
    check(id > upper, "a column is read from another branch");
    Buffer next = Buffer::of<Row>(levels[lower].size);
    rows.for_each([out = next.as<Row>(), in = found.as<Row>(),
                   parents = levels[id].parents.as<Row>()](std::size_t row) { out[row] = parents[in[row]]; });
    found = std::move(next);
  }
  return found;
}

VectorPtr Batch::column_at(Slot slot, LevelId level, const Selection& rows) const {
  const Column& column = columns[slot];
  check(column.vector != nullptr && column.level <= level, "a slot is read where it is not bound");
  if (column.level == level) return column.vector;
  if (levels[column.level].size == 1) return make_constant(column.vector, levels[level].size);
  return make_dictionary(column.vector, ancestor_rows(column.level, level, rows), levels[level].size);
}

void Batch::restrict(LevelId level, Selection rows) {
  if (rows.size() == levels[level].active.size()) return;
  levels[level].active = std::move(rows);
  for (LevelId id = level + 1; id < levels.size(); ++id) {
    Level& child = levels[id];
    if (child.parent == level) restrict(id, with_parent_in(child, child.active, levels[level].active));
  }
}

LevelId Batch::add_level(LevelId parent, Row size, Buffer parents) {
  const auto added = static_cast<LevelId>(levels.size());
  Row first = size == 0 ? 0 : parents.as<Row>()[0];
  Row last = size == 0 ? 0 : parents.as<Row>()[size - 1];
  for (LevelId id = parent; size != 0; id = levels[id].parent) {
    restrict(id, levels[id].active.within(first, last + 1));
    if (id == root_level) break;
    first = levels[id].parents.as<Row>()[first];
    last = levels[id].parents.as<Row>()[last];
  }
  levels.push_back(
      {.size = size, .active = Selection::all(size), .parent = parent, .parents = std::move(parents), .weights = {}});
  return added;
}

void Batch::scale(LevelId level, Buffer factors) {
  Multiplicities scaled{.rows = levels[level].active, .weights = levels[level].weights};
  scale_rows(scaled, factors);
  levels[level].weights = std::move(scaled.weights);
  restrict(level, std::move(scaled.rows));
}

void Batch::prune() {
  for (auto id = static_cast<LevelId>(levels.size() - 1); id > root_level; --id) {
    const Level& level = levels[id];
    const Selection& above = levels[level.parent].active;
    const Row first = above.begin_row();
    const Buffer buffer = Buffer::of_zeros<std::uint8_t>(above.end_row() - first);
    auto* has_child = buffer.as<std::uint8_t>();
    level.active.for_each(
        [=, parents = level.parents.as<Row>()](std::size_t row) { has_child[parents[row] - first] = 1; });
    restrict(level.parent, above.filter([=](std::size_t row) { return has_child[row - first]; }));
  }
}

Multiplicities Batch::multiplicities(LevelId level, std::optional<LevelId> ignored) const {
  if (levels.size() == 1) return {.rows = levels[0].active, .weights = levels[0].weights};
  // Each level on the path from the root first gets what hangs off it beside the path; then the path is multiplied out.
  PerLevel counts = count_upwards(
      *this, root_level, [&](LevelId id) { return is_above(id, level) || (ignored && is_above(*ignored, id)); });
  for (LevelId id = 1; id <= level; ++id) {
    if (!is_above(id, level)) continue;
    const Level& own = levels[id];
    const Multiplicities& above = counts[own.parent];
    Multiplicities& here = counts[id];
    if (above.rows.size() < levels[own.parent].active.size()) here.rows = with_parent_in(own, here.rows, above.rows);
    if (!above.weights) continue;
    const Buffer inherited = Buffer::of<Weight>(here.rows.end_row());
    here.rows.for_each([out = inherited.as<Weight>(), in = above.weights.as<Weight>(),
                        parents = own.parents.as<Row>()](std::size_t row) { out[row] = in[parents[row]]; });
    here.weights = multiplied(here.weights, inherited, here.rows);
  }
  return std::move(counts[level]);
}

Multiplicities Batch::multiplicities_below(LevelId level) const {
  return std::move(count_upwards(*this, level, [](LevelId /*id*/) { return false; })[level]);
}

}  // namespace sheaf
