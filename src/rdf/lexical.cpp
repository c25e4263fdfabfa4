// Lexical forms of XML Schema's datatypes.

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <iterator>
#include <map>
#include <memory>

#include "rdf/characters.h"
#include "rdf/term.h"
#include "vector/calendar.h"
#include "vector/scalar_text.h"

namespace sheaf::rdf {
namespace {

template <class Float>
void append_scientific(std::string& out, Float value) {
  if (!std::isfinite(value)) {
    if (value < 0) out += '-';
    out += std::isnan(value) ? "NaN" : "INF";
    return;
  }
  std::array<char, 32> buffer{};
  const char* end = std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::scientific).ptr;
  const std::string_view text(buffer.data(), end);
  const std::size_t mark = text.find('e');
  out += text.substr(0, mark);
  out += text.contains('.') ? "E" : ".0E";
  if (text[mark + 1] == '-') out += '-';
  out += text.substr(mark + (text[mark + 2] == '0' ? 3 : 2));
}

void trim_fraction(std::string& out) {
  while (out.back() == '0') out.pop_back();
  if (out.back() == '.') out.pop_back();
}

void append_date(std::string& out, std::int32_t days) {
  const CivilDate date = civil_date(days);
  if (date.year < 0) out += '-';
  fmt::format_to(std::back_inserter(out), "{:04}-{:02}-{:02}", std::abs(date.year), date.month, date.day);
}

void append_time(std::string& out, std::int64_t instant) {
  const std::int64_t micros = time_of_day(instant);
  fmt::format_to(std::back_inserter(out), "{:02}:{:02}:{:02}.{:06}", micros / micros_per_hour,
                 micros / micros_per_minute % 60, micros / micros_per_second % 60, micros % micros_per_second);
  trim_fraction(out);
}

void append_datetime(std::string& out, std::int64_t micros) {
  append_date(out, day_of(micros));
  append_time(out += 'T', micros);
}

using Patterns = std::map<std::string_view, std::unique_ptr<RE2>>;

Patterns lexical_spaces() {
  const std::string decimal = R"([+-]?(\d+(\.\d*)?|\.\d+))";
  const std::string date = R"(-?([1-9]\d{3,}|0\d{3})-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01]))";
  const std::string time = R"((([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?|24:00:00(\.0+)?))";
  const std::string zone = R"((Z|[+-]((0\d|1[0-3]):[0-5]\d|14:00))?)";
  Patterns patterns;
  const auto add = [&](std::string_view type, const std::string& pattern) {
    patterns[type] = std::make_unique<RE2>(pattern);
  };
  add("hexBinary", "([0-9a-fA-F]{2})*");
  add("boolean", "true|false|0|1");
  add("integer", R"([+-]?\d+)");
  add("decimal", decimal);
  add("double", decimal + R"(([eE][+-]?\d+)?|[+-]?INF|NaN)");
  add("date", date + zone);
  add("time", time + zone);
  add("dateTime", date + "T" + time + zone);
  return patterns;
}

}  // namespace

void append_double(std::string& out, double value) { append_scientific(out, value); }
void append_float(std::string& out, float value) { append_scientific(out, value); }

Term natural_header(const Type& type) {
  switch (type.id()) {
    case TypeId::Bool:
      return xsd_literal("boolean");
    case TypeId::Int64:
    case TypeId::Decimal:
      return xsd_literal(type.is_integer() ? "integer" : "decimal");
    case TypeId::Float64:
      return xsd_literal("double");
    case TypeId::Bytes:
      return xsd_literal("hexBinary");
    case TypeId::Date:
      return xsd_literal("date");
    case TypeId::LocalDateTime:
    case TypeId::ZonedDateTime:
      return xsd_literal("dateTime");
    case TypeId::LocalTime:
    case TypeId::ZonedTime:
      return xsd_literal("time");
    case TypeId::Duration:
    case TypeId::MonthDuration:
      return xsd_literal("duration");
    default:
      return string_literal();
  }
}

void append_lexical(std::string& out, const Value& value) {
  switch (value.type_id()) {
    case TypeId::Bool:
      out += value.as<bool>() ? "true" : "false";
      return;
    case TypeId::Float64:
      return append_double(out, value.as<double>());
    case TypeId::Decimal:
      out += value.as<Decimal>().text;
      if (value.as<Decimal>().text.contains('.')) trim_fraction(out);
      return;
    case TypeId::Bytes:
      for (const char byte : value.as<Bytes>().data) {
        fmt::format_to(std::back_inserter(out), "{:02X}", static_cast<unsigned char>(byte));
      }
      return;
    case TypeId::Date:
      return append_date(out, value.as<Date>().days);
    case TypeId::LocalDateTime:
      return append_datetime(out, value.as<LocalDateTime>().micros);
    case TypeId::LocalTime:
      return append_time(out, value.as<LocalTime>().micros);
    case TypeId::ZonedDateTime:
      append_datetime(out, value.as<ZonedDateTime>().micros);
      out += 'Z';
      return;
    case TypeId::ZonedTime:
      append_time(out, value.as<ZonedTime>().micros);
      out += 'Z';
      return;
    default:
      out += value.to_string();
  }
}

bool is_well_typed(TermView literal) {
  static const Patterns patterns = lexical_spaces();
  const auto found = patterns.find(literal.xsd_type());
  if (found == patterns.end()) return true;
  const std::string_view text = literal.text();
  if (!RE2::FullMatch(text, *found->second)) return false;
  // The pattern lets every month have 31 days.
  const bool has_day = found->first.starts_with("date") && text[4] == '-' && is_digit(text[0]) && text[0] != '0';
  return !has_day || parse_date(text.substr(0, 10)).has_value();
}

bool is_language_tag(std::string_view tag) {
  static const RE2 pattern("(?i)([a-z]{2,3}(-[a-z0-9]{1,8})*|[ix](-[a-z0-9]{1,8})+)");
  return RE2::FullMatch(tag, pattern);
}

}  // namespace sheaf::rdf
