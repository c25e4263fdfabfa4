#include "vector/temporal_text.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <expected>
#include <iterator>
#include <utility>

#include "vector/calendar.h"
#include "vector/decimal.h"
#include "vector/exact_value.h"
#include "vector/scalar_text.h"

namespace sheaf {
namespace {

constexpr std::size_t date_length = 10;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool take(std::string_view& text, char c) {
  if (!text.starts_with(c)) return false;
  text.remove_prefix(1);
  return true;
}

/// Removes `count` digits from the front of `text`. Gives a negative number, and removes nothing, if they are not
/// there.
int take_digits(std::string_view& text, std::size_t count) {
  if (text.size() < count) return -1;
  int number = 0;
  for (const char c : text.substr(0, count)) {
    if (!is_digit(c)) return -1;
    number = (number * 10) + (c - '0');
  }
  text.remove_prefix(count);
  return number;
}

/// Removes the digits after a decimal point from the front of `text`, and gives that part of `unit` if it is whole.
std::optional<std::int64_t> take_fraction(std::string_view& text, std::int64_t unit) {
  constexpr std::size_t most_digits = 18;
  const std::size_t count = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string_view digits = text.substr(0, text.substr(0, count).find_last_not_of('0') + 1);
  text.remove_prefix(count);
  if (count == 0 || digits.size() > most_digits) return std::nullopt;
  const std::int64_t part = parse_integer(digits).value_or(0);
  const auto whole = static_cast<std::int64_t>(power_of_ten(static_cast<unsigned>(digits.size())));
  if (unit % whole == 0) return part * (unit / whole);
  if (Units{part} * unit % whole != 0) return std::nullopt;
  return static_cast<std::int64_t>(Units{part} * unit / whole);
}

/// Removes hours and perhaps minutes and seconds from the front of `text`.
std::optional<std::int64_t> take_clock(std::string_view& text) {
  const int hour = take_digits(text, 2);
  if (hour < 0 || hour > 23) return std::nullopt;
  std::int64_t micros = hour * micros_per_hour;
  const bool has_colons = text.starts_with(':');
  for (const std::int64_t unit : {micros_per_minute, micros_per_second}) {
    if (has_colons ? !take(text, ':') : text.empty() || !is_digit(text[0])) return micros;
    const int count = take_digits(text, 2);
    if (count < 0 || count > 59) return std::nullopt;
    micros += count * unit;
  }
  if (!take(text, '.')) return micros;
  return take_fraction(text, micros_per_second).transform([&](std::int64_t fraction) { return micros + fraction; });
}

std::optional<Date> date_of(int year, int month, int day) {
  if (year < 0 || month < 1 || month > 12 || day < 1) return std::nullopt;
  const CivilDate date{year, static_cast<std::uint32_t>(month), static_cast<std::uint32_t>(day)};
  if (date.day > days_in_month(date.year, date.month)) return std::nullopt;
  return Date{days_since_1970(date)};
}

/// The Monday of the week that holds January 4.
std::int32_t first_week_of(int year) {
  const std::int32_t day = days_since_1970({year, 1, 4});
  return day - (((day % 7) + 10) % 7);
}

/// Calendar, week and ordinal dates, with or without hyphens. A missing month or day is the first.
std::optional<Date> parse_any_date(std::string_view text) {
  const int year = take_digits(text, 4);
  if (year < 0) return std::nullopt;
  if (text.empty()) return date_of(year, 1, 1);
  const bool has_hyphens = take(text, '-');
  const auto last_part = [&](std::size_t digits) {
    if (text.empty()) return 1;
    const int part = take(text, '-') == has_hyphens ? take_digits(text, digits) : -1;
    return text.empty() ? part : -1;
  };
  if (take(text, 'W')) {
    const int week = take_digits(text, 2);
    const int day = last_part(1);
    const std::int32_t days = first_week_of(year) + (7 * (week - 1)) + day - 1;
    if (week < 1 || day < 1 || day > 7 || days >= first_week_of(year + 1)) return std::nullopt;
    return Date{days};
  }
  if (text.size() == 3) {
    const int day = take_digits(text, 3);
    const std::int32_t days = days_since_1970({year, 1, 1}) + day - 1;
    if (day < 1 || days >= days_since_1970({year + 1, 1, 1})) return std::nullopt;
    return Date{days};
  }
  const int month = take_digits(text, 2);
  return date_of(year, month, last_part(2));
}

/// Removes a date and a time of day from the front of `text`, in the spelling that files are inferred from.
std::optional<LocalDateTime> take_usual_datetime(std::string_view& text) {
  const auto date = parse_date(text.substr(0, date_length));
  if (!date) return std::nullopt;
  text.remove_prefix(date_length);
  std::optional<std::int64_t> clock = 0;
  if (take(text, 'T') || take(text, ' ')) clock = text.size() > 2 && text[2] == ':' ? take_clock(text) : std::nullopt;
  if (!clock) return std::nullopt;
  return LocalDateTime{(date->days * micros_per_day) + *clock};
}

std::optional<LocalDateTime> take_any_datetime(std::string_view& text) {
  const std::size_t end = std::min(text.find_first_of("T "), text.size());
  const auto date = parse_any_date(text.substr(0, end));
  text.remove_prefix(end);
  const std::optional<std::int64_t> clock = take(text, 'T') || take(text, ' ') ? take_clock(text) : 0;
  if (!date || !clock) return std::nullopt;
  return LocalDateTime{(date->days * micros_per_day) + *clock};
}

template <class Local>
std::optional<Zoned<Local>> with_offset(const std::optional<Local>& local, std::string_view rest) {
  take(rest, ' ');
  const auto offset = local ? parse_offset(rest) : std::nullopt;
  if (!local || !offset) return std::nullopt;
  return Zoned<Local>::at(*local, *offset);
}

std::optional<LocalTime> take_time(std::string_view& text) {
  take(text, 'T');
  return take_clock(text).transform([](std::int64_t micros) { return LocalTime{micros}; });
}

enum class DurationFault : std::uint8_t { Malformed, Mixed, TooLarge };

struct DurationUnit {
  char letter;
  bool after_t;
  std::int64_t months;
  std::int64_t micros;
};
constexpr std::array<DurationUnit, 7> duration_units{{{'Y', false, 12, 0},
                                                      {'M', false, 1, 0},
                                                      {'W', false, 0, 7 * micros_per_day},
                                                      {'D', false, 0, micros_per_day},
                                                      {'H', true, 0, micros_per_hour},
                                                      {'M', true, 0, micros_per_minute},
                                                      {'S', true, 0, micros_per_second}}};

bool take_sign(std::string_view& text) { return !take(text, '+') && take(text, '-'); }

/// `number` of `unit`, which is in months or microseconds.
std::expected<Units, DurationFault> amount_of(std::string_view number, std::int64_t unit) {
  const bool negative = take_sign(number);
  const std::size_t length = std::min(number.find_first_not_of("0123456789"), number.size());
  if (length == 0) return std::unexpected(DurationFault::Malformed);
  const std::optional<std::int64_t> count = parse_integer(number.substr(0, length));
  if (!count) return std::unexpected(DurationFault::TooLarge);
  number.remove_prefix(length);
  const std::optional<std::int64_t> part = take(number, '.') || take(number, ',') ? take_fraction(number, unit) : 0;
  if (!part || !number.empty()) return std::unexpected(DurationFault::Malformed);
  const Units amount = (Units{*count} * unit) + *part;
  return negative ? -amount : amount;
}

std::expected<Value, DurationFault> parse_either_duration(std::string_view text) {
  const int sign = take_sign(text) ? -1 : 1;
  if (!take(text, 'P') || text.empty() || text.ends_with('T')) return std::unexpected(DurationFault::Malformed);
  Units months = 0;
  Units micros = 0;
  bool after_t = false;
  bool names_micros = false;
  for (const DurationUnit& unit : duration_units) {
    after_t = after_t || (unit.after_t && take(text, 'T'));
    const std::size_t end = text.find_first_not_of("0123456789+-.,");
    if (end == std::string_view::npos || text[end] != unit.letter || after_t != unit.after_t) continue;
    const auto amount = amount_of(text.substr(0, end), unit.months + unit.micros);
    if (!amount) return std::unexpected(amount.error());
    (unit.months != 0 ? months : micros) += sign * *amount;
    names_micros = names_micros || unit.micros != 0;
    text.remove_prefix(end + 1);
  }
  if (!text.empty()) return std::unexpected(DurationFault::Malformed);
  if (months != 0 && micros != 0) return std::unexpected(DurationFault::Mixed);
  if (months != static_cast<std::int32_t>(months) || micros != static_cast<std::int64_t>(micros)) {
    return std::unexpected(DurationFault::TooLarge);
  }
  if (months != 0 || !names_micros) return Value(MonthDuration{static_cast<std::int64_t>(months)});
  return Value(Duration{static_cast<std::int64_t>(micros)});
}

template <class T>
std::optional<T> parse_duration_as(std::string_view text, TypeId id) {
  const auto value = parse_either_duration(text);
  if (!value || value->type_id() != id) return std::nullopt;
  return value->template as<T>();
}

void append_fraction(std::string& out, std::uint64_t micros) {
  if (micros == 0) return;
  fmt::format_to(std::back_inserter(out), FMT_COMPILE(".{:06}"), micros);
  out.erase(out.find_last_not_of('0') + 1);
}

void append_amount(std::string& out, std::uint64_t amount, char letter) {
  if (amount != 0) out += std::to_string(amount) + letter;
}

/// Appends the sign and the `P`, and gives the magnitude.
std::uint64_t start_duration(std::string& out, std::int64_t amount) {
  out += amount < 0 ? "-P" : "P";
  return amount < 0 ? 0 - static_cast<std::uint64_t>(amount) : static_cast<std::uint64_t>(amount);
}

}  // namespace

std::optional<Date> parse_date(std::string_view text) {
  if (text.size() != date_length || text[4] != '-' || text[7] != '-') return std::nullopt;
  const auto part = [&](std::size_t at, std::size_t count) {
    std::string_view digits = text.substr(at);
    return take_digits(digits, count);
  };
  return date_of(part(0, 4), part(5, 2), part(8, 2));
}

std::optional<LocalDateTime> parse_local_datetime(std::string_view text) {
  const auto local = take_usual_datetime(text);
  return text.empty() ? local : std::nullopt;
}

std::optional<ZonedDateTime> parse_zoned_datetime(std::string_view text) {
  const auto local = take_usual_datetime(text);
  return with_offset(local, text);
}

std::optional<LocalTime> parse_local_time(std::string_view text) {
  const auto local = take_time(text);
  return text.empty() ? local : std::nullopt;
}

std::optional<ZonedTime> parse_zoned_time(std::string_view text) {
  const auto local = take_time(text);
  return with_offset(local, text);
}

std::optional<std::int32_t> parse_offset(std::string_view text) {
  if (text == "Z") return 0;
  const bool west = take(text, '-');
  if ((!west && !take(text, '+')) || text.contains('.')) return std::nullopt;
  const auto micros = take_clock(text);
  if (!micros || !text.empty() || *micros > ZonedTime::largest_offset * micros_per_second) return std::nullopt;
  return static_cast<std::int32_t>((west ? -*micros : *micros) / micros_per_second);
}

std::optional<Duration> parse_duration(std::string_view text) {
  return parse_duration_as<Duration>(text, TypeId::Duration);
}

std::optional<MonthDuration> parse_month_duration(std::string_view text) {
  return parse_duration_as<MonthDuration>(text, TypeId::MonthDuration);
}

Value read_duration(std::string_view text) {
  auto value = parse_either_duration(text);
  if (value) return *std::move(value);
  if (value.error() == DurationFault::TooLarge) {
    throw Error(status::interval_overflow, fmt::format("the duration {} is out of range", show_value(text)));
  }
  throw Error(status::invalid_duration_format, fmt::format("cannot read {} as a duration", show_value(text)),
              std::nullopt,
              value.error() == DurationFault::Mixed
                  ? "a duration has either years and months, or days and time; add the two one after the other"
                  : "write it as ISO 8601 does, such as 'P1Y2M' or 'P3DT4H5M6.5S'");
}

std::optional<Value> parse_temporal(std::string_view text, TypeId id) {
  switch (id) {
    case TypeId::Date:
      return parse_any_date(text);
    case TypeId::LocalDateTime: {
      const auto local = take_any_datetime(text);
      return text.empty() ? local : std::nullopt;
    }
    case TypeId::ZonedDateTime: {
      if (const auto usual = parse_zoned_datetime(text)) return *usual;
      const auto local = take_any_datetime(text);
      return with_offset(local, text);
    }
    case TypeId::LocalTime:
      return parse_local_time(text);
    case TypeId::ZonedTime:
      return parse_zoned_time(text);
    case TypeId::Duration:
      return parse_duration(text);
    case TypeId::MonthDuration:
      return parse_month_duration(text);
    default:
      return std::nullopt;
  }
}

void append_text(std::string& out, Date value) {
  const auto [year, month, day] = civil_date(value.days);
  if (year < 0 || year > 9999) out += year < 0 ? '-' : '+';
  fmt::format_to(std::back_inserter(out), FMT_COMPILE("{:04}-{:02}-{:02}"), std::abs(year), month, day);
}

void append_text(std::string& out, LocalTime value) {
  const std::int64_t time = time_of_day(value.micros);
  fmt::format_to(std::back_inserter(out), FMT_COMPILE("{:02}:{:02}:{:02}"), time / micros_per_hour,
                 time / micros_per_minute % 60, time / micros_per_second % 60);
  append_fraction(out, static_cast<std::uint64_t>(time % micros_per_second));
}

void append_text(std::string& out, LocalDateTime value) {
  append_text(out, Date{day_of(value.micros)});
  out += 'T';
  append_text(out, LocalTime{value.micros});
}

void append_text(std::string& out, ZonedDateTime value) {
  append_text(out, value.local());
  append_offset(out, value.offset);
}

void append_text(std::string& out, ZonedTime value) {
  append_text(out, value.local());
  append_offset(out, value.offset);
}

void append_offset(std::string& out, std::int32_t seconds) {
  if (seconds == 0) return out.push_back('Z');
  out += seconds < 0 ? '-' : '+';
  append_text(out, LocalTime{std::abs(seconds) * micros_per_second});
  if (seconds % 60 == 0) out.resize(out.size() - std::string_view(":00").size());
}

void append_text(std::string& out, Duration value) {
  const std::uint64_t micros = start_duration(out, value.micros);
  append_amount(out, micros / micros_per_day, 'D');
  if (micros != 0 && micros % micros_per_day == 0) return;
  out += 'T';
  append_amount(out, micros / micros_per_hour % 24, 'H');
  append_amount(out, micros / micros_per_minute % 60, 'M');
  if (micros != 0 && micros % micros_per_minute == 0) return;
  out += std::to_string(micros / micros_per_second % 60);
  append_fraction(out, micros % micros_per_second);
  out += 'S';
}

void append_text(std::string& out, MonthDuration value) {
  const std::uint64_t months = start_duration(out, value.months);
  append_amount(out, months / 12, 'Y');
  if (months == 0 || months % 12 != 0) out += std::to_string(months % 12) + 'M';
}

}  // namespace sheaf
