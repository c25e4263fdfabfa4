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

struct TypeName {
  std::string_view name;
  TypeId id;
};
constexpr auto type_names = std::to_array<TypeName>({
    {"bool", TypeId::Bool},
    {"boolean", TypeId::Bool},
    {"byte", TypeId::Int64},
    {"short", TypeId::Int64},
    {"int", TypeId::Int64},
    {"integer", TypeId::Int64},
    {"long", TypeId::Int64},
    {"bigint", TypeId::Int64},
    {"int32", TypeId::Int64},
    {"int64", TypeId::Int64},
    {"float", TypeId::Float64},
    {"double", TypeId::Float64},
    {"real", TypeId::Float64},
    {"float32", TypeId::Float64},
    {"float64", TypeId::Float64},
    {"char", TypeId::String},
    {"string", TypeId::String},
    {"varchar", TypeId::String},
    {"date", TypeId::Date},
    {"localdatetime", TypeId::LocalDateTime},
    {"local datetime", TypeId::LocalDateTime},
    {"timestamp", TypeId::LocalDateTime},
    {"datetime", TypeId::ZonedDateTime},
    {"zoned datetime", TypeId::ZonedDateTime},
});

std::optional<Type> scalar_type(std::string_view lower) {
  const auto* found = std::ranges::find(type_names, lower, &TypeName::name);
  if (found == type_names.end()) return std::nullopt;
  return found->id;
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

std::optional<Type> parse_type_name(std::string_view name) {
  const std::string lower = lower_case(name);
  std::string_view text = lower;
  if (text.ends_with("[]")) {
    text.remove_suffix(2);
  } else if (text.starts_with("list<") && text.ends_with('>')) {
    text = text.substr(5, text.size() - 6);
  } else {
    return scalar_type(text);
  }
  return scalar_type(text).transform(Type::list);
}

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
  result.type = parse_type_name(markup);
  return result.type ? result : named(cell);
}

}  // namespace sheaf
