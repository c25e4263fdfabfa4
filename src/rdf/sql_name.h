#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sheaf::rdf {

/// An SQL identifier.
struct SqlName {
  std::string text;
  bool delimited = false;
  bool operator==(const SqlName&) const = default;
};

/// Nothing if it is empty, or its quotes are wrong.
std::optional<SqlName> parse_column_name(std::string_view text);
/// The parts between the dots. Empty if it is no name.
std::vector<SqlName> parse_table_name(std::string_view text);

/// Reads the text between two quotes, in which a quote is doubled, from the start of `text`, and removes it from there.
std::optional<std::string> take_quoted(std::string_view& text);

/// The places of the names that `name` means. A delimited one means its exact spelling. Another means the first there
/// is of: its own spelling, upper case, lower case, any case. If `folds_only`, it cannot mean a name in mixed case.
std::vector<std::size_t> find_name(const SqlName& name, std::span<const std::string> names, bool folds_only = false);

}  // namespace sheaf::rdf
