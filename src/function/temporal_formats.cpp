#include <fmt/format.h>

#include <array>
#include <clocale>
#include <ctime>
#include <optional>
#include <string>

#include "function/moment.h"
#include "function/topics.h"

namespace sheaf {
namespace {

using Text = std::string_view;

/// Names of days and months are English whatever the host program has set.
locale_t plain_locale() {
  static auto* const locale = newlocale(LC_ALL_MASK, "C", nullptr);
  return locale;
}

/// Takes literal text, or one specifier, off the front. The C library's others depend on the process's time zone.
Text take_item(Text& format) {
  std::size_t size = format.find('%');
  if (size == 0) {
    size = format.substr(1, 1) == "-" ? 3 : 2;
    if (size > format.size() || !Text("aAbBdDefFGHIjmMpRSTuUVwWyYz%").contains(format[size - 1])) {
      throw Error(status::invalid_datetime_format, "the format has a % that starts no known field", std::nullopt,
                  "the usual ones are %Y %m %d %H %M %S, %f for microseconds and %z for the offset");
    }
  }
  const Text item = format.substr(0, size);
  format.remove_prefix(item.size());
  return item;
}

void format_moment(RowCall& row, Text format) {
  const Moment moment = Moment::of(row, 0);
  const CivilDate date = moment.date();
  std::tm fields{};
  fields.tm_year = date.year - 1900;
  fields.tm_mon = static_cast<int>(date.month) - 1;
  fields.tm_mday = static_cast<int>(date.day);
  fields.tm_wday = static_cast<int>(moment.day_of_week() % 7);
  fields.tm_yday = static_cast<int>(moment.days - days_since_1970({date.year, 1, 1}));
  fields.tm_hour = static_cast<int>(moment.time / micros_per_hour);
  fields.tm_min = static_cast<int>(moment.time / micros_per_minute % 60);
  fields.tm_sec = static_cast<int>(moment.time / micros_per_second % 60);
  fields.tm_gmtoff = moment.offset;
  std::string out;
  while (!format.empty()) {
    const Text item = take_item(format);
    if (!item.starts_with('%')) {
      out += item;
    } else if (item.ends_with('f')) {
      out += fmt::format("{:06}", moment.time % micros_per_second);
    } else {
      std::array<char, 64> buffer{};
      out.append(buffer.data(),
                 strftime_l(buffer.data(), buffer.size(), std::string(item).c_str(), &fields, plain_locale()));
    }
  }
  row.give_text(out);
}

std::optional<Moment> parse_moment(std::string text, Text format) {
  std::tm fields{};
  std::string known;  // The format so far, less `%f`, whose digits are taken out of the text.
  const auto read_known = [&] {
    fields = {.tm_mday = 1, .tm_year = 70};
    const char* end = strptime_l(text.c_str(), known.c_str(), &fields, plain_locale());
    return end == nullptr ? Text::npos : static_cast<std::size_t>(end - text.c_str());
  };
  std::int64_t fraction = 0;
  while (!format.empty()) {
    const Text item = take_item(format);
    if (!item.starts_with('%') || !item.ends_with('f')) {
      known += item;
      continue;
    }
    const std::size_t at = read_known();
    if (at == Text::npos) return std::nullopt;
    fraction = 0;
    for (std::int64_t unit = 100'000; unit > 0 && text[at] >= '0' && text[at] <= '9'; unit /= 10) {
      fraction += unit * (text[at] - '0');
      text.erase(at, 1);
    }
  }
  if (read_known() != text.size()) return std::nullopt;
  const CivilDate date{fields.tm_year + 1900, static_cast<std::uint32_t>(fields.tm_mon) + 1,
                       static_cast<std::uint32_t>(fields.tm_mday)};
  if (date.month < 1 || date.month > 12 || date.day < 1 || date.day > days_in_month(date.year, date.month) ||
      fields.tm_sec > 59) {
    return std::nullopt;
  }
  const std::int64_t seconds = (((fields.tm_hour * 60LL) + fields.tm_min) * 60) + fields.tm_sec;
  return Moment{.days = days_since_1970(date),
                .time = (seconds * micros_per_second) + fraction,
                .offset = static_cast<std::int32_t>(fields.tm_gmtoff)}
      .in_zone(0);
}

RowBody parsing(bool lenient) {
  return [=](RowCall& row) {
    if (const auto moment = parse_moment(std::string(row.text(0)), row.text(1))) return give_moment(row, *moment);
    if (lenient) return row.give_null();
    throw Error(status::invalid_datetime_format,
                fmt::format("'{:.60}' does not fit the format '{:.60}'", row.text(0), row.text(1)));
  };
}

}  // namespace

void add_temporal_formats(Library& library) {
  using enum TypeId;
  for (const TypeId id : moment_types) {
    add_row_function(library, "strftime", "As text, by a format of the C library's. `%f` is the microseconds.",
                     {{id, String}}, String, Fails::Sometimes, [](RowCall& row) { format_moment(row, row.text(1)); });
  }
  add_row_function(library, "strptime", "Reads text by such a format. With `%z`, the result is in UTC.",
                   {{String, String}}, LocalDateTime, Fails::Sometimes, parsing(false));
  add_row_function(library, "try_strptime", "Like `strptime`, but null for text that does not fit.", {{String, String}},
                   LocalDateTime, Fails::Sometimes, parsing(true));
  add_row_function(library, "dayname", "The English name of the day.", {{Date}, {LocalDateTime}, {ZonedDateTime}},
                   String, Fails::Never, [](RowCall& row) { format_moment(row, "%A"); });
  add_row_function(library, "monthname", "The English name of the month.", {{Date}, {LocalDateTime}, {ZonedDateTime}},
                   String, Fails::Never, [](RowCall& row) { format_moment(row, "%B"); });
}

}  // namespace sheaf
