#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sheaf/value.h"

namespace sheaf {

// Scalars to and from text, for CAST, literals, files and display alike. A parser takes the whole text, with no
// spaces around it, or gives nothing.

/// `true` or `false` in any letter case.
std::optional<bool> parse_bool(std::string_view text);
/// An optional sign and decimal digits, within range.
std::optional<std::int64_t> parse_integer(std::string_view text);
/// Decimal or scientific notation, `NaN`, `Inf` and `Infinity`; a finite spelling must be within range.
std::optional<double> parse_float(std::string_view text);
/// `YYYY-MM-DD`.
std::optional<Date> parse_date(std::string_view text);
/// A date, then `T` or a space and `hh:mm[:ss[.ffffff]]`; a date alone is midnight. Digits past microseconds must be 0.
std::optional<LocalDateTime> parse_local_datetime(std::string_view text);
/// A local datetime, then `Z`, `+hh`, `+hhmm` or `+hh:mm`.
std::optional<ZonedDateTime> parse_zoned_datetime(std::string_view text);

/// The shortest text that reads back as the same number, and as a float: `1.0`, not `1`.
void append_text(std::string& out, double value);
void append_text(std::string& out, std::int64_t value);
void append_text(std::string& out, Date value);
void append_text(std::string& out, LocalDateTime value);
void append_text(std::string& out, ZonedDateTime value);
/// Between quotes, with the escapes that JSON and GQL share.
void append_quoted(std::string& out, std::string_view text, char quote);
void append_json_string(std::string& out, std::string_view text);
/// A label or a field name, in accent quotes if it needs them.
void append_name(std::string& out, std::string_view name);

/// Pairs of hexadecimal digits, with any spaces between them.
std::optional<Bytes> parse_hex(std::string_view text);
void append_hex(std::string& out, std::string_view bytes);

/// As GQL would spell the value: like `Value::to_string`, but strings have quotes and temporal values their keyword.
void append_literal(std::string& out, const Value& value);

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

}  // namespace sheaf
