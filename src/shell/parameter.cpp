#include "shell/parameter.h"

#include <fmt/format.h>

#include <charconv>

#include "sheaf/json.h"

namespace sheaf::shell {
namespace {

template <class Integer>
bool overflows(std::string_view text) {
  Integer number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc::result_out_of_range && end == text.end();
}

Value parse_value(std::string_view text) {
  if (text.size() >= 2 && text.starts_with('\'') && text.ends_with('\'')) return text.substr(1, text.size() - 2);
  // Digits too many for 64 bits are more likely an identifier than a number.
  if (text.starts_with('-') ? overflows<std::int64_t>(text) : overflows<std::uint64_t>(text)) return text;
  try {
    return parse_json(text);
  } catch (const Error& error) {
    if (error.gqlstatus() == status::limit_exceeded) throw;
    return text;
  }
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
