#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "function/moment.h"
#include "function/time_zone.h"
#include "function/topics.h"
#include "vector/decimal.h"
#include "vector/scalar_text.h"
#include "vector/temporal_text.h"

namespace sheaf {
namespace {

using Integer = std::int64_t;
using Text = std::string_view;

/// A moment, and the type that tells which of its parts were given.
struct Source {
  Moment moment;
  TypeId type;
};

Source source_of(const Value& value) {
  const TypeId id = value.type_id();
  std::int32_t offset = 0;
  if (id == TypeId::ZonedDateTime) offset = value.as<ZonedDateTime>().offset;
  if (id == TypeId::ZonedTime) offset = value.as<ZonedTime>().offset;
  return {Moment::of(id, word_of(value), offset), id};
}

/// With a zone of its own, the moment keeps its instant; without one, what its clock shows.
Moment in_named_zone(Moment moment, bool has_zone, Text zone) {
  if (has_zone) return moment.in_zone(zone_offset(zone, static_cast<Integer>(moment.instant())));
  moment.offset = zone_offset_at_local(zone, static_cast<Integer>(moment.local()));
  return moment;
}

/// The offset of a named zone depends on the date, which a time lacks.
void require_fixed_zone(const RowCall& row, Text zone) {
  if (has_date(row.result_type()) || zone == "UTC" || parse_offset(zone)) return;
  throw Error(status::invalid_datetime_value, fmt::format("a time of day takes an offset, not the zone '{}'", zone));
}

void give_converted(RowCall& row, Source source) {
  if (is_zoned(row.result_type()) && !is_zoned(source.type)) source.moment.offset = row.session_offset();
  give_moment(row, source.moment);
}

/// A zoned value may leave out its offset.
std::optional<Value> parse_as(TypeId id, Text text) {
  if (auto value = parse_temporal(text, id); value || !is_zoned(id)) return value;
  return parse_temporal(text, has_date(id) ? TypeId::LocalDateTime : TypeId::LocalTime);
}

void from_text(RowCall& row) {
  Text text = row.text(0);
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  const TypeId id = row.result_type();
  const std::size_t bracket = id == TypeId::ZonedDateTime && text.ends_with(']') ? text.find('[') : Text::npos;
  const auto value = parse_as(id, text.substr(0, bracket));
  if (!value) {
    throw Error(status::invalid_datetime_format, fmt::format("'{:.60}' is not a {}", text, Type(id).to_string()),
                std::nullopt, "write it as in ISO 8601; the fullest form is '2024-01-31T13:45:00+01:00'");
  }
  const Source source = source_of(*value);
  if (bracket == Text::npos) return give_converted(row, source);
  const Text zone = text.substr(bracket + 1, text.size() - bracket - 2);
  give_moment(row, in_named_zone(source.moment, is_zoned(source.type), zone));
}

Integer in_range(Text name, Integer value, Integer least, Integer most) {
  if (value >= least && value <= most) return value;
  throw Error(status::invalid_datetime_value, fmt::format("{} goes from {} to {}, not {}", name, least, most, value));
}

Integer day_in_month(Integer year, Integer month, Integer day) {
  const Integer months = (in_range("year", year, 1, 9999) * 12) + in_range("month", month, 1, 12) - 1;
  const Integer first = first_day_of_month(months);
  return first + in_range("day", day, 1, first_day_of_month(months + 1) - first) - 1;
}

Integer start_of_minute(Integer hour, Integer minute) {
  return (in_range("hour", hour, 0, 23) * micros_per_hour) + (in_range("minute", minute, 0, 59) * micros_per_minute);
}

/// The record that a constructor is given. Each field is taken once, and any that is left over is an error.
class Fields {
 public:
  explicit Fields(const Record& record) : left_(record) {}

  std::optional<Value> take(Text name) {
    const auto found = std::ranges::find_if(left_, [&](const auto& field) { return plain_name(field.first) == name; });
    if (found == left_.end()) return std::nullopt;
    Value value = std::move(found->second);
    left_.erase(found);
    return value;
  }

  std::optional<Integer> integer(Text name) {
    const auto value = take(name);
    if (value && value->type_id() != TypeId::Int64) refuse_type(name, "an integer");
    return value ? std::optional(value->as<Integer>()) : std::nullopt;
  }

