#include <chrono>

#include "function/cast.h"
#include "function/library.h"
#include "vector/calendar.h"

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

/// A zoned datetime is read in UTC, so the kernel for local ones serves it too.
template <class Function>
void add_for_datetimes(Library& library, std::string_view name, std::string_view description) {
  const Overload local = overload_of<Function>();
  Overload zoned = local;
  zoned.parameters = {TypeId::ZonedDateTime};
  library.add(name, description, {local, zoned});
}

template <auto Part>
void add_date_part(Library& library, std::string_view name, std::string_view description) {
  library.add<PartOfDate<Part>>(name);
  add_for_datetimes<PartOfDay<Part>>(library, name, description);
}

void add_clock(Library& library, std::string_view name, std::string_view description, TypeId id) {
  // Not deterministic: a cached plan must not keep the time at which it was made.
  const KernelPtr kernel = make_kernel({.deterministic = false}, [id](const KernelCall& call) {
    const std::int64_t micros = call.now
                                    ? call.now->micros
                                    : std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now())
                                          .time_since_epoch()
                                          .count();
    if (id == TypeId::Date) return make_constant(id, Date{day_of(micros)}, call.size);
    return make_constant(id, id == TypeId::LocalDateTime ? Value(LocalDateTime{micros}) : ZonedDateTime{micros},
                         call.size);
  });
  library.add(name, description, {{.result = id, .kernel = kernel}});
}

void add_conversion(Library& library, std::string_view name, std::string_view description, TypeId to) {
  for (const TypeId from : {TypeId::String, TypeId::Date, TypeId::LocalDateTime, TypeId::ZonedDateTime}) {
    library.add(name, description, {{.parameters = {from}, .result = to, .kernel = bind_cast(from, to)}});
  }
}

}  // namespace

void add_temporal_functions(Library& library) {
  add_date_part<year_of>(library, "year", "The year.");
  add_date_part<month_of>(library, "month", "The month, from 1 to 12.");
  add_date_part<day_in_month>(library, "day", "The day of the month.");
  add_date_part<day_in_week>(library, "day_of_week", "From 1 for Monday to 7 for Sunday.");
  add_for_datetimes<PartOfTime<micros_per_hour, 24>>(library, "hour", "The hour, from 0 to 23.");
  add_for_datetimes<PartOfTime<micros_per_minute, 60>>(library, "minute", "The minute of the hour.");
  add_for_datetimes<PartOfTime<micros_per_second, 60>>(library, "second", "The whole second of the minute.");
  add_conversion(library, "date", "The same as CAST to DATE.", TypeId::Date);
  add_conversion(library, "local_datetime", "The same as CAST to LOCAL DATETIME.", TypeId::LocalDateTime);
  add_conversion(library, "zoned_datetime", "The same as CAST to ZONED DATETIME.", TypeId::ZonedDateTime);
  add_clock(library, "current_date", "The day on which the statement began, in UTC.", TypeId::Date);
  add_clock(library, "current_timestamp", "When the statement began.", TypeId::ZonedDateTime);
  add_clock(library, "local_timestamp", "When the statement began, in UTC.", TypeId::LocalDateTime);
}

}  // namespace sheaf
