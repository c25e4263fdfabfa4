#include "lake/csv_spelling.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <ctime>
#include <utility>
#include <vector>

#include "lake/csv_scalar.h"
#include "vector/scalar_text.h"

namespace sheaf::csv {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::size_t npos = std::string_view::npos;
constexpr std::size_t longest_value = 64;
constexpr std::size_t date_size = std::string_view("YYYY-MM-DD").size();

bool take(std::string_view& text, std::string_view prefix) {
  if (prefix.empty() || !text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool take_thousands_mark(std::string_view& text, std::string_view mark) {
  return take(text, mark) || (mark == " " && (take(text, "\u00A0") || take(text, "\u202F"))) ||
         (mark == "'" && take(text, "\u2019"));
}

bool take_minus(std::string_view& text, bool declared) {
  if (take(text, "-") || take(text, "\u2212")) return true;
  if (!declared || !(text.ends_with('-') || (text.ends_with(')') && take(text, "(")))) return false;
  text.remove_suffix(1);
  return true;
}

/// Gives what follows. The host program's locale has no say.
const char* read_time(const char* text, const char* format, std::tm& time) {
  static locale_t english = newlocale(LC_ALL_MASK, "C", nullptr);
  return strptime_l(text, format, &time, english);
}

/// What follows a date, as ISO 8601 has it.
std::optional<std::string> respell_time(const char* rest) {
  if (*rest == '\0') return "";
  if (*rest != ' ' && *rest != 'T') return std::nullopt;
  for (const char* format : {"%I:%M:%S %p", "%I:%M %p"}) {
    std::tm time{};
    const char* end = read_time(rest + 1, format, time);
    if (end != nullptr) return fmt::format("T{:02}:{:02}:{:02}{}", time.tm_hour, time.tm_min, time.tm_sec, end);
  }
  const std::string_view time(rest + 1);
  return fmt::format("T{}{}", time.find(':') == 1 ? "0" : "", time);
}

std::optional<std::string> respell_date_as(const std::string& text, const char* format) {
  std::tm time{};
  time.tm_hour = -1;
  const char* rest = read_time(text.c_str(), format, time);
  const int year = time.tm_year + 1900;
  if (rest == nullptr || year < 1000 || text.contains('\0')) return std::nullopt;  // `%Y` takes `24` for the year 24.
  const std::string date = fmt::format("{}-{:02}-{:02}", year, time.tm_mon + 1, time.tm_mday);
  if (time.tm_hour < 0) return respell_time(rest).transform([&](const std::string& clock) { return date + clock; });
  return fmt::format("{}T{:02}:{:02}:{:02}{}", date, time.tm_hour, time.tm_min, time.tm_sec, rest);
}

/// `String` if it is none of the three.
TypeId temporal_type(std::string_view iso) {
  if (parse_date(iso)) return TypeId::Date;
  if (parse_local_datetime(iso)) return TypeId::LocalDateTime;
  return parse_zoned_datetime(iso) ? TypeId::ZonedDateTime : TypeId::String;
}

bool is_exact_number(const std::optional<std::string>& text) {
  if (!text || text->empty()) return false;
  double value = 0;
  const std::optional<std::int64_t> integer = parse_integer(*text);
  return integer ? std::to_string(*integer) == *text || *text == "-0" : read_exact_float(*text, value);
}

bool stands_for_nothing(std::string_view text) {
  constexpr auto words = std::to_array<std::string_view>(
      {"",           "NA",      "N/A",     "n/a",    "N/a",   "n.a.",  "NULL", "null",   "Null",
       "None",       "none",    "\\N",     "<NA>",   "NaT",   "-",     "--",   "\u2013", "?",
       "0000-00-00", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#REF!", "#N/A", "#NULL!"});
  return std::ranges::contains(words, text);
}

/// The ways to read one value, each with the options that choose it.
class Readings {
 public:
  void add(std::string_view options, const std::string& value) {
    if (std::ranges::contains(values_, value)) return;
    values_.push_back(value);
    ways_.push_back(fmt::format("WITH {{{}}} to read it as {}", options, value));
  }
  [[nodiscard]] bool empty() const { return ways_.empty(); }
  [[nodiscard]] std::string hint() const { return fmt::format("add {}", fmt::join(ways_, ", or ")); }

 private:
  std::vector<std::string> values_;
  std::vector<std::string> ways_;
};

Look look_at_number(std::string_view text, const NumberMarks& given) {
  if (is_exact_number(respell_number(text, given, false))) return {.type = TypeId::Float64};
  const bool has_plus = text.starts_with('+') && text.contains(given.decimal);  // `+4930123` is a telephone number.
  if (is_exact_number(respell_number(text.substr(has_plus ? 1 : 0), given, true))) {
    return {.type = TypeId::Float64,
            .cause = "looks like a number with an unusual sign",
            .hint = "give the column the type 'FLOAT64' in the option 'types'"};
  }
  struct Choice {
    std::string_view options;
    char decimal;
    const char* thousands;
  };
  constexpr auto choices = std::to_array<Choice>({{"decimal: '.'", '.', ""},
                                                  {"decimal: ','", ',', ""},
                                                  {"thousands: ','", '.', ","},
                                                  {"decimal: ',', thousands: '.'", ',', "."},
                                                  {"decimal: ',', thousands: ' '", ',', " "},
                                                  {"thousands: ' '", '.', " "},
                                                  {"thousands: \"'\"", '.', "'"}});
  Readings readings;
  for (const auto& [options, decimal, thousands] : choices) {
    const std::optional<std::string> number = respell_number(text, {.decimal = decimal, .thousands = thousands}, true);
    if (number && is_exact_number(number)) readings.add(options, *number);
  }
  if (readings.empty()) return {};
  return {.type = TypeId::Float64, .cause = "looks like a number in a local format", .hint = readings.hint()};
}

Look look_at_date(std::string_view text, std::span<const std::string> given) {
  const std::optional<std::string> read = respell_date(text, given);
  if (const TypeId type = temporal_type(read.value_or(std::string(text))); type != TypeId::String)
    return {.type = type};
  Look look{.cause = "looks like a date in a local format"};
  Readings readings;
  for (const std::string_view format : {"%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y", "%d/%m/%y",
                                        "%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%Y-%m-%d"}) {
    // `1.2.10` is a version, and `1/2/3` no date.
    if (text.size() < (format.contains('.') ? 8 : 6)) continue;
    const std::optional<std::string> date = respell_date_as(std::string(text), std::string(format).c_str());
    if (!date || temporal_type(*date) == TypeId::String) continue;
    look.type = temporal_type(*date);
    readings.add(fmt::format("date_format: '{}'", format), *date);
  }
  if (!readings.empty()) {
    look.hint = readings.hint();
    return look;
  }
  if (!read || parse_date(read->substr(0, date_size))) return {};
  return {.type = TypeId::Date, .cause = "is not a day of the calendar", .hint = "correct it"};
}

}  // namespace

std::optional<std::string> respell_number(std::string_view text, const NumberMarks& marks, bool declared) {
  std::string number = take_minus(text, declared) ? "-" : "";
  const auto take_digits = [&] {
    const std::size_t count = std::min(text.find_first_not_of(digits), text.size());
    number += text.substr(0, count);
    text.remove_prefix(count);
    return count;
  };
  if (number.empty() && take(text, "+")) number = "+";
  const bool starts_with_zero = text.starts_with('0');
  const std::size_t first_group = take_digits();
  while (take_thousands_mark(text, marks.thousands)) {
    if (first_group == 0 || first_group > 3 || starts_with_zero || take_digits() != 3) return std::nullopt;
  }
  if (take(text, {&marks.decimal, 1})) number += '.';
  if (text.find_first_of(".,") != npos) return std::nullopt;
  return number.append(text);
}

std::optional<std::string> respell_date(std::string_view text, std::span<const std::string> formats) {
  if (text.size() > longest_value) return std::nullopt;
  const std::string whole(text);
  for (const std::string& format : formats) {
    if (std::optional<std::string> date = respell_date_as(whole, format.c_str())) return date;
  }
  // `1234-5-6` may be a part number.
  if (text.size() >= date_size && text[4] == '-' && text[7] == '-' && digits.contains(text[9])) {
    return respell_date_as(whole, "%Y-%m-%d");
  }
  for (const char* format : {"%Y/%m/%d", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y"}) {
    if (std::optional<std::string> date = respell_date_as(whole, format)) return date;
  }
  // With points the day comes first everywhere, but `5.1.2600` may be a version.
  const bool has_points = formats.empty() && text.size() >= date_size && text[2] == '.' && text[5] == '.';
  return has_points ? respell_date_as(whole, "%d.%m.%Y") : std::nullopt;
}

Look look_at(std::string_view text, const ReadOptions& options) {
  const std::string_view written = std::exchange(text, trim(text));
  if (stands_for_nothing(text)) {
    std::string literal;
    append_quoted(literal, written, '\'');
    return {.type = TypeId::Null,
            .cause = "seems to stand for a missing value",
            .hint = fmt::format("add WITH {{null: {}}} to read it as null", literal)};
  }
  if (text.size() > longest_value) return {};
  if (parse_bool(text)) return {.type = TypeId::Bool};
  Look number = look_at_number(text, options.number_marks);
  return number.type != TypeId::String ? number : look_at_date(text, options.date_formats);
}

}  // namespace sheaf::csv
