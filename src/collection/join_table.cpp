#include "collection/join_table.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "collection/bit_packing.h"
#include "collection/tasks.h"
#include "vector/typed_order.h"

namespace sheaf {
namespace {

bool equals_itself(const Value& value) {
  switch (value.type_id()) {
    case TypeId::Null:
      return false;
    case TypeId::Float64:
      return !std::isnan(value.as<double>());
    case TypeId::List:
      return std::ranges::all_of(value.as<List>(), equals_itself);
    case TypeId::Record:
      return std::ranges::all_of(value.as<Record>(), equals_itself, &Record::value_type::second);
    case TypeId::Map:
      return std::ranges::all_of(value.as<Map>(), equals_itself, &Map::value_type::second);
    default:
      return true;
  }
}

/// With the range of its values, where they are numbers, so that the table never has to widen it.
KeyShape shape_of(const Vector& key) {
  KeyShape shape{.type = key.type};
  if (key.encoding != Encoding::Flat || key.size == 0 || !is_primitive(key.type)) return shape;
  dispatch_primitive(key.type.id(), [&]<class T>(T /*tag*/) {
    if constexpr (std::is_integral_v<T>) {
      T low = key.data<T>()[0];
      T high = low;
      for (const T value : std::span(key.data<T>(), key.size)) {
        low = std::min(low, value);
        high = std::max(high, value);
      }
      shape.first = low;
      shape.count = distance(low, high) + 1;
    }
  });
  return shape;
}

}  // namespace

Selection joinable_rows(std::span<const VectorPtr> keys, Selection rows) {
  for (const VectorPtr& key : keys) {
    rows = not_null(key, rows);
    if (rows.empty()) break;
    if (key->type.id() == TypeId::Float64) {
      rows =
          rows.filter([decoded = decode(key, rows)](std::size_t row) { return !std::isnan(decoded.at<double>(row)); });
    } else if (key->type.is_nested()) {
      rows = rows.filter([&](std::size_t row) { return equals_itself(value_at(*key, static_cast<Row>(row))); });
    }
  }
  return rows;
}

JoinTable::JoinTable(std::span<const VectorPtr> keys, Row rows, const WorkContext& work) : rows_(rows) {
  if (keys.empty()) return;
  std::vector<KeyShape> shapes;
  for (const VectorPtr& key : keys) shapes.push_back(shape_of(*key));
  groups_.emplace(shapes);
  groups_->expect(rows);
  Array<Row> groups(rows);
  for_each_part(Selection::all(rows), [&](const Selection& part) {
    work.cancellation.check();
    groups_->insert(keys, part, groups.data());
  });
  groups_->release_keys();
  if (groups_->size() < rows) order_by_group(groups);
}

void JoinTable::order_by_group(const Array<Row>& groups) {
  starts_.assign(groups_->size() + 1, 0);
  for (const Row group : groups) ++starts_[group];
  if (std::ranges::is_sorted(groups)) {
    std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), Row{0});
    return;
  }
  // Filling each group from its end leaves `starts_` at the beginnings.
  std::inclusive_scan(starts_.begin(), starts_.end(), starts_.begin());
  order_.resize(rows_);
  for (Row row = rows_; row-- > 0;) order_[--starts_[groups[row]]] = row;
}

Selection JoinTable::probe(std::span<const VectorPtr> keys, const Selection& rows, Array<Matches>& matches,
                           GroupTable::Scratch& scratch) const {
  if (!groups_) {
    matches.assign(rows.size(), {.begin = 0, .end = rows_});
    return rows_ == 0 ? Selection() : rows;
  }
  // A key that is not joinable needs no test here: the table holds none.
  Array<Row> groups(rows.end_row());
  groups_->find(keys, rows, groups.data(), scratch);
  Selection found = rows.filter([&](std::size_t row) { return groups[row] != absent; });
  matches.resize(found.size());
  found.for_each([&, out = matches.data()](std::size_t row) mutable {
    const Row group = groups[row];
    *out++ = starts_.empty() ? Matches{.begin = group, .end = group + 1}
                             : Matches{.begin = starts_[group], .end = starts_[group + 1]};
  });
  return found;
}

}  // namespace sheaf
