#include "collection/top_k.h"

#include "collection/sort.h"
#include "vector/decimal.h"
#include "vector/dense.h"
#include "vector/typed_order.h"

namespace sheaf {
namespace {

/// Fewer spare candidates than this are not worth a sort.
constexpr std::size_t least_slack = 64;

template <class T>
T flat_form(const Value& value, std::string& packed) {
  if constexpr (std::is_same_v<T, StringView>) {
    if (value.type_id() == TypeId::Decimal) return StringView(packed = pack_decimal(value.as<Decimal>()));
    return StringView(value.type_id() == TypeId::Bytes ? value.as<Bytes>().data : value.as<std::string>());
  } else if constexpr (std::is_same_v<T, double>) {
    return value.as<double>();
  } else {
    return static_cast<T>(word_of(value));
  }
}

/// `values` go by position in `rows`.
template <class T>
Selection select_before(const T* values, const Selection& rows, const T& bound, bool descending, Ties ties) {
  const auto select = [&](auto keep) {
    // Soon no row of a batch passes, and finding that out takes no store.
    std::size_t first = 0;
    while (first < rows.size() && !keep(values[first])) ++first;
    if (first == rows.size()) return Selection();
    return rows.slice(static_cast<Row>(first), rows.size()).filter([keep, next = values + first](std::size_t) mutable {
      return keep(*next++);
    });
  };
  const bool negated = ties == Ties::Keep;
  if (descending == negated)
    return select([bound, negated](const T& value) { return precedes(value, bound) != negated; });
  return select([bound, negated](const T& value) { return precedes(bound, value) != negated; });
}

}  // namespace

Selection rows_before(const VectorPtr& vector, const Selection& rows, const Value& bound, const OrderBy& order,
                      Ties ties) {
  const Selection valid = not_null(vector, rows);
  if (bound.is_null()) {
    if (order.nulls_first) return ties == Ties::Keep ? rows.without(valid) : Selection();
    return ties == Ties::Keep ? rows : valid;
  }
  if (valid.empty()) return order.nulls_first ? rows : Selection();
  const Decoded decoded = decode(vector, valid);
  const Selection before = dispatch_ordered(vector->type, [&]<class T>(const T&) {
    if constexpr (std::is_same_v<T, Value>) {
      Array<Value> values;
      valid.for_each([&](std::size_t row) { values.push_back(value_at(*decoded.base, decoded.index(row))); });
      return select_before(values.data(), valid, bound, order.descending, ties);
    } else {
      std::string packed;
      return select_before(Dense<T>(decoded, valid).data(), valid, flat_form<T>(bound, packed), order.descending, ties);
    }
  });
  return order.nulls_first && valid.size() < rows.size() ? before.merged(rows.without(valid)) : before;
}

TopK::TopK(std::span<const Type> types, std::span<const OrderBy> order, Row limit) : order_(order), limit_(limit) {
  columns_.reserve(types.size());
  for (const Type& type : types) columns_.emplace_back(type);
}

bool TopK::add(std::span<const VectorPtr> columns, const Selection& rows, std::uint64_t morsel,
               const WorkContext& work) {
  const Selection kept = bound_.empty() ? rows : before_bound(columns, rows);
  if (kept.empty()) return false;
  const std::size_t capacity = limit_ + std::max<std::size_t>(limit_, least_slack);
  const bool crowded = kept.size() >= capacity;
  const Buffer picked = crowded ? Buffer::adopt(best_of(columns, kept, work)) : kept.to_buffer();
  const std::span<const Row> picks(picked.as<Row>(), crowded ? limit_ : kept.size());
  for (std::size_t column = 0; column < columns.size(); ++column) columns_[column].append(columns[column], picks);
  morsels_.resize(morsels_.size() + picks.size(), morsel);
  if (!crowded && morsels_.size() < capacity) return false;
  reduce(work);
  return true;
}

/// A row that ties on every key came later than the bound, and so loses.
Selection TopK::before_bound(std::span<const VectorPtr> columns, Selection rows) const {
  Selection before;
  for (std::size_t key = 0; key < order_.size() && !rows.empty(); ++key) {
    const VectorPtr& column = columns[order_[key].column];
    if (key + 1 < order_.size()) rows = rows_before(column, rows, bound_[key], order_[key], Ties::Keep);
    if (rows.empty()) break;
    const Selection decided = rows_before(column, rows, bound_[key], order_[key], Ties::Drop);
    if (decided.empty()) continue;
    before = before.merged(decided);
    if (key + 1 < order_.size()) rows = rows.without(decided);
  }
  return before;
}

Array<Row> TopK::best_of(std::span<const VectorPtr> columns, const Selection& rows, const WorkContext& work) const {
  Chunk keys{.size = rows.size(), .columns = std::vector<VectorPtr>(columns.size())};
  for (const OrderBy& key : order_) keys.columns[key.column] = compact(columns[key.column], rows);
  Array<Row> best = sorted_rows(keys, order_, 0, limit_, work);
  for (Row& row : best) row = rows[row];
  return best;
}

void TopK::reduce(const WorkContext& work) {
  const Chunk all = release();
  const Array<Row> best = sorted_rows(all, order_, 0, limit_, work);
  for (std::size_t column = 0; column < columns_.size(); ++column) columns_[column].append(all.columns[column], best);
  morsels_.reserve(best.size());
  for (const Row row : best) morsels_.push_back(all.columns.back()->data<std::uint64_t>()[row]);
  bound_.clear();
  for (const OrderBy& key : order_) bound_.push_back(value_at(*all.columns[key.column], best.back()));
}

Chunk TopK::release() {
  Chunk chunk{.size = static_cast<Row>(morsels_.size()), .columns = {}};
  chunk.columns.reserve(columns_.size() + 1);
  for (VectorBuilder& column : columns_) chunk.columns.push_back(column.finish());
  chunk.columns.push_back(make_flat(TypeId::Int64, chunk.size, Buffer::adopt(std::exchange(morsels_, {}))));
  return chunk;
}

}  // namespace sheaf