  /// A temporal value that supplies what the other fields leave out.
  std::optional<Source> base(Text name, bool (*fits)(TypeId)) {
    const auto value = take(name);
    if (value && !fits(value->type_id())) refuse_type(name, fmt::format("a {}", name));
    return value ? std::optional(source_of(*value)) : std::nullopt;
  }

  void finish(TypeId id, Text gqlstatus) const {
    if (left_.empty()) return;
    throw Error(gqlstatus,
                fmt::format("a {} cannot be made with the field '{}' here", Type(id).to_string(), left_[0].first));
  }

  [[noreturn]] static void refuse_type(Text name, Text wanted) {
    throw Error(status::invalid_datetime_value, fmt::format("the field '{}' takes {}", name, wanted));
  }

 private:
  Record left_;
};

void require_field(bool present, Text name) {
  if (!present) throw Error(status::invalid_datetime_field_name, fmt::format("the field '{}' is missing", name));
}

/// By week, by day of the year, by quarter, or else by month.
Integer read_date(Fields& fields, const std::optional<Source>& base) {
  const auto given_year = fields.integer("year");
  require_field(given_year || base, "year");
  const Moment old = base ? base->moment : Moment();
  const auto week = fields.integer("week");
  if (const auto day = week || base ? fields.integer("dayofweek") : std::nullopt; week || day) {
    const auto year = static_cast<std::int32_t>(in_range("year", given_year.value_or(old.week_year()), 1, 9999));
    const Integer first = first_day_of_weeks(year);
    return first +
           (7 * (in_range("week", week.value_or(old.week()), 1, (first_day_of_weeks(year + 1) - first) / 7) - 1)) +
           in_range("dayOfWeek", day.value_or(base ? old.day_of_week() : 1), 1, 7) - 1;
  }
  const Integer year = in_range("year", given_year.value_or(old.date().year), 1, 9999);
  const auto day_within = [&](Text name, Integer day, Integer month, Integer months) {
    const Integer first = first_day_of_month((year * 12) + month);
    return first + in_range(name, day, 1, first_day_of_month((year * 12) + month + months) - first) - 1;
  };
  if (const auto day = fields.integer("ordinalday")) return day_within("ordinalDay", *day, 0, 12);
  if (const auto quarter = fields.integer("quarter")) {
    const Integer old_day = old.days - first_day_of_month(old.months() / 3 * 3) + 1;
    return day_within("dayOfQuarter", fields.integer("dayofquarter").value_or(old_day),
                      3 * (in_range("quarter", *quarter, 1, 4) - 1), 3);
  }
  const auto month = fields.integer("month");
  const auto day = fields.integer("day");
  require_field(month || base || !day, "month");
  return day_in_month(year, month.value_or(old.date().month), day.value_or(old.date().day));
}

Integer read_time(Fields& fields, const std::optional<Source>& base, bool needs_hour) {
  const Integer old = base ? base->moment.time : 0;
  const auto hour = fields.integer("hour");
  const auto minute = fields.integer("minute");
  const auto second = fields.integer("second");
  // Each part of a second may be as large as the coarser ones that are given leave room for.
  std::optional<Integer> nanos;
  Integer room = 1'000'000'000;
  for (const auto& [name, unit] :
       {std::pair<Text, Integer>{"millisecond", 1'000'000}, {"microsecond", 1000}, {"nanosecond", 1}}) {
    const auto part = fields.integer(name);
    if (!part) continue;
    nanos = nanos.value_or(0) + (in_range(name, *part, 0, (room / unit) - 1) * unit);
    room = unit;
  }
  require_field(base || hour || !(minute || needs_hour), "hour");
  require_field(base || minute || !second, "minute");
  require_field(base || second || !nanos, "second");
  return start_of_minute(hour.value_or(old / micros_per_hour), minute.value_or(old / micros_per_minute % 60)) +
         (in_range("second", second.value_or(old / micros_per_second % 60), 0, 59) * micros_per_second) +
         (nanos ? *nanos / 1000 : old % micros_per_second);
}

std::optional<Source> read_instant(Fields& fields) {
  for (const auto& [name, unit] :
       {std::pair<Text, Integer>{"epochseconds", micros_per_second}, {"epochmillis", 1000}}) {
    if (const auto count = fields.integer(name))
      return Source{Moment::at(WideMicros{*count} * unit), TypeId::ZonedDateTime};
  }
  return fields.base("datetime", [](TypeId id) { return has_date(id) && has_time(id); });
}

bool has_null_field(const Record& record) {
  return std::ranges::any_of(record, [](const auto& field) { return field.second.is_null(); });
}

void from_record(RowCall& row) {
  const Value record = row.value(0);
  if (has_null_field(record.as<Record>())) return row.give_null();
  const TypeId id = row.result_type();
  Fields fields(record.as<Record>());
  const auto instant = read_instant(fields);
  const auto date = instant || !has_date(id) ? instant : fields.base("date", has_date);
  const auto time = instant || !has_time(id) ? instant : fields.base("time", has_time);
  const auto zone = is_zoned(id) ? fields.take("timezone") : std::nullopt;
  const bool has_zone = time && is_zoned(time->type);
  Moment moment{.offset = has_zone ? time->moment.offset : 0};
  if (has_date(id)) moment.days = read_date(fields, date);
  if (has_time(id)) moment.time = read_time(fields, time, !has_date(id));
  fields.finish(id, status::invalid_datetime_field_name);
  if (!zone) return give_converted(row, {moment, has_zone ? TypeId::ZonedDateTime : TypeId::LocalDateTime});
  if (zone->type_id() != TypeId::String) Fields::refuse_type("timezone", "a string");
  require_fixed_zone(row, zone->as<std::string>());
  give_moment(row, in_named_zone(moment, has_zone, zone->as<std::string>()));
}

struct DurationUnit {
  Text field;
  Text function;
  TypeId type;
  long double size;
};

constexpr auto duration_units = std::to_array<DurationUnit>({
    {"years", "to_years", TypeId::MonthDuration, 12},
    {"quarters", {}, TypeId::MonthDuration, 3},
    {"months", "to_months", TypeId::MonthDuration, 1},
    {"weeks", "to_weeks", TypeId::Duration, 7 * micros_per_day},
    {"days", "to_days", TypeId::Duration, micros_per_day},
    {"hours", "to_hours", TypeId::Duration, micros_per_hour},
    {"minutes", "to_minutes", TypeId::Duration, micros_per_minute},
    {"seconds", "to_seconds", TypeId::Duration, micros_per_second},
    {"milliseconds", "to_milliseconds", TypeId::Duration, 1000},
    {"microseconds", "to_microseconds", TypeId::Duration, 1},
    {"nanoseconds", {}, TypeId::Duration, 0.001L},
});

long double amount_of(const Value& value, Text name) {
  if (value.type_id() == TypeId::Int64) return static_cast<long double>(value.as<Integer>());
  if (value.type_id() == TypeId::Float64) return value.as<double>();
  if (value.type_id() == TypeId::Decimal) return to_float(value.as<Decimal>());
  Fields::refuse_type(name, "a number");
}

void give_amount(RowCall& row, long double amount) {
  if (row.result_type() == TypeId::MonthDuration && amount != std::trunc(amount)) {
    throw Error(status::invalid_datetime_value, "a duration of years and months is a whole number of months");
  }
  give_duration(row, rounded_duration(amount));
}

void duration_from_record(RowCall& row) {
  const Value record = row.value(0);
  if (has_null_field(record.as<Record>())) return row.give_null();
  Fields fields(record.as<Record>());
  long double total = 0;
  for (const DurationUnit& unit : duration_units) {
    const auto value = fields.take(unit.field);
    if (!value) continue;
    if (unit.type != row.result_type()) {
      throw Error(status::invalid_duration_field_name,
                  fmt::format("a duration of years and months cannot have {}", unit.field), std::nullopt,
                  "make two durations, and add each to the date on its own");
    }
    total += amount_of(*value, unit.field) * unit.size;
  }
  fields.finish(row.result_type(), status::invalid_duration_field_name);
  give_amount(row, total);
}

BoundFunction bind_duration_from_record(std::span<const Type> types) {
  const bool in_months = std::ranges::any_of(types[0].fields(), [](const Field& field) {
    const auto* unit = std::ranges::find(duration_units, plain_name(field.name), &DurationUnit::field);
    return unit != duration_units.end() && unit->type == TypeId::MonthDuration;
  });
  const TypeId id = in_months ? TypeId::MonthDuration : TypeId::Duration;
  return {make_row_kernel(id, Fails::Sometimes, duration_from_record), id};
}

Integer time_from_parts(const RowCall& row, std::size_t first) {
  const double micros = std::round(row.real(first + 2) * micros_per_second);
  if (!(micros >= 0 && micros < micros_per_minute))
    throw Error(status::invalid_datetime_value, "second goes from 0 up to 60");
  return start_of_minute(row.integer(first), row.integer(first + 1)) + static_cast<Integer>(micros);
}

void from_parts(RowCall& row) {
  Moment moment;
  const TypeId id = row.result_type();
  if (has_date(id)) moment.days = day_in_month(row.integer(0), row.integer(1), row.integer(2));
  if (has_time(id)) moment.time = time_from_parts(row, row.count() - 3);
  give_moment(row, moment);
}

void add_constructor(Library& library, Text name, TypeId id) {
  constexpr Text description =
      "From ISO 8601 text, a record of fields, or another temporal value; with no argument, now.";
  add_row_function(library, name, description, {{TypeId::String}}, id, Fails::Sometimes, from_text);
  add_row_function(library, name, {}, {{TypeId::Record}}, id, Fails::Sometimes, from_record);
  for (const TypeId from : moment_types) {
    if (!(has_date(id) ? has_date(from) : has_time(from))) continue;
    add_row_function(library, name, {}, {{from}}, id, Fails::Sometimes,
                     [](RowCall& row) { give_converted(row, {Moment::of(row, 0), row.type(0)}); });
  }
}

}  // namespace

void add_temporal_constructors(Library& library) {
  using enum TypeId;
  constexpr Fails fails = Fails::Sometimes;
  add_constructor(library, "date", Date);
  add_constructor(library, "local_time", LocalTime);
  add_constructor(library, "zoned_time", ZonedTime);
  add_constructor(library, "local_datetime", LocalDateTime);
  add_constructor(library, "zoned_datetime", ZonedDateTime);
  library.add_alias("localtime", "local_time");
  library.add_alias("time", "zoned_time");
  library.add_alias("localdatetime", "local_datetime");
  library.add_alias("datetime", "zoned_datetime");

  const auto read = [](std::span<const Value> texts) { return read_duration(texts[0].as<std::string>()); };
  library.add("duration", "From ISO 8601 text, or a record of `years` and `months`, or of `weeks` to `nanoseconds`.",
              {{.parameters = {String}, .result = Any, .kernel = make_value_kernel(Any, {.fallible = true}, read)},
               {.parameters = {Record}, .result = Any, .bind = bind_duration_from_record}});
  for (const DurationUnit& unit : duration_units) {
    if (unit.function.empty()) continue;
    add_row_function(library, unit.function, "A duration of that many.", {{Int64}, {Float64}}, unit.type, fails,
                     [size = unit.size](RowCall& row) {
                       const long double count =
                           row.type(0) == Int64 ? static_cast<long double>(row.integer(0)) : row.real(0);
                       give_amount(row, count * size);
                     });
  }

  add_row_function(library, "make_date", "From a year, a month and a day.", {{Int64, Int64, Int64}}, Date, fails,
                   from_parts);
  add_row_function(library, "make_time", "From an hour, a minute and a second.", {{Int64, Int64, Float64}}, LocalTime,
                   fails, from_parts);
  add_row_function(library, "make_timestamp", "From a year, a month, a day, an hour, a minute and a second.",
                   {{Int64, Int64, Int64, Int64, Int64, Float64}}, LocalDateTime, fails, from_parts);
  add_row_function(library, "epoch_ms", {}, {{Int64}}, LocalDateTime, fails,
                   [](RowCall& row) { give_moment(row, Moment::at(WideMicros{row.integer(0)} * 1000)); });
  add_row_function(library, "to_timestamp", "The instant that many seconds after 1970 began, in UTC.", {{Float64}},
                   ZonedDateTime, fails, [](RowCall& row) {
                     give_moment(
                         row, Moment::at(rounded_duration(static_cast<long double>(row.real(0)) * micros_per_second)));
                   });
  const auto move = [](RowCall& row) {
    require_fixed_zone(row, row.text(1));
    give_moment(row, in_named_zone(Moment::of(row, 0), is_zoned(row.type(0)), row.text(1)));
  };
  add_row_function(library, "at_time_zone",
                   "The same instant in a zone such as `'Europe/Paris'` or `'+01:00'`; a local value is placed in it.",
                   {{ZonedDateTime, String}, {LocalDateTime, String}}, ZonedDateTime, fails, move);
  add_row_function(library, "at_time_zone", {}, {{ZonedTime, String}, {LocalTime, String}}, ZonedTime, fails, move);
}

}  // namespace sheaf
