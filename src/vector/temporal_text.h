#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sheaf/value.h"

namespace sheaf {

// Times of day and durations to and from text, by the rules of scalar_text.h.

/// `hh:mm[:ss[.ffffff]]` or `hh[mm[ss[.ffffff]]]`, after an optional `T`.
std::optional<LocalTime> parse_local_time(std::string_view text);
/// A local time, then `Z`, `+hh`, `+hhmm`, `+hh:mm` or `+hh:mm:ss`.
std::optional<ZonedTime> parse_zoned_time(std::string_view text);
/// Seconds east of UTC, from `Z`, `+hh`, `+hhmm`, `+hh:mm` or `+hh:mm:ss`.
std::optional<std::int32_t> parse_offset(std::string_view text);
/// ISO 8601 in weeks, days, hours, minutes and seconds, such as `P1DT2H` or `-PT0.5S`.
std::optional<Duration> parse_duration(std::string_view text);
/// ISO 8601 in years and months, such as `P1Y2M`.
std::optional<MonthDuration> parse_month_duration(std::string_view text);
/// A Duration or a MonthDuration, whichever the text is. Throws `status::invalid_duration_format` or
/// `status::interval_overflow`.
Value read_duration(std::string_view text);

/// A value of any temporal family. It takes ISO 8601's basic, week and ordinal dates too.
std::optional<Value> parse_temporal(std::string_view text, TypeId id);

void append_text(std::string& out, LocalTime value);
void append_text(std::string& out, ZonedTime value);
void append_text(std::string& out, Duration value);
void append_text(std::string& out, MonthDuration value);
void append_offset(std::string& out, std::int32_t seconds);

}  // namespace sheaf
