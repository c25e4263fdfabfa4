#include "vector/exact_value.h"

#include <fmt/format.h>

#include "vector/conversion.h"
#include "vector/scalar_text.h"

namespace sheaf {

std::optional<Value> convert_value(const Value& value, const Type& type) {
  auto converted = convert(value, type, Conversion::Load);
  if (!converted) return std::nullopt;
  return *std::move(converted);
}

std::string show_value(const Value& value) {
  constexpr std::size_t longest = 80;
  std::string text = value.to_string();
  if (text.size() > longest) {
    std::size_t end = longest;
    while (!is_utf8(std::string_view(text).substr(0, end)) && end > 0) --end;
    text.replace(end, std::string::npos, "...");
  }
  return value.type_id() == TypeId::String ? fmt::format("'{}'", text) : text;
}

}  // namespace sheaf
