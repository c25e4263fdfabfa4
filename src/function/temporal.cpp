#include <chrono>

#include "function/library.h"
#include "function/moment.h"

namespace sheaf {
namespace {

constexpr auto year_of = [](std::int32_t /*days*/, CivilDate date) { return date.year; };
constexpr auto month_of = [](std::int32_t /*days*/, CivilDate date) { return date.month; };
constexpr auto day_in_month = [](std::int32_t /*days*/, CivilDate date) { return date.day; };
/// 1970 began on a Thursday.
constexpr auto day_in_week = [](std::int32_t days, CivilDate /*date*/) { return (((days % 7) + 10) % 7) + 1; };

template <auto Part>
struct PartOfDate {
  static constexpr ScalarTraits traits{.vectorizes = true};
  static std::int64_t call(Date date) { return Part(date.days, civil_date(date.days)); }
  SHEAF_INLINE static Checked<std::int64_t> call_fast(Date date) {
    constexpr std::uint32_t near = 1U << 27U;
    return {Part(date.days, civil_date<std::uint32_t>(date.days)),
            static_cast<std::uint32_t>(date.days) + near >= 2 * near};
  }
};

template <auto Part>
struct PartOfDay {
  static constexpr ScalarTraits traits{.vectorizes = true};
  SHEAF_INLINE static std::int64_t call(LocalDateTime time) {
    return Part(day_of(time.micros), civil_date<std::uint32_t>(day_of(time.micros)));
  }
};

template <std::int64_t Unit, std::int64_t Count>
struct PartOfTime {
  static std::int64_t call(LocalDateTime time) { return time_of_day(time.micros) / Unit % Count; }
};

/// What clocks show at the offsets of zoned datetimes.
VectorPtr local_datetimes(const VectorPtr& zoned, const Selection& rows) {
  const VectorPtr flat = flatten(zoned, rows);
  const MutableVectorPtr local = make_flat(TypeId::LocalDateTime, flat->size, flat->values);
  local->validity = flat->validity;
  if (flat->zone_offsets() == nullptr) return local;
  local->values = Buffer::of<std::int64_t>(flat->size);
  rows.for_each([out = local->data<std::int64_t>(), in = flat->data<std::int64_t>(),
                 offsets = flat->zone_offsets()](std::size_t row) {
    out[row] = ZonedDateTime{in[row], static_cast<std::int32_t>(offsets[row])}.local().micros;
  });
  return local;
}

void add_for_datetimes(Library& library, std::string_view name, std::string_view description, const Overload& local) {
  const auto read_zoned = [inner = local.kernel](const KernelCall& call) {
    const VectorPtr times = local_datetimes(call.arguments[0], call.rows);
    return inner->apply(call.with({&times, 1}, call.rows));
  };
  library.add(
      name, description,
      {local, {.parameters = {TypeId::ZonedDateTime}, .result = local.result, .kernel = make_kernel({}, read_zoned)}});
}

template <auto Part>
void add_date_part(Library& library, std::string_view name, std::string_view description) {
  library.add<PartOfDate<Part>>(name);
  add_for_datetimes(library, name, description, overload_of<PartOfDay<Part>>());
}

/// `constructor` gives the same when it has no argument.
void add_clock(Library& library, std::string_view name, std::string_view constructor, TypeId id) {
  // Not deterministic: a cached plan must not keep the time at which it was made.
  const KernelPtr kernel = make_kernel({.deterministic = false}, [id](const KernelCall& call) {
    const ZonedDateTime now = call.now.value_or(ZonedDateTime{
        std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now()).time_since_epoch().count()});
    const LocalDateTime local = now.local();
    const LocalTime time{time_of_day(local.micros)};
    Value value = now;
    if (id == TypeId::Date) value = Date{day_of(local.micros)};
    if (id == TypeId::LocalDateTime) value = local;
    if (id == TypeId::LocalTime) value = time;
    if (id == TypeId::ZonedTime) value = ZonedTime::at(time, now.offset);
    return make_constant(id, value, call.size);
  });
  library.add(constructor, {}, {{.result = id, .kernel = kernel}});
  if (name.empty()) return;
  library.add(name, "When the statement began, in the session's time zone. The brackets may be left out.",
              {{.result = id, .kernel = kernel}});
}

}  // namespace

void add_temporal_functions(Library& library) {
  add_date_part<year_of>(library, "year", "The year.");
  add_date_part<month_of>(library, "month", "The month, from 1 to 12.");
  add_date_part<day_in_month>(library, "day", "The day of the month.");
  add_date_part<day_in_week>(library, "day_of_week", "From 1 for Monday to 7 for Sunday.");
  add_for_datetimes(library, "hour", "The hour, from 0 to 23.", overload_of<PartOfTime<micros_per_hour, 24>>());
  add_for_datetimes(library, "minute", "The minute of the hour.", overload_of<PartOfTime<micros_per_minute, 60>>());
  add_for_datetimes(library, "second", "The whole second of the minute.",
                    overload_of<PartOfTime<micros_per_second, 60>>());
  add_clock(library, "current_date", "date", TypeId::Date);
  add_clock(library, "current_time", "zoned_time", TypeId::ZonedTime);
  add_clock(library, "current_timestamp", "zoned_datetime", TypeId::ZonedDateTime);
  add_clock(library, "local_timestamp", "local_datetime", TypeId::LocalDateTime);
  add_clock(library, {}, "local_time", TypeId::LocalTime);
  library.add_alias("now", "current_timestamp");
  library.add_alias("today", "current_date");
}

}  // namespace sheaf
