#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "function/row_function.h"
#include "vector/calendar.h"

namespace sheaf {

inline constexpr std::array moment_types{TypeId::Date, TypeId::LocalDateTime, TypeId::ZonedDateTime, TypeId::LocalTime,
                                         TypeId::ZonedTime};
constexpr bool has_date(TypeId id) { return id >= TypeId::Date && id <= TypeId::ZonedDateTime; }
constexpr bool has_time(TypeId id) { return id >= TypeId::LocalDateTime && id <= TypeId::ZonedTime; }

__extension__ using WideMicros = __int128;

/// A date, a time or a datetime, as a calendar and a clock show it. What its type lacks is 0.
struct Moment {
  std::int64_t days = 0;  ///< Since 1970-01-01.
  std::int64_t time = 0;  ///< Microseconds since midnight.
  std::int32_t offset = 0;

  /// `word` is the value as a vector holds it.
  static Moment of(TypeId id, std::int64_t word, std::int32_t offset);
  static Moment of(const RowCall& row, std::size_t argument);
  /// The moment that many microseconds after 1970-01-01T00:00 on the same clock. Throws if that is too far off.
  static Moment at(WideMicros local, std::int32_t offset = 0);

  [[nodiscard]] CivilDate date() const { return civil_date(static_cast<std::int32_t>(days)); }
  /// From 1 for Monday.
  [[nodiscard]] std::int64_t day_of_week() const { return (((days % 7) + 10) % 7) + 1; }
  /// Months since the year 0.
  [[nodiscard]] std::int64_t months() const { return (date().year * 12LL) + date().month - 1; }
  /// The year that ISO 8601 counts its week in.
  [[nodiscard]] std::int32_t week_year() const { return Moment{days + 4 - day_of_week()}.date().year; }
  [[nodiscard]] std::int64_t week() const;
  [[nodiscard]] WideMicros local() const { return (WideMicros{days} * micros_per_day) + time; }
  [[nodiscard]] WideMicros instant() const { return local() - (offset * micros_per_second); }
  /// The same instant on another clock.
  [[nodiscard]] Moment in_zone(std::int32_t other) const { return at(instant() + (other * micros_per_second), other); }
  /// A day that the month lacks becomes its last.
  [[nodiscard]] Moment plus_months(std::int64_t count) const;
};

/// Gives the parts of `moment` that the result's type has. Throws for a date outside the years 1 to 9999.
void give_moment(RowCall& row, const Moment& moment);
/// `amount` is in microseconds or in months, as the result's type is. Throws if it is too large.
void give_duration(RowCall& row, WideMicros amount);
/// Rounds to the nearest whole number. Throws if no duration is that long.
WideMicros rounded_duration(long double amount);

/// The first day of a month, counted as by `Moment::months`. Throws if that is too far off.
std::int64_t first_day_of_month(std::int64_t months);
/// The Monday of a year's first week.
std::int64_t first_day_of_weeks(std::int32_t year);
WideMicros floor_divide(WideMicros value, std::int64_t divisor);
/// The name of a field or a unit in lower case and without underscores, so `dayOfWeek` is `day_of_week`.
std::string plain_name(std::string_view name);

/// Reads a field of a temporal value, such as `year`. Throws if the type has none of that name.
BoundFunction bind_temporal_field(TypeId id, std::string_view name);

}  // namespace sheaf
