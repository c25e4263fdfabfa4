#include "gql/typed_literal.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "gql/literal.h"
#include "vector/exact_value.h"
#include "vector/scalar_text.h"
#include "vector/temporal_text.h"

namespace sheaf::gql {
namespace {

/// `local` and `zoned` are the types that its text may have, or Null.
struct InstantKeyword {
  std::string_view phrase;
  std::size_t words;
  TypeId local;
  TypeId zoned;
};
constexpr std::array<InstantKeyword, 8> instant_keywords{{
    {"DATE", 1, TypeId::Date, TypeId::Null},
    {"TIME", 1, TypeId::LocalTime, TypeId::ZonedTime},
    {"DATETIME", 1, TypeId::LocalDateTime, TypeId::ZonedDateTime},
    {"TIMESTAMP", 1, TypeId::LocalDateTime, TypeId::ZonedDateTime},
    {"LOCAL TIME", 2, TypeId::LocalTime, TypeId::Null},
    {"LOCAL DATETIME", 2, TypeId::LocalDateTime, TypeId::Null},
    {"ZONED TIME", 2, TypeId::Null, TypeId::ZonedTime},
    {"ZONED DATETIME", 2, TypeId::Null, TypeId::ZonedDateTime},
}};

Value parse_instant(Cursor& in, const InstantKeyword& keyword) {
  in.expect(keyword.phrase);
  const Token& token = in.next();
  const std::string text = unquote(token);
  for (const TypeId id : {keyword.local, keyword.zoned}) {
    if (std::optional<Value> value = parse_temporal(text, id)) return *std::move(value);
  }
  const bool is_time = keyword.phrase.ends_with(" TIME") || keyword.phrase == "TIME";
  const std::string_view example = keyword.local == TypeId::Date ? "2024-02-29"
                                   : is_time                     ? "13:45:00"
                                                                 : "2024-02-29T13:45:00";
  throw Error(status::invalid_datetime_format, fmt::format("cannot read {} as {}", show_value(text), keyword.phrase),
              token.span(),
              fmt::format("write it like '{}{}'", example, keyword.local == TypeId::Null ? "+01:00" : ""));
}

Value duration_at(std::string_view text, Span span) {
  try {
    return read_duration(text);
  } catch (const Error& error) {
    throw Error(error.gqlstatus(), error.message(), span, error.hint());
  }
}

struct IntervalField {
  std::string_view name;
  std::string_view plural;
  char letter;
  char before;         ///< What separates it from the field above it.
  std::int64_t below;  ///< Its bound unless it leads.
};
constexpr std::array<IntervalField, 6> interval_fields{{{"YEAR", "YEARS", 'Y', 0, 0},
                                                        {"MONTH", "MONTHS", 'M', '-', 12},
                                                        {"DAY", "DAYS", 'D', 0, 0},
                                                        {"HOUR", "HOURS", 'H', ' ', 24},
                                                        {"MINUTE", "MINUTES", 'M', ':', 60},
                                                        {"SECOND", "SECONDS", 'S', ':', 60}}};
constexpr std::size_t day_field = 2;
constexpr std::size_t hour_field = 3;

std::size_t parse_interval_field(Cursor& in) {
  for (std::size_t field = 0; field < interval_fields.size(); ++field) {
    if (!in.accept_any({interval_fields[field].name, interval_fields[field].plural})) continue;
    // SQL's precisions bound the digits, which the type does anyway.
    if (in.accept("(")) {
      do {
        if (in.peek().kind != TokenKind::Number) in.fail("a precision");
        in.next();
      } while (in.accept(","));
      in.expect(")");
    }
    return field;
  }
  in.fail("YEAR, MONTH, DAY, HOUR, MINUTE or SECOND");
}

/// SQL's text for the fields from `first` to `last` as ISO 8601 has it, without a sign.
std::optional<std::string> interval_as_iso(std::string_view text, std::size_t first, std::size_t last) {
  std::string iso = "P";
  for (std::size_t index = first; index <= last; ++index) {
    const IntervalField& field = interval_fields[index];
    if (index > first) {
      if (!text.starts_with(field.before)) return std::nullopt;
      text.remove_prefix(1);
    }
    const std::string_view number =
        text.substr(0, text.find_first_not_of(field.letter == 'S' ? "0123456789." : "0123456789"));
    text.remove_prefix(number.size());
    if (number.empty() || (index > first && parse_float(number) >= static_cast<double>(field.below))) {
      return std::nullopt;
    }
    if (index == std::max(first, hour_field)) iso += 'T';
    iso.append(number) += field.letter;
  }
  return text.empty() ? std::optional(iso) : std::nullopt;
}

/// Counts and units from the largest to the smallest, as in `1 day 2 hours`, as ISO 8601 has them.
std::optional<std::string> units_as_iso(std::string_view text) {
  const auto take_word = [&] {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(text.find_first_not_of(' ', word.size()), text.size()));
    return word;
  };
  std::string iso = "P";
  while (!text.empty()) {
    const std::string_view count = take_word();
    const std::string unit = lower_case(take_word());
    const auto* field = std::ranges::find_if(interval_fields, [&](const IntervalField& each) {
      return unit == lower_case(each.name) || unit == lower_case(each.plural);
    });
    const bool is_week = unit == "week" || unit == "weeks";
    if (!parse_float(count) || (!is_week && field == interval_fields.end())) return std::nullopt;
    if (!is_week && field >= &interval_fields[hour_field] && !iso.contains('T')) iso += 'T';
    // After the T, an M would be read as minutes.
    if (iso.contains('T') && (is_week || field < &interval_fields[hour_field])) return std::nullopt;
    iso.append(count) += is_week ? 'W' : field->letter;
  }
  return iso;
}

Value parse_interval(Cursor& in) {
  const std::size_t begin = in.next().offset;
  bool negative = !in.accept("+") && in.accept("-");
  const Token& token = in.next();
  const std::string written = token.kind == TokenKind::Number ? std::string(token.text) : unquote(token);
  if (token.kind != TokenKind::Number && std::ranges::any_of(written, [](char c) { return c >= 'A'; })) {
    if (const auto iso = units_as_iso(written)) return duration_at((negative ? "-" : "") + *iso, in.since(begin));
    throw Error(status::invalid_duration_format, fmt::format("cannot read {} as an interval", show_value(written)),
                in.since(begin), "write INTERVAL '1 day 2 hours', from the largest unit to the smallest");
  }
  const std::size_t first = parse_interval_field(in);
  const std::size_t last = in.accept("TO") ? parse_interval_field(in) : first;
  if (last < first || (first < day_field) != (last < day_field)) {
    throw Error(status::syntax_error, "an interval goes from YEAR to MONTH, or within DAY to SECOND", in.since(begin));
  }
  std::string_view text = written;
  negative = negative != text.starts_with('-');
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::optional<std::string> iso = interval_as_iso(text, first, last);
  if (!iso) {
    throw Error(status::invalid_duration_format, fmt::format("{} does not have these fields", show_value(written)),
                in.since(begin), "write INTERVAL '1-2' YEAR TO MONTH, or INTERVAL '3 04:05:06.5' DAY TO SECOND");
  }
  return duration_at((negative ? "-" : "") + *iso, in.since(begin));
}

bool at_bytes(const Cursor& in) {
  return in.at("X") && in.peek(1).text.starts_with('\'') && in.peek(1).kind == TokenKind::SingleQuoted &&
         in.peek(1).offset == in.peek().span().end;
}

/// Further strings continue it.
Value parse_bytes(Cursor& in) {
  in.next();
  Bytes bytes;
  while (in.peek().kind == TokenKind::SingleQuoted) {
    const Token& token = in.next();
    const std::optional<Bytes> part = parse_hex(token.text.substr(1, token.text.size() - 2));
    if (!part) throw Error(status::syntax_error, "a byte string is pairs of hexadecimal digits", token.span());
    bytes.data += part->data;
  }
  return bytes;
}

}  // namespace

std::optional<Value> parse_typed_literal(Cursor& in) {
  if (in.peek().kind != TokenKind::Word) return std::nullopt;
  if (in.at("INTERVAL")) {
    const std::size_t at = in.at_any({"+", "-"}, 1) ? 2 : 1;
    if (in.at_string(at) || in.peek(at).kind == TokenKind::Number) return parse_interval(in);
  }
  if (!in.at_string(1) && !in.at_string(2)) return std::nullopt;
  if (at_bytes(in)) return parse_bytes(in);
  if (in.at_string(1) && in.accept("DURATION")) {
    const Token& token = in.next();
    return duration_at(unquote(token), token.span());
  }
  for (const InstantKeyword& keyword : instant_keywords) {
    if (in.at(keyword.phrase) && in.at_string(keyword.words)) return parse_instant(in, keyword);
  }
  return std::nullopt;
}

}  // namespace sheaf::gql
