#include "gql/literal_reader.h"

#include <algorithm>
#include <utility>

#include "gql/limits.h"
#include "gql/literal.h"
#include "vector/calendar.h"
#include "vector/conversion.h"
#include "vector/scalar_text.h"
#include "vector/temporal_text.h"

namespace sheaf::gql {
namespace {

/// Throws an Error for anything else than a literal.
class LiteralReader {
 public:
  explicit LiteralReader(std::string_view text) : lexer_(text), next_(lexer_.next()) {}

  Value read() {
    Value whole = value(0);
    require(next_.kind == TokenKind::End);
    return whole;
  }

 private:
  static void require(bool holds) {
    if (!holds) throw Error(status::syntax_error, "not a literal");
  }
  template <class T>
  static T parsed(const std::optional<T>& value) {
    require(value.has_value());
    return value.value_or(T{});
  }

  /// The parsers take years of four digits only, and the calendar repeats every 400 years.
  static Value temporal(std::string text, bool is_date) {
    constexpr std::int64_t cycle_years = 400;
    constexpr std::int64_t cycle_days = 146'097;
    const std::size_t year_length = text.find('-', 1);
    const std::int64_t year = parsed(parse_integer(text.substr(0, year_length)));
    text.replace(0, year_length, std::to_string((5 * cycle_years) + (year % cycle_years)));
    const __int128 days = __int128{(year / cycle_years) - 5} * cycle_days;
    const auto moved = [&](auto value, std::int64_t per_day) {
      require(!__builtin_add_overflow(value, days * per_day, &value));
      return value;
    };
    if (is_date) return Date{moved(parsed(parse_date(text)).days, 1)};
    if (const auto zoned = parse_zoned_datetime(text)) {
      return ZonedDateTime{moved(zoned->micros, micros_per_day), zoned->offset};
    }
    return LocalDateTime{moved(parsed(parse_local_datetime(text)).micros, micros_per_day)};
  }

  Token take() { return std::exchange(next_, lexer_.next()); }
  bool accept(std::string_view text) {
    if (next_.text != text) return false;
    take();
    return true;
  }
  std::string string() {
    require(next_.kind == TokenKind::SingleQuoted);
    return unquote(take());
  }

  Value value(std::size_t depth) {
    limits::depth.check(depth, next_.span());
    if (accept("[")) return list(depth);
    if (accept("{")) return record(depth);
    if (next_.kind == TokenKind::SingleQuoted) return string();
    if (accept("NULL")) return {};
    if (accept("DATE")) return temporal(string(), true);
    if (accept("DATETIME")) return temporal(string(), false);
    if (accept("TIME")) {
      const std::string text = string();
      const std::optional<LocalTime> local = parse_local_time(text);
      return local ? Value(*local) : parsed(parse_zoned_time(text));
    }
    if (accept("DURATION")) return read_duration(string());
    if (accept("X")) return parsed(parse_hex(string()));
    if (accept("MAP")) return map(depth);
    if (next_.text == "true" || next_.text == "false") return take().text == "true";
    const bool negative = accept("-");
    if (next_.kind == TokenKind::Number) return read_number(take(), negative);
    return parsed(parse_float(take().text).transform([&](double word) { return negative ? -word : word; }));
  }

  List list(std::size_t depth) {
    List items;
    while (!accept("]")) {
      require(items.empty() || accept(","));
      items.push_back(value(depth + 1));
    }
    return items;
  }

  Value map(std::size_t depth) {
    Map entries;
    require(accept("{"));
    while (!accept("}")) {
      require(entries.empty() || accept(","));
      Value key = value(depth + 1);
      require(accept(":"));
      entries.emplace_back(std::move(key), value(depth + 1));
    }
    const auto checked = convert(std::move(entries), TypeId::Map, Conversion::Assign);
    require(checked.has_value());
    return *checked;
  }

  Record record(std::size_t depth) {
    Record fields;
    while (!accept("}")) {
      require(fields.empty() || accept(","));
      require(next_.kind == TokenKind::Word || next_.kind == TokenKind::AccentQuoted);
      std::string name = next_.kind == TokenKind::Word ? std::string(take().text) : unquote(take());
      require(accept(":") && !std::ranges::contains(fields, name, &Record::value_type::first));
      fields.emplace_back(std::move(name), value(depth + 1));
    }
    return fields;
  }

  Lexer lexer_;
  Token next_;
};

}  // namespace

std::optional<Value> read_literal(std::string_view text) {
  try {
    return LiteralReader(text).read();
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace sheaf::gql
