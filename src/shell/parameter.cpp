#include "shell/parameter.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace sheaf::shell {
namespace {

using Json = nlohmann::ordered_json;
constexpr int max_depth = 64;

Value from_json(const Json& json, int depth) {
  if (depth > max_depth) throw Error(status::limit_exceeded, "a parameter is nested too deeply");
  if (json.is_null()) return {};
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_string()) return json.get<std::string>();
  if (json.is_number_float()) return json.get<double>();
  if (json.is_number_unsigned() && !std::in_range<std::int64_t>(json.get<std::uint64_t>())) {
    return Decimal{.text = json.dump(), .is_integer = true};
  }
  if (json.is_number()) return json.get<std::int64_t>();
  if (json.is_array()) {
    List list;
    for (const Json& element : json) list.push_back(from_json(element, depth + 1));
    return list;
  }
  Record record;
  for (const auto& [name, field] : json.items()) record.emplace_back(name, from_json(field, depth + 1));
  return record;
}

Value parse_value(std::string_view text) {
  if (text.size() >= 2 && text.starts_with('\'') && text.ends_with('\'')) return text.substr(1, text.size() - 2);
  const Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  // Digits too many for an integer are an identifier, which a float would round.
  const bool is_long_integer = json.is_number_float() && text.find_first_of(".eE") == std::string_view::npos;
  return json.is_discarded() || is_long_integer ? Value(text) : from_json(json, 0);
}

}  // namespace

void set_parameter(Parameters& parameters, std::string_view assignment) {
  if (assignment.starts_with('$')) assignment.remove_prefix(1);
  const std::size_t equals = assignment.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    throw Error(status::syntax_error, fmt::format("a parameter is written name=value, not '{}'", assignment));
  }
  Parameter parameter{std::string(assignment.substr(0, equals)), parse_value(assignment.substr(equals + 1))};
  std::erase_if(parameters, [&](const Parameter& other) { return other.name == parameter.name; });
  parameters.push_back(std::move(parameter));
}

}  // namespace sheaf::shell
