#include "vector/scalar_text.h"

#include <fast_float/fast_float.h>
#include <fmt/compile.h>
#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iterator>

#include "vector/calendar.h"

namespace sheaf {
namespace {

constexpr std::size_t date_length = 10;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool equals_word(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, [](char c, char letter) { return (c | 0x20) == letter; });
}

/// The number in the two bytes at `at`, or a negative number.
int two_digits(std::string_view text, std::size_t at) {
  if (at + 2 > text.size() || !is_digit(text[at]) || !is_digit(text[at + 1])) return -1;
  return ((text[at] - '0') * 10) + (text[at + 1] - '0');
}

/// `from_chars` takes a minus sign only.
std::string_view without_plus(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  return text;
}

/// Removes the digits after a decimal point from the front of `text`.
std::optional<std::int64_t> take_fraction(std::string_view& text) {
  std::int64_t micros = 0;
  std::size_t count = 0;
  for (std::int64_t unit = micros_per_second / 10; count < text.size() && is_digit(text[count]); unit /= 10, ++count) {
    if (unit == 0 && text[count] != '0') return std::nullopt;
    micros += unit * (text[count] - '0');
  }
  text.remove_prefix(count);
  return count == 0 ? std::nullopt : std::optional(micros);
}

/// Removes a date and a time of day from the front of `text`.
std::optional<std::int64_t> take_datetime(std::string_view& text) {
  const auto date = parse_date(text.substr(0, date_length));
  if (!date) return std::nullopt;
  std::int64_t micros = date->days * micros_per_day;
  text.remove_prefix(date_length);
  if (!text.starts_with('T') && !text.starts_with(' ')) return micros;

  const int hour = two_digits(text, 1);
  const int minute = two_digits(text, 4);
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || text[3] != ':') return std::nullopt;
  micros += (hour * micros_per_hour) + (minute * micros_per_minute);
  text.remove_prefix(6);
  if (!text.starts_with(':')) return micros;

  const int second = two_digits(text, 1);
  if (second < 0 || second > 59) return std::nullopt;
  micros += second * micros_per_second;
  text.remove_prefix(3);
  if (!text.starts_with('.')) return micros;

  text.remove_prefix(1);
  return take_fraction(text).transform([micros](std::int64_t fraction) { return micros + fraction; });
}

std::optional<std::int64_t> parse_zone_offset(std::string_view text) {
  if (text == "Z") return 0;
  const int hours = two_digits(text, 1);
  if (hours < 0 || hours > 23 || (text[0] != '+' && text[0] != '-')) return std::nullopt;
  const bool has_minutes = text.size() == 5 || (text.size() == 6 && text[3] == ':');
  const int minutes = has_minutes ? two_digits(text, text.size() - 2) : 0;
  if ((!has_minutes && text.size() != 3) || minutes < 0 || minutes > 59) return std::nullopt;
  const std::int64_t offset = (hours * micros_per_hour) + (minutes * micros_per_minute);
  return text[0] == '-' ? -offset : offset;
}

}  // namespace

