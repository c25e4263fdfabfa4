#include <fmt/format.h>

#include <algorithm>

#include "function/moment.h"
#include "function/topics.h"
#include "vector/temporal_text.h"

namespace sheaf {
namespace {

using Integer = std::int64_t;

struct MomentField {
  std::string_view names;  ///< Each stands between spaces.
  bool (*applies)(TypeId);
  Integer (*read)(const Moment&);
};

Integer since_1970(const Moment& moment, Integer unit) {
  const WideMicros count = floor_divide(moment.instant(), unit);
  if (count != static_cast<Integer>(count)) throw Error(status::numeric_out_of_range, "this date is too far from 1970");
  return static_cast<Integer>(count);
}

Integer day_in(const Moment& moment, Integer months) {
  return moment.days - first_day_of_month(static_cast<Integer>(floor_divide(moment.months(), months)) * months) + 1;
}

constexpr auto moment_fields = std::to_array<MomentField>({
    {" year ", has_date, [](const Moment& m) -> Integer { return m.date().year; }},
    {" quarter ", has_date, [](const Moment& m) -> Integer { return (m.date().month + 2) / 3; }},
    {" month ", has_date, [](const Moment& m) -> Integer { return m.date().month; }},
    {" week ", has_date, [](const Moment& m) { return m.week(); }},
    {" weekyear isoyear ", has_date, [](const Moment& m) -> Integer { return m.week_year(); }},
    {" day dayofmonth ", has_date, [](const Moment& m) -> Integer { return m.date().day; }},
    {" dayofweek weekday isodow ", has_date, [](const Moment& m) { return m.day_of_week(); }},
    {" dow ", has_date, [](const Moment& m) { return m.day_of_week() % 7; }},
    {" dayofquarter quarterday ", has_date, [](const Moment& m) { return day_in(m, 3); }},
    {" dayofyear ordinalday doy ", has_date, [](const Moment& m) { return day_in(m, 12); }},
    {" hour ", has_time, [](const Moment& m) { return m.time / micros_per_hour; }},
    {" minute ", has_time, [](const Moment& m) { return m.time / micros_per_minute % 60; }},
    {" second ", has_time, [](const Moment& m) { return m.time / micros_per_second % 60; }},
    {" millisecond ", has_time, [](const Moment& m) { return m.time % micros_per_second / 1000; }},
    {" microsecond ", has_time, [](const Moment& m) { return m.time % micros_per_second; }},
    {" nanosecond ", has_time, [](const Moment& m) { return m.time % micros_per_second * 1000; }},
    {" offsetminutes ", is_zoned, [](const Moment& m) -> Integer { return m.offset / 60; }},
    {" offsetseconds ", is_zoned, [](const Moment& m) -> Integer { return m.offset; }},
    {" epoch epochseconds ", has_date, [](const Moment& m) { return since_1970(m, micros_per_second); }},
    {" epochms epochmillis ", has_date, [](const Moment& m) { return since_1970(m, 1000); }},
    {" epochus ", has_date, [](const Moment& m) { return since_1970(m, 1); }},
});

/// A plural is the whole duration in that unit. The others are what is left over from the next larger unit.
struct DurationField {
  std::string_view names;
  TypeId type;
  Integer unit;
  Integer modulus = 0;
};

constexpr auto duration_fields = std::to_array<DurationField>({
    {" years year ", TypeId::MonthDuration, 12},
    {" quarters ", TypeId::MonthDuration, 3},
    {" months ", TypeId::MonthDuration, 1},
    {" quartersofyear ", TypeId::MonthDuration, 3, 4},
    {" month monthsofyear ", TypeId::MonthDuration, 1, 12},
    {" monthsofquarter ", TypeId::MonthDuration, 1, 3},
    {" weeks ", TypeId::Duration, 7 * micros_per_day},
    {" days day ", TypeId::Duration, micros_per_day},
    {" hours ", TypeId::Duration, micros_per_hour},
    {" minutes ", TypeId::Duration, micros_per_minute},
    {" seconds epoch ", TypeId::Duration, micros_per_second},
    {" milliseconds epochms ", TypeId::Duration, 1000},
    {" microseconds epochus ", TypeId::Duration, 1},
    {" daysofweek ", TypeId::Duration, micros_per_day, 7},
    {" hour hoursofday ", TypeId::Duration, micros_per_hour, 24},
    {" minute minutesofhour ", TypeId::Duration, micros_per_minute, 60},
    {" second secondsofminute ", TypeId::Duration, micros_per_second, 60},
    {" millisecond millisecondsofsecond ", TypeId::Duration, 1000, 1000},
    {" microsecond microsecondsofsecond ", TypeId::Duration, 1, micros_per_second},
});

/// Reads the field from the call's last argument.
RowBody find_field(TypeId id, std::string_view name) {
  const std::string key = name.contains(' ') ? "?" : fmt::format(" {} ", plain_name(name));
  for (const MomentField& field : moment_fields) {
    if (!field.applies(id) || !field.names.contains(key)) continue;
    return [read = field.read](RowCall& row) { row.give_integer(read(Moment::of(row, row.count() - 1))); };
  }
  for (const DurationField& field : duration_fields) {
    if ((id != TypeId::Duration && id != TypeId::MonthDuration) || !field.names.contains(key)) continue;
    return [&field](RowCall& row) {
      const std::size_t last = row.count() - 1;
      const Integer count = row.type(last) == field.type ? row.integer(last) / field.unit : 0;
      row.give_integer(field.modulus == 0 ? count : count % field.modulus);
    };
  }
  throw Error(status::invalid_datetime_field_name, fmt::format("a {} has no field '{}'", Type(id).to_string(), name));
}

/// SQL's day of the week starts from 0 on Sunday, while `x.dayOfWeek` follows ISO 8601.
RowBody find_part(TypeId id, std::string_view name) {
  const std::string plain = plain_name(name);
  return find_field(id, has_date(id) && (plain == "dayofweek" || plain == "weekday") ? "dow" : name);
}

/// A length of time that is either so many months or so many microseconds.
struct Unit {
  std::string_view name;
  Integer months;
  Integer micros;

