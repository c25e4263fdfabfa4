#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lake/options.h"

// Numbers and dates as people and spreadsheets write them. No clean value comes this way.

namespace sheaf::csv {

/// `text` with a decimal point and no mark between thousands, or nothing if its marks are not those of `marks`. Only a
/// `declared` number may be negative as accountants write it: `(12)` or `12-`.
std::optional<std::string> respell_number(std::string_view text, const NumberMarks& marks, bool declared);

/// `text` as ISO 8601, if it starts with a date in one of `formats` or in a form that has only one meaning. The result
/// may still be invalid, as February 30 is.
std::optional<std::string> respell_date(std::string_view text, std::span<const std::string> formats);

inline bool is_date(TypeId id) {
  return id == TypeId::Date || id == TypeId::LocalDateTime || id == TypeId::ZonedDateTime;
}

/// What a person would take a value for.
struct Look {
  /// `Float64` for any number, `Null` for a stand-in such as `n/a`, and `String` for plain text.
  TypeId type = TypeId::String;
  /// If the options do not let it be read as that: what it is, as in "looks like a date", and what would help.
  std::string cause;
  std::string hint;
};
Look look_at(std::string_view text, const ReadOptions& options);

}  // namespace sheaf::csv
