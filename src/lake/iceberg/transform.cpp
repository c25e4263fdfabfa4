#include "lake/iceberg/transform.h"

#include <chrono>
#include <limits>

#include "vector/vector.h"

namespace sheaf::lake::iceberg {
namespace {

using Transform = PartitionField::Transform;

constexpr std::int64_t hours_in_day = 24;
constexpr std::int64_t hour_micros = 3'600'000'000;

/// The hour, counted from 1970, at which a period starts. Nothing if that is further away than the calendar reaches.
std::optional<std::int64_t> first_hour(Transform unit, std::int64_t period) {
  constexpr std::int64_t most_years = 20'000;
  const auto is_within = [&](std::int64_t per_year) {
    return period > -most_years * per_year && period < most_years * per_year;
  };
  if (unit == Transform::Hour) return is_within(366 * hours_in_day) ? std::optional(period) : std::nullopt;
  if (unit == Transform::Day) return is_within(366) ? std::optional(period * hours_in_day) : std::nullopt;
  if (!is_within(unit == Transform::Year ? 1 : 12)) return std::nullopt;
  const std::chrono::months months(unit == Transform::Year ? period * 12 : period);
  const std::chrono::sys_days day = (std::chrono::year(1970) / std::chrono::January + months) / 1;
  return day.time_since_epoch().count() * hours_in_day;
}

ValueBounds period_bounds(Transform unit, std::int64_t period, TypeId id) {
  if (!first_hour(unit, period)) return {};
  // Early writers put a time before 1970 into the period after its own.
  const std::optional<std::int64_t> begin = first_hour(unit, period <= 0 ? period - 1 : period);
  const std::optional<std::int64_t> end = first_hour(unit, period + 1);
  if (!begin || !end) return {};
  if (id == TypeId::Date && unit != Transform::Hour) {
    return {value_of_word(id, *begin / hours_in_day), value_of_word(id, (*end / hours_in_day) - 1)};
  }
  if (id != TypeId::LocalDateTime && id != TypeId::ZonedDateTime) return {};
  return {value_of_word(id, *begin * hour_micros), value_of_word(id, (*end * hour_micros) - 1)};
}

ValueBounds truncated_bounds(const Value& value, std::int64_t width) {
  if (width <= 0) return {};
  if (value.type_id() == TypeId::Int64) {
    // Truncating the least integers wraps around to the greatest, in 32 bits too if the column has been promoted.
    const auto least = value.as<std::int64_t>();
    constexpr std::int64_t narrow = std::numeric_limits<std::int32_t>::max();
    if (least > std::numeric_limits<std::int64_t>::max() - width || (least <= narrow && least > narrow - width)) {
      return {};
    }
    return {least, least + width - 1};
  }
  if (value.type_id() != TypeId::String) return {value};
  std::string above = value.as<std::string>();
  if (above.empty() || static_cast<unsigned char>(above.back()) >= 0x7F) return {value};
  ++above.back();
  return {value, std::move(above)};
}

}  // namespace

void apply_partition(const PartitionField& field, const Value& value, std::uint64_t rows, FileColumn& column) {
  if (field.transform == Transform::Void || field.transform == Transform::Unknown || !field.source) return;
  if (field.transform == Transform::Identity) {
    column.constant = value;
    return;
  }
  // Every other transform gives null for null alone.
  ValueBounds& bounds = column.bounds;
  if (!bounds.nulls) bounds.nulls = value.is_null() ? rows : 0;
  if (value.is_null() || field.transform == Transform::Bucket) return;
  ValueBounds implied;
  if (field.transform == Transform::Truncate) {
    implied = truncated_bounds(value, field.width);
  } else if (value.type_id() == TypeId::Int64) {
    implied = period_bounds(field.transform, value.as<std::int64_t>(), field.source->type.id());
  }
  // Statistics, where there are any, are tighter.
  if (bounds.min.is_null()) bounds.min = implied.min;
  if (bounds.max.is_null()) bounds.max = implied.max;
}

}  // namespace sheaf::lake::iceberg
