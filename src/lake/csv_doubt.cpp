#include "lake/csv_doubt.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace sheaf::csv {
namespace {

bool names_totals(std::string_view text) {
  constexpr auto words = std::to_array<std::string_view>({"Total", "TOTAL", "total", "Totals", "Grand Total"});
  return std::ranges::contains(words, text);
}

}  // namespace

std::optional<Look> look_at(const Cells& cells, Row row, const ReadOptions& options) {
  const std::string_view text = cells.without_quotes(cells[row]);
  if (text.empty() || cells[row] == options.null) return std::nullopt;
  if (cells.is_marked_as_text(cells[row])) return Look{};
  if (names_totals(text)) {
    return Look{.type = TypeId::Null, .cause = "seems to start a row of totals", .hint = "remove the row"};
  }
  return look_at(text, options);
}

std::optional<Fault> Doubt::read(const Cells& cells) {
  std::optional<Fault> fault;
  for (Row row = 0; row < cells.rows && !is_plain_text(); ++row) {
    std::optional<Look> look = look_at(cells, row, options_);
    if (!look) continue;
    if (type_ == TypeId::Null) type_ = look->type;
    if (look->type != TypeId::Null && look->type != type_) {
      if (!is_date(type_) || !is_date(look->type)) {
        type_ = TypeId::String;
      } else if (look->cause.empty()) {
        const bool zoned = type_ == TypeId::ZonedDateTime || look->type == TypeId::ZonedDateTime;
        look->cause = fmt::format("is a {} in a column that starts with a {}", Type(look->type).to_string(),
                                  Type(type_).to_string());
        look->hint =
            fmt::format("give the column the type '{} DATETIME' in the option 'types'{}", zoned ? "ZONED" : "LOCAL",
                        zoned ? ", which takes times without an offset as UTC" : "");
      }
    }
    if (found_ || look->cause.empty() || (is_key_ && !names_totals(cells.without_quotes(cells[row])))) continue;
    found_ = true;
    fault = {.offset = cells.offset(row),
             .message = fmt::format("{} {}", excerpt(cells.value(row)), look->cause),
             .hint = look->hint + "; to keep the column as text, give it the type 'STRING' in the option 'types'"};
  }
  return fault;
}

}  // namespace sheaf::csv
