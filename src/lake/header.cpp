#include "lake/header.h"

#include <algorithm>
#include <array>
#include <string>

namespace sheaf {
namespace {

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

struct RoleName {
  std::string_view neo4j;
  std::string_view gremlin;
  ColumnRole role;
  std::string_view default_name;
};
constexpr auto role_names = std::to_array<RoleName>({
    {"id", "~id", ColumnRole::Id, "id"},
    {"label", "~label", ColumnRole::Label, ":LABEL"},
    {"type", "~label", ColumnRole::Label, ":TYPE"},
    {"start_id", "~from", ColumnRole::Source, ":START_ID"},
    {"end_id", "~to", ColumnRole::Destination, ":END_ID"},
    {"ignore", "~ignore", ColumnRole::Ignored, ":IGNORE"},
});

/// Removes a final `(...)` or `{...}` from `text`, and gives what was inside.
std::string_view take_enclosed(std::string_view& text, char open, char close) {
  const std::size_t start = text.rfind(open);
  if (!text.ends_with(close) || start == std::string_view::npos) return {};
  const std::string_view inside = text.substr(start + 1, text.size() - start - 2);
  text = text.substr(0, start);
  return inside;
}

HeaderCell named(std::string_view name, ColumnRole role = ColumnRole::Property, std::string_view id_space = {}) {
  return {.column = {.name = std::string(name), .role = role, .id_space = std::string(id_space)}, .type = {}};
}

}  // namespace

HeaderCell parse_header_cell(std::string_view cell) {
  if (const auto* found = std::ranges::find(role_names, cell, &RoleName::gremlin); found != role_names.end()) {
    return named(found->role == ColumnRole::Id ? found->default_name : cell, found->role);
  }
  std::string_view rest = cell;
  const std::string_view settings = take_enclosed(rest, '{', '}');
  const std::string_view qualifier = take_enclosed(rest, '(', ')');  // An id space, or Gremlin's cardinality.
  const std::size_t colon = rest.rfind(':');
  if (colon == std::string_view::npos) return named(cell);
  const std::string_view name = rest.substr(0, colon);
  const std::string markup = lower_case(rest.substr(colon + 1));

  if (const auto* found = std::ranges::find(role_names, markup, &RoleName::neo4j); found != role_names.end()) {
    // `rdf:type` and `dc:id` are names: after a name, only capitals are markup.
    if (!name.empty() && rest.substr(colon + 1) == markup) return named(cell);
    return named(name.empty() ? found->default_name : name, found->role, qualifier);
  }
  // Settings such as a time zone change what the values mean, so such a column stays as it is written.
  if (name.empty() || !settings.empty()) return named(cell);
  HeaderCell result = named(name);
  result.type = qualifier.empty() ? std::nullopt : parse_type_name(cell.substr(colon + 1));
  if (!result.type) result.type = parse_type_name(markup);
  return result.type ? result : named(cell);
}

}  // namespace sheaf
