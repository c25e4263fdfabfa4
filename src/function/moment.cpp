#include "function/moment.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace sheaf {
namespace {

/// Far more than a result may have, and little enough for the calendar's arithmetic.
constexpr std::int64_t most_years = 1'000'000;

[[noreturn]] void refuse_date() {
  throw Error(status::datetime_overflow, "the result lies outside the years 1 to 9999");
}

[[noreturn]] void refuse_duration() { throw Error(status::interval_overflow, "the duration is out of range"); }

}  // namespace

Moment Moment::of(TypeId id, std::int64_t word, std::int32_t offset) {
  if (id == TypeId::Date) return {.days = word};
  Moment moment = at(WideMicros{word} + (offset * micros_per_second), offset);
  if (!has_date(id)) moment.days = 0;
  return moment;
}

Moment Moment::of(const RowCall& row, std::size_t argument) {
  return of(row.type(argument), row.integer(argument), row.zone_offset(argument));
}

Moment Moment::at(WideMicros local, std::int32_t offset) {
  const auto micros = static_cast<std::int64_t>(local);
  if (micros != local) refuse_date();
  return {.days = day_of(micros), .time = time_of_day(micros), .offset = offset};
}

std::int64_t Moment::week() const { return ((days - first_day_of_weeks(week_year())) / 7) + 1; }

Moment Moment::plus_months(std::int64_t count) const {
  Moment moved = *this;
  moved.days = first_day_of_month(months() + count);
  const CivilDate first = moved.date();
  moved.days += std::min(date().day, days_in_month(first.year, first.month)) - 1;
  return moved;
}

void give_moment(RowCall& row, const Moment& moment) {
  constexpr std::int64_t first_day = days_since_1970({1, 1, 1});
  constexpr std::int64_t last_day = days_since_1970({9999, 12, 31});
  const TypeId id = row.result_type();
  if (has_date(id) && (moment.days < first_day || moment.days > last_day)) refuse_date();
  if (id == TypeId::Date) return row.give_integer(moment.days);
  const std::int64_t local = (has_date(id) ? moment.days * micros_per_day : 0) + moment.time;
  row.give_integer(local - (is_zoned(id) ? moment.offset * micros_per_second : 0), moment.offset);
}

void give_duration(RowCall& row, WideMicros amount) {
  const std::int64_t most = row.result_type() == TypeId::MonthDuration ? std::numeric_limits<std::int32_t>::max()
                                                                       : std::numeric_limits<std::int64_t>::max();
  if (amount > most || amount < -most) refuse_duration();
  row.give_integer(static_cast<std::int64_t>(amount));
}

WideMicros rounded_duration(long double amount) {
  if (!(std::abs(amount) < 0x1p100L)) refuse_duration();
  return static_cast<WideMicros>(std::round(amount));
}

std::int64_t first_day_of_month(std::int64_t months) {
  if (std::abs(months) > 12 * most_years) refuse_date();
  const auto year = static_cast<std::int32_t>(floor_divide(months, 12));
  return days_since_1970({year, static_cast<std::uint32_t>(months - (year * 12LL)) + 1, 1});
}

std::int64_t first_day_of_weeks(std::int32_t year) {
  const Moment fourth{.days = days_since_1970({year, 1, 4})};
  return fourth.days + 1 - fourth.day_of_week();
}

WideMicros floor_divide(WideMicros value, std::int64_t divisor) {
  return (value / divisor) - static_cast<int>(value % divisor < 0);
}

std::string plain_name(std::string_view name) {
  std::string plain;
  for (const char c : name) {
    if (c != '_') plain += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return plain;
}

}  // namespace sheaf
