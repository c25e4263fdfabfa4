#include "rdf/sql_name.h"

#include <algorithm>

#include "rdf/characters.h"

namespace sheaf::rdf {

std::optional<std::string> take_quoted(std::string_view& text) {
  const char quote = text[0];
  std::string out;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == quote && (++i == text.size() || text[i] != quote)) {
      text.remove_prefix(i);
      return out;
    }
    out += text[i];
  }
  return std::nullopt;
}

std::optional<SqlName> parse_column_name(std::string_view text) {
  if (text.empty()) return std::nullopt;
  if (text[0] != '"' && text[0] != '`') return SqlName{.text = std::string(text)};
  std::optional<std::string> name = take_quoted(text);
  if (!name || name->empty() || !text.empty()) return std::nullopt;
  return SqlName{.text = std::move(*name), .delimited = true};
}

std::vector<SqlName> parse_table_name(std::string_view text) {
  std::vector<SqlName> parts;
  while (!text.empty()) {
    SqlName& part = parts.emplace_back();
    part.delimited = text[0] == '"' || text[0] == '`';
    if (part.delimited) {
      part.text = take_quoted(text).value_or("");
    } else {
      part.text = text.substr(0, text.find('.'));
      text.remove_prefix(part.text.size());
    }
    if (part.text.empty()) break;
    if (text.empty()) return parts;
    if (text[0] != '.') break;
    text.remove_prefix(1);
  }
  return {};
}

std::vector<std::size_t> find_name(const SqlName& name, std::span<const std::string> names, bool folds_only) {
  std::vector<std::size_t> found;
  const auto look_for = [&](const std::string& spelling, bool in_any_case = false) {
    if (!found.empty()) return;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (in_any_case ? lower_case(names[i]) == spelling : names[i] == spelling) found.push_back(i);
    }
  };
  if (name.delimited || !folds_only) look_for(name.text);
  if (name.delimited || !found.empty()) return found;
  look_for(upper_case(name.text));
  look_for(lower_case(name.text));
  if (!folds_only) look_for(lower_case(name.text), true);
  return found;
}

}  // namespace sheaf::rdf