std::optional<bool> parse_bool(std::string_view text) {
  if (equals_word(text, "true")) return true;
  if (equals_word(text, "false")) return false;
  return std::nullopt;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  text = without_plus(text);
  std::int64_t value = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<double> parse_float(std::string_view text) {
  text = without_plus(text);
  double value = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  // C's spelling `nan(payload)` is the only one that ends in a parenthesis.
  if (error != std::errc() || end != text.data() + text.size() || text.back() == ')') return std::nullopt;
  return value;
}

std::optional<Date> parse_date(std::string_view text) {
  if (text.size() != date_length || text[4] != '-' || text[7] != '-') return std::nullopt;
  const int century = two_digits(text, 0);
  const int year = two_digits(text, 2);
  const int month = two_digits(text, 5);
  const int day = two_digits(text, 8);
  if (century < 0 || year < 0 || month < 1 || month > 12 || day < 1) return std::nullopt;
  const CivilDate date{(century * 100) + year, static_cast<std::uint32_t>(month), static_cast<std::uint32_t>(day)};
  if (date.day > days_in_month(date.year, date.month)) return std::nullopt;
  return Date{days_since_1970(date)};
}

std::optional<LocalDateTime> parse_local_datetime(std::string_view text) {
  const auto micros = take_datetime(text);
  if (!micros || !text.empty()) return std::nullopt;
  return LocalDateTime{*micros};
}

std::optional<ZonedDateTime> parse_zoned_datetime(std::string_view text) {
  const auto micros = take_datetime(text);
  const auto offset = micros ? parse_zone_offset(text) : std::nullopt;
  if (!offset) return std::nullopt;
  return ZonedDateTime{*micros - *offset};
}

void append_text(std::string& out, double value) {
  if (!std::isfinite(value)) {
    out += std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
    return;
  }
  const std::size_t begin = out.size();
  fmt::format_to(std::back_inserter(out), FMT_COMPILE("{}"), value);
  if (out.find_first_of(".e", begin) == std::string::npos) out += ".0";
}

void append_text(std::string& out, std::int64_t value) {
  const fmt::format_int digits(value);
  out.append(digits.data(), digits.size());
}

void append_text(std::string& out, Date value) {
  const auto [year, month, day] = civil_date(value.days);
  if (year < 0 || year > 9999) out += year < 0 ? '-' : '+';
  fmt::format_to(std::back_inserter(out), FMT_COMPILE("{:04}-{:02}-{:02}"), std::abs(year), month, day);
}

void append_text(std::string& out, LocalDateTime value) {
  append_text(out, Date{day_of(value.micros)});
  const std::int64_t time = time_of_day(value.micros);
  fmt::format_to(std::back_inserter(out), FMT_COMPILE("T{:02}:{:02}:{:02}"), time / micros_per_hour,
                 time / micros_per_minute % 60, time / micros_per_second % 60);
  if (time % micros_per_second == 0) return;
  fmt::format_to(std::back_inserter(out), FMT_COMPILE(".{:06}"), time % micros_per_second);
  out.erase(out.find_last_not_of('0') + 1);
}

void append_text(std::string& out, ZonedDateTime value) {
  append_text(out, LocalDateTime{value.micros});
  out += 'Z';
}

void append_quoted(std::string& out, std::string_view text, char quote) {
  constexpr std::string_view controls = "\b\f\n\r\t";
  constexpr std::string_view letters = "bfnrt";
  out += quote;
  for (const char c : text) {
    if (static_cast<unsigned char>(c) >= ' ') {
      if (c == quote || c == '\\') out += '\\';
      out += c;
    } else if (const std::size_t found = controls.find(c); found != std::string_view::npos) {
      out += {'\\', letters[found]};
    } else {
      fmt::format_to(std::back_inserter(out), FMT_COMPILE("\\u{:04x}"), static_cast<int>(c));
    }
  }
  out += quote;
}

void append_json_string(std::string& out, std::string_view text) { append_quoted(out, text, '"'); }

bool is_ascii(std::string_view text) {
  unsigned char all = 0;
  for (const char c : text) all |= static_cast<unsigned char>(c);
  return all < 0x80;
}

bool is_utf8(std::string_view text) {
  constexpr std::size_t block = 64;
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = std::min(at + block, text.size());
    if (is_ascii(text.substr(at, end - at))) at = end;
    while (at < end) {
      utf8proc_int32_t code_point = 0;
      const utf8proc_ssize_t length =
          bytes[at] < 0x80 ? 1
                           : utf8proc_iterate(bytes + at, static_cast<utf8proc_ssize_t>(text.size() - at), &code_point);
      if (length < 0) return false;
      at += static_cast<std::size_t>(length);
    }
  }
  return true;
}

}  // namespace sheaf