  /// How many have begun since a fixed point. Weeks begin on Monday, and 1970 began on a Thursday.
  [[nodiscard]] WideMicros origin() const { return name == "week" ? -3 * micros_per_day : 0; }
  [[nodiscard]] WideMicros count(const Moment& moment) const {
    return months != 0 ? floor_divide(moment.months(), months) : floor_divide(moment.local() - origin(), micros);
  }
};

constexpr auto units = std::to_array<Unit>({
    {"millennium", 12'000, 0},
    {"century", 1200, 0},
    {"decade", 120, 0},
    {"year", 12, 0},
    {"quarter", 3, 0},
    {"month", 1, 0},
    {"week", 0, 7 * micros_per_day},
    {"day", 0, micros_per_day},
    {"hour", 0, micros_per_hour},
    {"minute", 0, micros_per_minute},
    {"second", 0, micros_per_second},
    {"millisecond", 0, 1000},
    {"microsecond", 0, 1},
});

const Unit& find_unit(TypeId id, std::string_view name) {
  std::string plain = plain_name(name);
  if (plain.ends_with('s')) plain.pop_back();
  const auto* unit = std::ranges::find(units, plain, &Unit::name);
  if (unit != units.end() && (has_date(id) || (unit->months == 0 && unit->micros <= micros_per_day))) return *unit;
  throw Error(status::invalid_datetime_field_name, fmt::format("'{}' is no unit of a {}", name, Type(id).to_string()),
              std::nullopt, "the units go from 'millennium' to 'microsecond', such as 'year', 'week' and 'hour'");
}

RowBody truncate_to(TypeId id, std::string_view name) {
  return [&unit = find_unit(id, name)](RowCall& row) {
    const Moment moment = Moment::of(row, 1);
    const WideMicros count = unit.count(moment);
    if (unit.months == 0) return give_moment(row, Moment::at((count * unit.micros) + unit.origin(), moment.offset));
    give_moment(row, {.days = first_day_of_month(static_cast<Integer>(count) * unit.months), .offset = moment.offset});
  };
}

RowBody count_boundaries(TypeId id, std::string_view name) {
  return [&unit = find_unit(id, name)](RowCall& row) {
    const Moment from = Moment::of(row, 1);
    Moment to = Moment::of(row, 2);
    if (to.offset != from.offset) to = to.in_zone(from.offset);
    const WideMicros count = unit.count(to) - unit.count(from);
    if (count != static_cast<Integer>(count)) throw Error(status::numeric_out_of_range, "the difference is too large");
    row.give_integer(static_cast<Integer>(count));
  };
}

/// A body that the first argument names, and that is looked up again only when the name changes.
RowBody chosen_by_name(RowBody (*choose)(TypeId, std::string_view)) {
  return [choose, name = std::string(), body = RowBody()](RowCall& row) mutable {
    if (!body || name != row.text(0)) {
      body = choose(row.type(1), row.text(0));
      name = row.text(0);
    }
    body(row);
  };
}

void add_field_function(Library& library, std::string_view name, std::string_view description,
                        std::initializer_list<TypeId> types) {
  for (const TypeId id : types) {
    library.add(name, description,
                {{.parameters = {id}, .result = TypeId::Int64, .kernel = bind_temporal_field(id, name).kernel}});
  }
}

}  // namespace

BoundFunction bind_temporal_field(TypeId id, std::string_view name) {
  if (const std::string plain = plain_name(name); is_zoned(id) && (plain == "offset" || plain == "timezone")) {
    const auto spell = [](RowCall& row) {
      std::string text;
      append_offset(text, row.zone_offset(0));
      row.give_text(text);
    };
    return {make_row_kernel(TypeId::String, Fails::Never, spell), TypeId::String};
  }
  return {make_row_kernel(TypeId::Int64, Fails::Sometimes, find_field(id, name)), TypeId::Int64};
}

void add_temporal_fields(Library& library) {
  using enum TypeId;
  constexpr Fails fails = Fails::Sometimes;
  const auto dated = {Date, LocalDateTime, ZonedDateTime};
  add_field_function(library, "quarter", "The quarter of the year, from 1 to 4.", dated);
  add_field_function(library, "week", "The week of the year, by ISO 8601.", dated);
  library.add_alias("weekofyear", "week");
  add_field_function(library, "day_of_year", "From 1 to 366.", dated);
  library.add_alias("dayofyear", "day_of_year");
  library.add_alias("isodow", "day_of_week");
  for (const TypeId id : dated) {
    library.add("dayofweek", "From 0 for Sunday to 6 for Saturday.",
                {{.parameters = {id}, .result = Int64, .kernel = bind_temporal_field(id, "dow").kernel}});
  }
  library.describe("date_add", "date_add(ANY, DURATION) -> ANY", "The same as `+`, so a date stays a date.");
  library.describe("timestamp", "timestamp() -> INT64", "Milliseconds from 1970 to the start of the statement.");
  for (const std::string_view name : {"hour", "minute", "second"}) {
    add_field_function(library, name, {}, {LocalTime, ZonedTime});
  }
  const auto lasting = {Date, LocalDateTime, ZonedDateTime, Duration};
  add_field_function(library, "epoch", "Whole seconds since 1970 began in UTC, or in a duration.", lasting);
  add_field_function(library, "epoch_ms", "Milliseconds since 1970 or in a duration; for a number, that datetime.",
                     lasting);
  add_field_function(library, "epoch_us", "Microseconds since 1970, or in a duration.", lasting);
  for (const TypeId id : moment_types) {
    add_row_function(library, "date_part",
                     "The field of that name. Also `EXTRACT(year FROM x)` and `x.year`. Sunday's `'dayofweek'` is 0, "
                     "but its `x.dayOfWeek` is 7. `'millisecond'` and `'microsecond'` leave out whole seconds.",
                     {{String, id}}, Int64, fails, chosen_by_name(find_part));
    add_row_function(library, "date_trunc", "The start of the unit, such as `'month'`, in which the value lies.",
                     {{String, id}}, id, fails, chosen_by_name(truncate_to));
    add_row_function(library, "date_diff", "How many times the unit begins anew from the first value to the second.",
                     {{String, id, id}}, Int64, fails, chosen_by_name(count_boundaries));
  }
  add_row_function(library, "date_part", {}, {{String, Duration}, {String, MonthDuration}}, Int64, fails,
                   chosen_by_name(find_field));
  library.add_alias("datepart", "date_part");
  library.add_alias("datetrunc", "date_trunc");
  library.add_alias("datediff", "date_diff");
  add_row_function(
      library, "last_day", "The last day of the month.", {{Date}, {LocalDateTime}, {ZonedDateTime}}, Date, fails,
      [](RowCall& row) { give_moment(row, {.days = first_day_of_month(Moment::of(row, 0).months() + 1) - 1}); });
}

}  // namespace sheaf
