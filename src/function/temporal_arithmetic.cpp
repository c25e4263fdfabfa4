#include <cstdlib>

#include "function/moment.h"
#include "function/topics.h"

namespace sheaf {
namespace {

/// A date moves by whole days, and a time goes round the clock.
void shift(RowCall& row, std::size_t moment_at, int sign) {
  const Moment moment = Moment::of(row, moment_at);
  const std::int64_t amount = row.integer(1 - moment_at);
  if (row.type(1 - moment_at) == TypeId::MonthDuration) return give_moment(row, moment.plus_months(sign * amount));
  const TypeId id = row.type(moment_at);
  if (id == TypeId::Date) return give_moment(row, {.days = moment.days + (sign * (amount / micros_per_day))});
  const WideMicros micros = has_date(id) ? amount : amount % micros_per_day;
  give_moment(row, Moment::at(moment.local() + (sign * micros), moment.offset));
}

/// The whole months from one moment to the other.
std::int64_t months_between(const Moment& from, Moment to) {
  if (to.offset != from.offset) to = to.in_zone(from.offset);
  const std::int64_t months = to.months() - from.months();
  const auto place_in_month = [](const Moment& moment) { return (moment.date().day * micros_per_day) + moment.time; };
  const std::int64_t rest = place_in_month(to) - place_in_month(from);
  return months - static_cast<int>(months > 0 && rest < 0) + static_cast<int>(months < 0 && rest > 0);
}

/// Where only one of the two has a zone, it holds for both.
void between(RowCall& row, std::size_t from_at) {
  const std::size_t to_at = 1 - from_at;
  Moment from = Moment::of(row, from_at);
  Moment to = Moment::of(row, to_at);
  if (!is_zoned(row.type(from_at))) from.offset = to.offset;
  if (!is_zoned(row.type(to_at))) to.offset = from.offset;
  give_duration(row, row.result_type() == TypeId::Duration ? to.instant() - from.instant() : months_between(from, to));
}

template <TypeId Result>
BoundFunction bind_between(std::span<const Type> types) {
  if (has_date(types[0].id()) != has_date(types[1].id())) {
    throw Error(status::incompatible_temporal_units,
                "there is no duration between a time of day and a value with a date");
  }
  static const KernelPtr kernel = make_row_kernel(Result, Fails::Sometimes, [](RowCall& row) { between(row, 0); });
  return {kernel, Result};
}

void multiply(RowCall& row, std::size_t duration_at) {
  const std::int64_t amount = row.integer(duration_at);
  const std::size_t factor = 1 - duration_at;
  give_duration(row, row.type(factor) == TypeId::Int64
                         ? WideMicros{amount} * row.integer(factor)
                         : rounded_duration(static_cast<long double>(amount) * row.real(factor)));
}

void divide(RowCall& row) {
  const long double divisor = row.type(1) == TypeId::Float64 ? row.real(1) : static_cast<long double>(row.integer(1));
  if (divisor == 0) throw Error(status::division_by_zero, "division by zero");
  const long double quotient = static_cast<long double>(row.integer(0)) / divisor;
  if (row.result_type() == TypeId::Float64) return row.give_real(static_cast<double>(quotient));
  give_duration(row, rounded_duration(quotient));
}

void add_for_duration(Library& library, TypeId id) {
  using enum TypeId;
  constexpr Fails fails = Fails::Sometimes;
  for (const TypeId moment : moment_types) {
    if (id == MonthDuration && !has_date(moment)) continue;
    add_row_function(library, "+", {}, {{moment, id}}, moment, fails, [](RowCall& row) { shift(row, 0, 1); });
    add_row_function(library, "+", {}, {{id, moment}}, moment, fails, [](RowCall& row) { shift(row, 1, 1); });
    add_row_function(library, "-", {}, {{moment, id}}, moment, fails, [](RowCall& row) { shift(row, 0, -1); });
  }
  add_row_function(library, "+", {}, {{id, id}}, id, fails,
                   [](RowCall& row) { give_duration(row, WideMicros{row.integer(0)} + row.integer(1)); });
  add_row_function(library, "-", {}, {{id, id}}, id, fails,
                   [](RowCall& row) { give_duration(row, WideMicros{row.integer(0)} - row.integer(1)); });
  add_row_function(library, "*", {}, {{id, Int64}, {id, Float64}}, id, fails, [](RowCall& row) { multiply(row, 0); });
  add_row_function(library, "*", {}, {{Int64, id}, {Float64, id}}, id, fails, [](RowCall& row) { multiply(row, 1); });
  add_row_function(library, "/", {}, {{id, Int64}, {id, Float64}}, id, fails, divide);
  add_row_function(library, "/", {}, {{id, id}}, Float64, fails, divide);
  add_row_function(library, "negate", {}, {{id}}, id, fails,
                   [](RowCall& row) { give_duration(row, -WideMicros{row.integer(0)}); });
  add_row_function(library, "abs", {}, {{id}}, id, fails, [](RowCall& row) {
    give_duration(row, WideMicros{row.integer(0)} * (row.integer(0) < 0 ? -1 : 1));
  });
}

BoundFunction refuse_mixed_units(std::span<const Type> /*types*/) {
  throw Error(status::incompatible_temporal_units, "years and months do not combine with days and times of day",
              std::nullopt, "add each duration to the date on its own");
}

}  // namespace

void add_temporal_arithmetic(Library& library) {
  using enum TypeId;
  add_for_duration(library, Duration);
  add_for_duration(library, MonthDuration);
  for (const std::string_view symbol : {"+", "-"}) {
    for (const TypeId other : {Duration, LocalTime, ZonedTime}) {
      library.add(symbol, {}, {{.parameters = {other, MonthDuration}, .bind = refuse_mixed_units}});
      library.add(symbol, {}, {{.parameters = {MonthDuration, other}, .bind = refuse_mixed_units}});
    }
  }
  for (const TypeId from : moment_types) {
    add_row_function(library, "-", {}, {{from, from}}, Duration, Fails::Sometimes,
                     [](RowCall& row) { between(row, 1); });
  }
  // Pairs that fit come first, so that a bare NULL takes one of them.
  for (const bool fits : {true, false}) {
    for (const TypeId from : moment_types) {
      for (const TypeId to : moment_types) {
        if ((has_date(from) == has_date(to)) != fits) continue;
        library.add("duration_between", {},
                    {{.parameters = {from, to}, .result = Duration, .bind = bind_between<Duration>}});
        library.add("months_between", {},
                    {{.parameters = {from, to}, .result = MonthDuration, .bind = bind_between<MonthDuration>}});
      }
    }
  }
  library.describe("duration_between", "duration_between(from, to) [DAY TO SECOND | YEAR TO MONTH] -> DURATION",
                   "The time from one date, time or datetime to another, or the whole months.");
  library.add_alias("duration.between", "duration_between");
  library.add_alias("duration.inseconds", "duration_between");
  library.add_alias("duration.inmonths", "months_between");
}

}  // namespace sheaf
