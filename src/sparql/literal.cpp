#include "sparql/literal.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <tuple>

#include "vector/calendar.h"
#include "vector/decimal.h"
#include "vector/scalar_text.h"

namespace sheaf::sparql {
namespace {

using rdf::TermView;

constexpr std::int32_t seconds_per_day = 86'400;
constexpr std::int32_t largest_offset = 14 * 3600;

/// Reads a lexical form from left to right.
struct Scanner {
  std::string_view rest;

  bool accept(char letter) {
    const bool found = rest.starts_with(letter);
    if (found) rest.remove_prefix(1);
    return found;
  }
  void skip_sign() { static_cast<void>(accept('+') || accept('-')); }
  std::string_view digits() {
    const std::string_view run = rest.substr(0, rest.find_first_not_of("0123456789"));
    rest.remove_prefix(run.size());
    return run;
  }
  /// Two digits and what follows them, unless that is 0.
  bool field(std::int32_t& value, std::int32_t most, char after = 0) {
    const std::string_view run = digits();
    if (run.size() != 2) return false;
    value = ((run[0] - '0') * 10) + (run[1] - '0');
    return value <= most && (after == 0 || accept(after));
  }
};

/// The types that are derived from xsd:integer. An empty bound is none.
struct IntegerType {
  std::string_view name;
  std::string_view least;
  std::string_view most;
};
constexpr IntegerType integer_types[] = {
    {"integer", "", ""},
    {"long", "-9223372036854775808", "9223372036854775807"},
    {"int", "-2147483648", "2147483647"},
    {"short", "-32768", "32767"},
    {"byte", "-128", "127"},
    {"nonNegativeInteger", "0", ""},
    {"positiveInteger", "1", ""},
    {"nonPositiveInteger", "", "0"},
    {"negativeInteger", "", "-1"},
    {"unsignedLong", "0", "18446744073709551615"},
    {"unsignedInt", "0", "4294967295"},
    {"unsignedShort", "0", "65535"},
    {"unsignedByte", "0", "255"},
};

const IntegerType* integer_type(std::string_view name) {
  const auto* found = std::ranges::find(integer_types, name, &IntegerType::name);
  return found == std::end(integer_types) ? nullptr : found;
}

bool fits(const Decimal& value, const IntegerType& type) {
  return (type.least.empty() || compare_numbers(value, Decimal{std::string(type.least)}) >= 0) &&
         (type.most.empty() || compare_numbers(value, Decimal{std::string(type.most)}) <= 0);
}

/// Without the zeros at the end of its fraction.
Decimal trimmed(Decimal value) {
  if (!value.text.contains('.')) return value;
  value.text.erase(value.text.find_last_not_of('0') + 1);
  if (value.text.ends_with('.')) value.text.pop_back();
  return value;
}

bool is_numeral(std::string_view text, NumberKind kind) {
  Scanner scanner{text};
  scanner.skip_sign();
  std::size_t digits = scanner.digits().size();
  if (kind != NumberKind::Integer && scanner.accept('.')) digits += scanner.digits().size();
  if (kind >= NumberKind::Float && (scanner.accept('e') || scanner.accept('E'))) {
    scanner.skip_sign();
    if (scanner.digits().empty()) return false;
  }
  return digits != 0 && scanner.rest.empty();
}

template <class Real>
std::optional<double> parse_real(std::string_view text) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (text == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (text == "INF" || text == "+INF" || text == "-INF") return text[0] == '-' ? -infinity : infinity;
  if (!is_numeral(text, NumberKind::Double)) return std::nullopt;
  if (text[0] == '+') text.remove_prefix(1);
  Real value = 0;
  if (std::from_chars(text.begin(), text.end(), value).ec == std::errc()) return value;
  const bool is_tiny = text.contains("e-") || text.contains("E-") || text.substr(text[0] == '-').starts_with("0.");
  return std::copysign(is_tiny ? 0.0 : infinity, text[0] == '-' ? -1.0 : 1.0);
}

Number real_number(NumberKind kind, double value) {
  return {.kind = kind, .real = kind == NumberKind::Float ? static_cast<float>(value) : value};
}

/// The shortest decimal that reads back as the number.
std::optional<Decimal> exact_of(const Number& number) {
  if (number.is_exact()) return number.exact;
  if (!std::isfinite(number.real)) return std::nullopt;
  return parse_decimal(number.kind == NumberKind::Float ? fmt::format("{}", static_cast<float>(number.real))
                                                        : fmt::format("{}", number.real));
}

bool is_true(const Number& number) {
  return number.is_exact() ? sign_of(number.exact) != 0 : number.real != 0 && !std::isnan(number.real);
}

bool read_date(Scanner& scanner, Moment& moment) {
  constexpr std::size_t most_year_digits = 6;
  const bool negative = scanner.accept('-');
  const std::string_view digits = scanner.digits();
  if (digits.size() < 4 || digits.size() > most_year_digits || (digits.size() > 4 && digits[0] == '0')) return false;
  const auto year = static_cast<std::int32_t>(parse_integer(digits).value_or(0)) * (negative ? -1 : 1);
  std::int32_t month = 0;
  std::int32_t day = 0;
  if (!scanner.accept('-') || !scanner.field(month, 12, '-') || month == 0 ||
      !scanner.field(day, static_cast<std::int32_t>(days_in_month(year, month))) || day == 0) {
    return false;
  }
  moment.days = days_since_1970({year, static_cast<std::uint32_t>(month), static_cast<std::uint32_t>(day)});
  return true;
}

bool read_time(Scanner& scanner, Moment& moment) {
  std::int32_t hour = 0;
  std::int32_t minute = 0;
  std::int32_t second = 0;
  if (!scanner.field(hour, 24, ':') || !scanner.field(minute, 59, ':') || !scanner.field(second, 59)) return false;
  if (scanner.accept('.')) {
    const std::string_view digits = scanner.digits();
    if (digits.empty()) return false;
    moment.fraction = digits.substr(0, digits.find_last_not_of('0') + 1);
  }
  moment.seconds = (hour % 24 * 3600) + (minute * 60) + second;
  if (hour == 24 && moment.kind == Moment::Kind::DateTime) ++moment.days;
  return hour < 24 || (moment.seconds == 0 && moment.fraction.empty());
}

bool read_zone(Scanner& scanner, Moment& moment) {
  moment.zone = scanner.rest;
  if (moment.zone.empty() || moment.zone == "Z") return true;
  const bool negative = scanner.accept('-');
  std::int32_t hours = 0;
  std::int32_t minutes = 0;
  if ((!negative && !scanner.accept('+')) || !scanner.field(hours, 14, ':') || !scanner.field(minutes, 59))
    return false;
  moment.offset = ((hours * 3600) + (minutes * 60)) * (negative ? -1 : 1);
  return scanner.rest.empty() && std::abs(moment.offset) <= largest_offset;
}

std::int64_t utc_seconds(const Moment& moment) {
  return (std::int64_t{moment.days} * seconds_per_day) + moment.seconds - moment.offset;
}

/// Between a moment with a time zone and one without, only what holds in every zone is known.
std::optional<std::partial_ordering> compare_moments(const Moment& left, const Moment& right) {
  const auto shifted = [&](std::int64_t shift) {
    return std::pair(utc_seconds(left) + shift, left.fraction) <=> std::pair(utc_seconds(right), right.fraction);
  };
  if (left.zone.empty() == right.zone.empty()) return shifted(0);
  if (shifted(largest_offset) != shifted(-largest_offset)) return std::nullopt;
  return shifted(0);
}

std::string lexical_of(const Moment& moment) {
  std::string text;
  if (moment.kind != Moment::Kind::Time) {
    const CivilDate date = civil_date(moment.days);
    text = fmt::format("{}{:04}-{:02}-{:02}", date.year < 0 ? "-" : "", std::abs(date.year), date.month, date.day);
  }
  if (moment.kind != Moment::Kind::Date) {
    text +=
        fmt::format("{}{:02}:{:02}:{:02}{}{}", text.empty() ? "" : "T", moment.seconds / 3600, moment.seconds / 60 % 60,
                    moment.seconds % 60, moment.fraction.empty() ? "" : ".", moment.fraction);
  }
  return text.append(!moment.zone.empty() && moment.offset == 0 ? "Z" : moment.zone);
}

/// An xsd:duration, or one of its two subtypes.
struct Period {
  double months = 0;
  double seconds = 0;
};

std::optional<Period> period_of(TermView term) {
  const std::string_view type = term.xsd_type();
  if (type != "duration" && type != "dayTimeDuration" && type != "yearMonthDuration") return std::nullopt;
  Scanner scanner{term.text()};
  const double sign = scanner.accept('-') ? -1 : 1;
  if (!scanner.accept('P') || scanner.rest.empty() || scanner.rest.ends_with('T')) return std::nullopt;
  const auto part = [&](char unit) {
    Scanner ahead = scanner;
    if (ahead.digits().empty() || (unit == 'S' && ahead.accept('.') && ahead.digits().empty())) return 0.0;
    const std::string_view number = scanner.rest.substr(0, scanner.rest.size() - ahead.rest.size());
    if (!ahead.accept(unit)) return 0.0;
    scanner = ahead;
    return sign * parse_real<double>(number).value_or(0);
  };
  Period period;
  if (type != "dayTimeDuration") {
    period.months = 12 * part('Y');
    period.months += part('M');
  }
  if (type != "yearMonthDuration") {
    period.seconds = seconds_per_day * part('D');
    if (scanner.accept('T')) {
      for (const auto& [unit, seconds] : {std::pair('H', 3600), std::pair('M', 60), std::pair('S', 1)})
        period.seconds += seconds * part(unit);
    }
  }
  return scanner.rest.empty() ? std::optional(period) : std::nullopt;
}

/// Whether it is a well-formed literal of a type whose values are known here.
bool has_known_value(TermView term) {
  return term.is_string() || number_of(term) || boolean_of(term) || moment_of(term) || period_of(term);
}

void append_ordered(std::string& out, std::uint64_t word) {
  for (int shift = 56; shift >= 0; shift -= 8) out += static_cast<char>(word >> static_cast<unsigned>(shift));
}

void append_ordered(std::string& out, double value) {
  constexpr std::uint64_t sign = std::uint64_t{1} << 63U;
  const auto bits = std::bit_cast<std::uint64_t>(value == 0 ? 0.0 : value);
  append_ordered(out, std::isnan(value) ? ~std::uint64_t{0} : (bits & sign) != 0 ? ~bits : bits | sign);
}

/// As XPath casts it to a string.
std::string string_of(const Number& number) {
  const double size = std::abs(number.real);
  if (number.is_exact() || (size >= 1e-6 && size < 1e6)) return trimmed(exact_of(number).value_or(Decimal())).text;
  if (size == 0) return std::signbit(number.real) ? "-0" : "0";
  const rdf::Term term = number.term();
  return std::string(TermView(term).text());
}

std::optional<rdf::Term> cast_to_string(TermView term) {
  if (term.is_blank()) return std::nullopt;
  if (const auto number = number_of(term)) return rdf::string_literal(string_of(*number));
  if (const auto truth = boolean_of(term)) return rdf::string_literal(*truth ? "true" : "false");
  if (const auto moment = moment_of(term)) return rdf::string_literal(lexical_of(*moment));
  return rdf::string_literal(term.text());
}

std::optional<rdf::Term> cast_number(const Number& number, std::string_view type) {
  if (type == "boolean") return rdf::xsd_literal(type, is_true(number) ? "true" : "false");
  const rdf::Term header = rdf::xsd_literal(type);
  const std::optional<NumberKind> kind = number_kind(TermView(header));
  if (!kind) return std::nullopt;
  if (*kind >= NumberKind::Float)
    return real_number(*kind, number.is_exact() ? to_float(number.exact) : number.real).term();
  const bool rounds_to_zero = *kind == NumberKind::Integer && !number.is_exact() && std::abs(number.real) < 1;
  const std::optional<Decimal> exact = rounds_to_zero ? Decimal() : exact_of(number);
  if (!exact) return std::nullopt;
  if (*kind == NumberKind::Decimal) return Number{.kind = *kind, .exact = *exact}.term();
  const Decimal whole = rescale(*exact, 0, Rounding::TowardZero);
  return fits(whole, *integer_type(type)) ? std::optional(header + whole.text) : std::nullopt;
}

std::optional<rdf::Term> cast_moment(Moment moment, std::string_view type) {
  using Kind = Moment::Kind;
  if (type != "dateTime" && type != "date" && type != "time") return std::nullopt;
  const Kind kind = type == "dateTime" ? Kind::DateTime : type == "date" ? Kind::Date : Kind::Time;
  if (kind != moment.kind && moment.kind != Kind::DateTime && (moment.kind == Kind::Time || kind == Kind::Time))
    return std::nullopt;
  moment.kind = kind;
  return rdf::xsd_literal(type, lexical_of(moment));
}

Value native_moment(const Moment& moment) {
  constexpr std::size_t digits = 6;
  const std::int32_t year = civil_date(moment.days).year;
  if (year < 1 || year > 9999 || moment.fraction.size() > digits) return {};
  if (moment.kind == Moment::Kind::Date) return moment.zone.empty() ? Value(Date{moment.days}) : Value();
  const std::int64_t micros = (moment.days * micros_per_day) + (moment.seconds * micros_per_second) +
                              parse_integer(fmt::format("{:0<6}", moment.fraction)).value_or(0);
  if (moment.kind == Moment::Kind::Time)
    return moment.zone.empty() ? Value(LocalTime{micros}) : Value(ZonedTime::at({micros}, moment.offset));
  return moment.zone.empty() ? Value(LocalDateTime{micros}) : Value(ZonedDateTime::at({micros}, moment.offset));
}

}  // namespace

Number Number::promoted(NumberKind wider) const {
  if (wider <= NumberKind::Decimal) return {.kind = wider, .exact = exact};
  return real_number(wider, is_exact() ? to_float(exact) : real);
}

rdf::Term Number::term() const {
  rdf::Term out = header_of(kind);
  if (kind == NumberKind::Integer) out += exact.text;
  if (kind == NumberKind::Decimal) rdf::append_lexical(out, Value(Decimal{exact.text}));
  if (kind == NumberKind::Float) rdf::append_float(out, static_cast<float>(real));
  if (kind == NumberKind::Double) rdf::append_double(out, real);
  return out;
}

std::optional<NumberKind> number_kind(TermView term) {
  const std::string_view type = term.xsd_type();
  if (type == "decimal") return NumberKind::Decimal;
  if (type == "double") return NumberKind::Double;
  if (type == "float") return NumberKind::Float;
  return !type.empty() && integer_type(type) != nullptr ? std::optional(NumberKind::Integer) : std::nullopt;
}

rdf::Term header_of(NumberKind kind) {
  static constexpr std::string_view names[] = {"integer", "decimal", "float", "double"};
  return rdf::xsd_literal(names[static_cast<std::size_t>(kind)]);
}

std::optional<Number> number_of(TermView term) {
  const std::optional<NumberKind> kind = number_kind(term);
  if (!kind) return std::nullopt;
  const std::string_view text = term.text();
  if (*kind >= NumberKind::Float) {
    const std::optional<double> real = *kind == NumberKind::Float ? parse_real<float>(text) : parse_real<double>(text);
    return real ? std::optional(Number{.kind = *kind, .real = *real}) : std::nullopt;
  }
  std::optional<Decimal> exact = is_numeral(text, *kind) ? parse_decimal(text) : std::nullopt;
  if (!exact || (*kind == NumberKind::Integer && !fits(*exact, *integer_type(term.xsd_type())))) return std::nullopt;
  return Number{.kind = *kind, .exact = *std::move(exact)};
}

std::optional<Number> calculate(char symbol, const Number& left, const Number& right) {
  const NumberKind kind = std::max({left.kind, right.kind, symbol == '/' ? NumberKind::Decimal : NumberKind::Integer});
  if (kind >= NumberKind::Float) {
    const double first = left.promoted(kind).real;
    const double second = right.promoted(kind).real;
    if (symbol == '+' || symbol == '-') return real_number(kind, symbol == '+' ? first + second : first - second);
    return real_number(kind, symbol == '*' ? first * second : first / second);
  }
  if (symbol == '+') return Number{kind, add(left.exact, right.exact)};
  if (symbol == '-') return Number{kind, subtract(left.exact, right.exact)};
  if (symbol == '*') return Number{kind, trimmed(multiply(left.exact, right.exact))};
  if (sign_of(right.exact) == 0) return std::nullopt;
  return Number{kind, trimmed(divide(left.exact, right.exact, std::max(quotient_digits, scale_of(left.exact))))};
}

std::optional<Moment> moment_of(TermView term) {
  const std::string_view type = term.xsd_type();
  Scanner scanner{term.text()};
  Moment moment;
  bool is_valid = false;
  if (type == "dateTime" || type == "dateTimeStamp") {
    is_valid = read_date(scanner, moment) && scanner.accept('T') && read_time(scanner, moment);
  } else if (type == "date" || type == "time") {
    moment.kind = type == "date" ? Moment::Kind::Date : Moment::Kind::Time;
    is_valid = type == "date" ? read_date(scanner, moment) : read_time(scanner, moment);
  }
  return is_valid && read_zone(scanner, moment) ? std::optional(moment) : std::nullopt;
}

std::optional<bool> boolean_of(TermView term) {
  if (term.xsd_type() != "boolean") return std::nullopt;
  const std::string_view text = term.text();
  if (text == "true" || text == "1") return true;
  return text == "false" || text == "0" ? std::optional(false) : std::nullopt;
}

std::optional<bool> effective_boolean(TermView term) {
  if (term.is_string() || term.has_language()) return !term.text().empty();
  if (term.xsd_type() == "boolean") return boolean_of(term).value_or(false);
  if (!number_kind(term)) return std::nullopt;
  const std::optional<Number> number = number_of(term);
  return number && is_true(*number);
}

std::optional<std::partial_ordering> compare(TermView left, TermView right) {
  if (left.is_string() && right.is_string()) return left.text() <=> right.text();
  if (const auto first = number_of(left)) {
    const std::optional<Number> second = number_of(right);
    if (!second) return std::nullopt;
    const NumberKind kind = std::max(first->kind, second->kind);
    if (kind <= NumberKind::Decimal) return compare_numbers(first->exact, second->exact) <=> 0;
    return first->promoted(kind).real <=> second->promoted(kind).real;
  }
  if (const auto first = boolean_of(left), second = boolean_of(right); first && second) return *first <=> *second;
  if (const auto first = moment_of(left), second = moment_of(right); first && second && first->kind == second->kind) {
    return compare_moments(*first, *second);
  }
  if (const auto first = period_of(left), second = period_of(right); first && second) {
    if (first->months == second->months) return first->seconds <=> second->seconds;
    if (first->seconds == second->seconds) return first->months <=> second->months;
  }
  return std::nullopt;
}

std::optional<bool> are_equal(TermView left, TermView right) {
  const bool same = left.encoded() == right.encoded();
  if (!left.is_literal() || !right.is_literal() || left.has_language() || right.has_language()) return same;
  if (const auto order = compare(left, right)) return *order == 0;
  if (same) return true;
  if (const auto first = moment_of(left), second = moment_of(right); first && second && first->kind == second->kind) {
    return std::nullopt;
  }
  return has_known_value(left) && has_known_value(right) ? std::optional(false) : std::nullopt;
}

void append_order_key(std::string& out, TermView term) {
  if (!term.is_literal()) {
    out.append(term.is_blank() ? "1" : "2").append(term.text());
  } else if (const auto number = number_of(term)) {
    append_ordered(out += '3', number->promoted(NumberKind::Double).real);
    if (const auto exact = exact_of(*number)) out += pack_decimal(*exact);
  } else if (const auto truth = boolean_of(term)) {
    out += *truth ? "41" : "40";
  } else if (const auto moment = moment_of(term)) {
    out += static_cast<char>('5' + static_cast<char>(moment->kind));
    append_ordered(out, static_cast<double>(utc_seconds(*moment)));
    out += moment->fraction;
  } else if (const auto period = period_of(term)) {
    append_ordered(out += '8', period->months);
    append_ordered(out, period->seconds);
  } else {
    out.append("9").append(term.text()).append(1, '\0').append(term.header());
  }
}

bool is_cast_target(std::string_view type) {
  static constexpr std::string_view others[] = {
      "string",   "boolean",         "decimal",           "float",   "double", "date", "time",
      "dateTime", "dayTimeDuration", "yearMonthDuration", "duration"};
  return integer_type(type) != nullptr || std::ranges::contains(others, type);
}

std::optional<rdf::Term> cast(TermView term, std::string_view type) {
  if (type == "string") return cast_to_string(term);
  if (term.is_string()) {
    constexpr std::string_view spaces = " \t\r\n";
    std::string_view text = term.text();
    text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
    const rdf::Term typed = rdf::xsd_literal(type, text.substr(0, text.find_last_not_of(spaces) + 1));
    return cast(TermView(typed), type);
  }
  if (const auto truth = boolean_of(term)) return cast_number({.exact = {*truth ? "1" : "0"}}, type);
  if (const auto number = number_of(term)) return cast_number(*number, type);
  if (const auto moment = moment_of(term)) return cast_moment(*moment, type);
  rdf::Term retyped = rdf::xsd_literal(type, term.text());
  return period_of(term) && period_of(TermView(retyped)) ? std::optional(std::move(retyped)) : std::nullopt;
}

Value native_value(TermView term) {
  if (term.is_string()) return term.text();
  if (const auto truth = boolean_of(term)) return *truth;
  if (const auto moment = moment_of(term)) return native_moment(*moment);
  const std::optional<Number> number = number_of(term);
  if (!number) return {};
  if (!number->is_exact()) return number->real;
  if (number->kind == NumberKind::Decimal) return Decimal{number->exact.text};
  const std::optional<std::int64_t> small = exact_integer(number->exact);
  return small ? Value(*small) : Value(Decimal{number->exact.text, true});
}

Value shown_value(TermView term) {
  if (term.is_blank()) return "_:" + std::string(term.text());
  Value value = native_value(term);
  return value.is_null() ? Value(term.text()) : std::move(value);
}

}  // namespace sheaf::sparql
